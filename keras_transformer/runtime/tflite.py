"""Translate with a `.tflite` file: in batches, and with an interpreter on each core."""

import functools
import itertools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keras_transformer.base.quiet import native_output_hidden
from keras_transformer.errors import ModelError
from keras_transformer.runtime.batching import map_batches
from keras_transformer.runtime.checksum import verify_tflite
from keras_transformer.runtime.exported import ExportedTranslator
from keras_transformer.runtime.metadata import END_OF_TEXT
from keras_transformer.runtime.results import Scored, Status, Translation
from keras_transformer.runtime.scoring import Pair

# Sentences that a thread takes at a time, and a bound on memory: each interpreter has its own copy of the weights.
_GROUP, _MOST_INTERPRETERS = 16, 8
# The hypotheses in a batch. More of them share each reading of the weights, but crowd the processor's caches, so only
# a large model gains from many. The last figure bounds the hypotheses times the tokens of a source.
_FEW_ROWS, _MANY_ROWS, _LARGE_BYTES, _BATCH_TOKENS = 20, 40, 20_000_000, 1024

Signatures = dict[str, Any]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class TFLiteTranslator(ExportedTranslator):
    def __init__(self, path: Path) -> None:
        with native_output_hidden():
            from ai_edge_litert.interpreter import Interpreter

            # Read once, so that later interpreters are of the same model even if the file is replaced.
            content = path.read_bytes()
            self.checksum = verify_tflite(content)
            self._new_interpreter = functools.partial(Interpreter, model_content=content)
            signatures = self._new_signatures()
            super().__init__(path, signatures["metadata"]()["json"].tobytes())
            _translate_each(signatures, [b""])
        self._idle, self._rows = [signatures], _MANY_ROWS if len(content) > _LARGE_BYTES else _FEW_ROWS
        # A model with no cached step has batches of one, or in a file with no text stage perhaps none.
        self._can_read = "_read" in signatures
        inputs = signatures["_translate_batch"].get_input_details() if self._can_read else {}
        self._has_batches = any(details["shape_signature"][0] != 1 for details in inputs.values())
        self._can_pad = "padded" in inputs  # In earlier files the input is `sources`, which must be equally long.

    def _translate_texts(self, texts: list[bytes]) -> list[Translation]:
        return list(itertools.chain.from_iterable(self._on_interpreters(_translate_each, _groups(texts))))

    def _segment(self, text: str) -> list[int]:
        if not self._can_read:
            return []
        ((read,),) = self._on_interpreters(_read_each, [[self.metadata.target_languages.example(text).encode()]])
        return read["source"][:-1].tolist()

    def _translate_sentences(self, sentences: list[bytes]) -> list[Translation]:
        if not self.metadata.has_stage and (len(sentences) == 1 or not self._has_batches):
            return self._translate_texts(sentences)
        groups = _groups(sentences)
        read = list(itertools.chain.from_iterable(self._on_interpreters(_read_each, groups)))
        return map_batches(
            _translate_batch,  # type: ignore[arg-type]  # `run` adds its first argument.
            read,
            [len(sentence["source"]) for sentence in read],
            lambda length: min(self._rows, _BATCH_TOKENS // length) // self.metadata.beam if self._has_batches else 1,
            equal_lengths=not self._can_pad,
            run=self._on_interpreters,
        )

    def _score_sentences(self, pairs: list[Pair], per_token: bool) -> list[Scored]:
        raise ModelError(f"{self.path} can only translate. To score pairs, name the .keras model or a SavedModel.")

    def _on_interpreters(self, work: Callable[..., Any], groups: Sequence[Any]) -> list[Any]:
        """Return `work(signatures, group)` for each group. An interpreter serves one thread at a time."""

        def run(group: Any) -> Any:
            try:
                signatures = self._idle.pop()
            except IndexError:
                signatures = self._new_signatures()
            try:
                return work(signatures, group)
            except (RuntimeError, ValueError) as error:
                raise ModelError.damaged(self.path, error) from error
            finally:
                self._idle.append(signatures)

        if len(groups) == 1:
            return [run(groups[0])]
        with ThreadPoolExecutor(min(usable_cores(), _MOST_INTERPRETERS)) as pool:
            return list(pool.map(run, groups))

    def _new_signatures(self) -> Signatures:
        interpreter = self._new_interpreter()
        return {name: interpreter.get_signature_runner(name) for name in interpreter.get_signature_list()}


def _groups(texts: list[bytes]) -> list[list[bytes]]:
    return [texts[start : start + _GROUP] for start in range(0, len(texts), _GROUP)]


def _translate_each(signatures: Signatures, sentences: list[bytes]) -> list[Translation]:
    outputs = (signatures["translate"](text=np.frombuffer(sentence, np.uint8)) for sentence in sentences)
    return [_translation(out["translation"].tobytes(), out["score"], out["status"]) for out in outputs]


def _read_each(signatures: Signatures, sentences: list[bytes]) -> list[dict[str, NDArray]]:
    return [signatures["_read"](text=np.frombuffer(sentence, np.uint8)) for sentence in sentences]


def _translate_batch(signatures: Signatures, read: list[dict[str, NDArray]]) -> list[Translation]:
    sources = np.full((len(read), max(len(sentence["source"]) for sentence in read)), -1, np.int32)
    for row, sentence in zip(sources, read, strict=True):
        row[: len(sentence["source"])] = sentence["source"]
    run = signatures["_translate_batch"]
    out = run(**dict.fromkeys(run.get_input_details(), sources))
    texts = out["translations"].tobytes().split(bytes([END_OF_TEXT]))[:-1]
    statuses = [sentence["refusal"] or status for sentence, status in zip(read, out["statuses"], strict=True)]
    return [_translation(*parts) for parts in zip(texts, out["scores"], statuses, strict=True)]


def _translation(text: bytes, score: Any, status: Any) -> Translation:
    return Translation(text.decode(), float(score), Status(int(status)))
