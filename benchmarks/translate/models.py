"""The models under test, each written for both engines."""

import itertools
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras

import keras_transformer as kt
from benchmarks.translate.peer_weights import write_peer_settings, write_peer_weights
from benchmarks.translate.worker import Engine
from keras_transformer.base.atomic import atomic_path
from keras_transformer.base.terminal import say
from keras_transformer.data.lines import read_lines
from keras_transformer.export.litert.converter import convert
from keras_transformer.export.litert.passes.speed import rewrites_for
from keras_transformer.export.litert.writer import finish

BEAMS, PRECISIONS = (1, 4), ("float32", "int8")
T5, T5_PRECISIONS = "google-t5/t5-small", ("int8", "int4")
_VOCABULARY = {"tiny": 8000, "base": 32000}


@dataclass(frozen=True)
class Exports:
    """One model's files. With `fixed_length`, every translation runs to the length limit."""

    name: str
    folder: Path
    peer_python: str
    fixed_length: bool

    def write(self, translator: kt.Translator) -> None:
        """CTranslate2 gets our weights through its spec API."""
        self._write_ours(translator, PRECISIONS)
        write_peer_weights(translator, self.folder)
        subprocess.run([self.peer_python, "-m", "benchmarks.translate.peer", "convert", self.folder], check=True)
        (self.folder / "weights.npz").unlink()

    def write_t5(self, converter: str) -> None:
        """Each engine imports the published checkpoint in its own way."""
        self._write_ours(kt.load_pretrained(T5, target_language="de"), T5_PRECISIONS)
        options = ["--model", T5, "--quantization", "int8", "--output_dir", self.folder / "int8", "--force"]
        subprocess.run([converter, *options], check=True)

    def _write_ours(self, translator: kt.Translator, precisions: tuple[str, ...]) -> None:
        say(f"Exporting {self.name}.")
        write_peer_settings(translator, self.folder)
        graph, stage = translator.graph(), translator.stage()
        for beam in BEAMS:
            # The two steps of `export.tflite`, so that one conversion serves all precisions.
            converted = convert(graph, translator.metadata(beam, stage), stage)
            for precision in precisions:
                quantize = None if precision == "float32" else precision
                self.tflite(precision, beam).write_bytes(finish(converted, graph, rewrites_for(graph), quantize))

    def tflite(self, precision: str, beam: int) -> Path:
        return self.folder / f"{precision}-beam{beam}.tflite"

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
