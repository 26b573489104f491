"""The models under test, each written for both engines."""

import itertools
import subprocess
import sys
from pathlib import Path
from typing import Any, Self

import keras

import keras_transformer as kt
from benchmarks.translate.peer_weights import write_peer_settings, write_peer_weights, write_vocabulary_map
from benchmarks.translate.worker import Engine
from keras_transformer.base.atomic import atomic_path
from keras_transformer.base.terminal import say
from keras_transformer.data.lines import read_lines
from keras_transformer.export.litert.converter import convert
from keras_transformer.export.litert.passes.speed import rewrites_for
from keras_transformer.export.litert.shortlist import Shortlist
from keras_transformer.export.litert.writer import finish

PRECISIONS = ("float32", "int8")
T5 = "google-t5/t5-small"
_VOCABULARY = {"tiny": 8000, "base": 32000}


class Exports:
    """One model's files. With `fixed_length`, every translation runs to the length limit."""

    def __init__(
        self,
        name: str,
        translator: kt.Translator,
        folder: Path,
        peer_python: str,
        fixed_length: bool = False,
        shortlist: Shortlist | None = None,
    ) -> None:
        self.name, self.translator, self.folder = name, translator, folder
        self.peer_python, self.fixed_length, self._shortlist = peer_python, fixed_length, shortlist
        self._converted: dict[int, bytes] = {}
        self._written: set[Path] = set()
        write_peer_settings(translator, folder)

    def give_peer_our_weights(self) -> Self:
        """CTranslate2 gets them through its spec API."""
        write_peer_weights(self.translator, self.folder)
        subprocess.run([self.peer_python, "-m", "benchmarks.translate.peer", "convert", self.folder], check=True)
        (self.folder / "weights.npz").unlink()
        return self

    def let_peer_convert_t5(self, converter: str) -> Self:
        """Each engine imports the published checkpoint in its own way."""
        options = ["--model", T5, "--quantization", "int8", "--output_dir", self.folder / "int8", "--force"]
        subprocess.run([converter, *options], check=True)
        if self._shortlist:
            write_vocabulary_map(self.translator, self._shortlist, self.folder / "int8")
        return self

    def tflite(self, precision: str, beam: int) -> Path:
        """Return our file, which is written when it is first needed."""
        if (file := self.folder / f"{precision}-beam{beam}.tflite") in self._written:
            return file
        say(f"Exporting {self.name}.")
        # The two steps of `export.tflite`, so that one conversion serves all precisions.
        graph, stage = self.translator.graph(), self.translator.stage()
        if beam not in self._converted:
            self._converted[beam] = convert(graph, self.translator.metadata(beam, stage), stage, self._shortlist)
        quantize = None if precision == "float32" else precision
        file.write_bytes(finish(self._converted[beam], graph, rewrites_for(graph), quantize, self._shortlist))
        self._written.add(file)
        return file

    def ours(self, precision: str, beam: int, kind: str = "tflite") -> Engine:
        checks = {"fixed_length": True} if self.fixed_length else {}
        return Engine(sys.executable, kind, {"path": str(self.tflite(precision, beam)), **checks})

    def peer(self, precision: str, beam: int, **options: int) -> Engine:
        model = {"folder": str(self.folder), "precision": _of_peer(precision), "beam": beam}
        return Engine(self.peer_python, "peer", model | {"fixed_length": self.fixed_length} | options)

    def sizes(self, precision: str, beam: int) -> tuple[int, int]:
        """Return the bytes that each engine needs on disk, tokenizers included."""
        tokenizers = {file.read_bytes() for file in self.folder.glob("*.model")}
        weights = sum(file.stat().st_size for file in (self.folder / _of_peer(precision)).iterdir())
        return self.tflite(precision, beam).stat().st_size, weights + sum(map(len, tokenizers))


def _of_peer(precision: str) -> str:
    """CTranslate2 has no int4 on a CPU."""
    return "int8" if precision == "int4" else precision


def lines_of(path: Path) -> list[str]:
    return list(read_lines(path))


def untrained(preset: str, data: Path, work: Path, length_ratio: int = 1, **overrides: Any) -> kt.Translator:
    """Return random weights that never choose a special token, with a vocabulary for English and German."""
    file = work / f"{preset}.model"
    if not file.exists():
        names = ("newstest2014/newstest2014", "multi30k/train")
        texts = (lines_of(data / f"{name}.{language}") for name in names for language in ("en", "de"))
        with atomic_path(file) as draft:
            draft.write_bytes(kt.Tokenizer.train(itertools.chain(*texts), _VOCABULARY[preset]).model_proto)
    tokenizer = kt.Tokenizer(file.read_bytes())
    keras.utils.set_random_seed(0)
    model = kt.Transformer.from_preset(preset, tokenizer.vocabulary_size, **overrides)
    # The converter would drop biases of 0 and gains of 1, which no trained model has.
    for weight in model.weights:
        if weight.ndim == 1:
            weight.assign_add(keras.random.normal(weight.shape, stddev=0.02))
    table = model.target_embedding.table.numpy()
    table[[tokenizer.pad_id, tokenizer.unknown_id, tokenizer.start_id, tokenizer.end_id]] = 0
    model.target_embedding.table.assign(table)
    return kt.Translator(model, tokenizer, length_ratio=length_ratio)
