"""The models under test, each written for both engines."""

import itertools
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
from ai_edge_litert.schema_py_generated import TensorType

import keras_transformer as kt
from benchmarks.translate.peer_weights import write_peer_weights
from benchmarks.translate.worker import Engine
from keras_transformer.base.atomic import atomic_path
from keras_transformer.base.terminal import say
from keras_transformer.data.lines import read_lines
from keras_transformer.export.litert.converter import convert
from keras_transformer.export.litert.flatbuffer import Flatbuffer
from keras_transformer.export.litert.passes.speed import rewrites_for
from keras_transformer.export.litert.writer import finish

BEAMS, PRECISIONS = (1, 4), ("float32", "int8")
_VOCABULARY = {"tiny": 8000, "base": 32000}


@dataclass(frozen=True)
class Exports:
    """One model's files. With `fixed_length`, every translation runs to the length limit."""

    name: str
    folder: Path
    peer_python: str
    fixed_length: bool

    def write(self, translator: kt.Translator) -> None:
        say(f"Exporting {self.name}.")
        write_peer_weights(translator, self.folder)
        subprocess.run([self.peer_python, "-m", "benchmarks.translate.peer", "convert", self.folder], check=True)
        (self.folder / "weights.npz").unlink()
        graph, stage = translator.graph(), translator.stage()
        for beam in BEAMS:
            # The two steps of `export.tflite`, so that one conversion serves both precisions.
            converted = convert(graph, translator.metadata(beam, stage), stage)
            for precision, quantize in (("float32", None), ("int8", "int8")):
                self.tflite(precision, beam).write_bytes(finish(converted, graph, rewrites_for(graph), quantize))

    def tflite(self, precision: str, beam: int) -> Path:
        return self.folder / f"{precision}-beam{beam}.tflite"

    def ours(self, precision: str, beam: int, kind: str = "tflite") -> Engine:
        checks = {"fixed_length": True} if self.fixed_length else {}
        return Engine(sys.executable, kind, {"path": str(self.tflite(precision, beam)), **checks})

    def peer(self, precision: str, beam: int, **options: int) -> Engine:
        model = {"folder": str(self.folder), "precision": precision, "beam": beam, "fixed_length": self.fixed_length}
        return Engine(self.peer_python, "peer", model | options)

    def sizes(self, precision: str, beam: int) -> tuple[int, int]:
        """Return the bytes that each engine needs on disk, tokenizers included."""
        tokenizers = {file.read_bytes() for file in self.folder.glob("*.model")}
        peer = sum(file.stat().st_size for file in (self.folder / precision).iterdir()) + sum(map(len, tokenizers))
        return self.tflite(precision, beam).stat().st_size, peer

    def table_bytes(self) -> int:
        """Return the size of our tokenizers' tables: the constants of the float32 file that are not floats."""
        model = Flatbuffer(self.tflite("float32", 1).read_bytes()).model
        tensors = (tensor for graph in model.subgraphs for tensor in graph.tensors if tensor.type != TensorType.FLOAT32)
        arrays = (model.buffers[tensor.buffer].data for tensor in tensors)
        return sum(map(len, {array.tobytes() for array in arrays if array is not None}))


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
