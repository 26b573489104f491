"""Translate with a `.tflite` file: in batches, and with an interpreter on each core."""

import copy
import functools
import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from keras_transformer.base.quiet import native_output_hidden
from keras_transformer.errors import ModelError
from keras_transformer.runtime.exported import Export
from keras_transformer.runtime.metadata import END_OF_TEXT
from keras_transformer.runtime.results import Status, Translation

# Sentences that a thread takes at a time, and a bound on memory: each interpreter has its own copy of the weights.
_GROUP, _MOST_INTERPRETERS = 16, 8
# The hypotheses in a batch. More of them share each reading of the weights, but crowd the processor's caches, so only
# a large model gains from many. The last figure bounds the hypotheses times the tokens of a source.
_FEW_ROWS, _MANY_ROWS, _LARGE_BYTES, _BATCH_TOKENS = 20, 40, 20_000_000, 1024

Signatures = dict[str, Callable[..., dict[str, NDArray]]]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class TFLiteRunner(Export):
    def __init__(self, path: Path) -> None:
        with native_output_hidden():
            from ai_edge_litert.interpreter import Interpreter

            # Read once, so that later interpreters are of the same model even if the file is replaced.
            content = path.read_bytes()
            self._new_interpreter = functools.partial(Interpreter, model_content=content)
            signatures = self._new_signatures()
            super().__init__(path, signatures["metadata"]()["json"].tobytes())
            _translate_each(signatures, [b""])
        self._idle, self._rows = [signatures], _MANY_ROWS if len(content) > _LARGE_BYTES else _FEW_ROWS
        self._fewest_for_batches = 2 if "_translate_batch" in signatures else math.inf

    def ways(self) -> list[Self]:
        one_by_one, in_batches = copy.copy(self), copy.copy(self)
        one_by_one._fewest_for_batches, in_batches._fewest_for_batches = math.inf, 1
        return [one_by_one, in_batches]

    def _translate(self, sentences: list[bytes]) -> list[Translation]:
        groups = [sentences[start : start + _GROUP] for start in range(0, len(sentences), _GROUP)]
        if len(sentences) < self._fewest_for_batches:
            return self._map(_translate_each, groups)
        read = self._map(_read_each, groups)
        batches = self._batches([len(sentence["source"]) for sentence in read])
        found = self._map(_translate_batch, [[read[index] for index in batch] for batch in batches])
        results = dict(zip((index for batch in batches for index in batch), found, strict=True))
        return [results[index] for index in range(len(sentences))]

    def _batches(self, lengths: list[int]) -> list[NDArray]:
        """Group sources of equal length, so that none is padded. The longest come first, to keep all cores busy."""
        batches: list[NDArray] = []
        for length in sorted(set(lengths), reverse=True):
            alike = np.flatnonzero(np.equal(lengths, length))
            most = max(1, min(self._rows, _BATCH_TOKENS // length) // self.metadata.beam)
            batches += np.array_split(alike, -(-len(alike) // most))
        return batches

    def _map(self, work: Callable[[Signatures, Any], list[Any]], groups: Sequence[Any]) -> list[Any]:
        """Join the results for all groups. An interpreter serves one thread at a time."""

        def run(group: Any) -> list[Any]:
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
            return run(groups[0])
        with ThreadPoolExecutor(min(usable_cores(), _MOST_INTERPRETERS)) as pool:
            return [result for results in pool.map(run, groups) for result in results]

    def _new_signatures(self) -> Signatures:
        interpreter = self._new_interpreter()
        return {name: interpreter.get_signature_runner(name) for name in interpreter.get_signature_list()}


def _translate_each(signatures: Signatures, sentences: list[bytes]) -> list[Translation]:
    outputs = (signatures["translate"](text=np.frombuffer(sentence, np.uint8)) for sentence in sentences)
    return [_translation(out["translation"].tobytes(), out["score"], out["status"]) for out in outputs]


def _read_each(signatures: Signatures, sentences: list[bytes]) -> list[dict[str, NDArray]]:
    return [signatures["_read"](text=np.frombuffer(sentence, np.uint8)) for sentence in sentences]


def _translate_batch(signatures: Signatures, read: list[dict[str, NDArray]]) -> list[Translation]:
    out = signatures["_translate_batch"](sources=np.stack([sentence["source"] for sentence in read]))
    texts = out["translations"].tobytes().split(bytes([END_OF_TEXT]))[:-1]
    statuses = [sentence["refusal"] or status for sentence, status in zip(read, out["statuses"], strict=True)]
    return [_translation(*parts) for parts in zip(texts, out["scores"], statuses, strict=True)]


def _translation(text: bytes, score: Any, status: Any) -> Translation:
    return Translation(text.decode(), float(score), Status(int(status)))
