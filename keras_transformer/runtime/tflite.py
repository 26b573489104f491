"""Translate with a `.tflite` file: in batches, and with an interpreter on each core."""

import functools
import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keras_transformer.base.cores import usable_cores
from keras_transformer.base.quiet import native_output_hidden
from keras_transformer.errors import ModelError
from keras_transformer.runtime.batching import map_batches
from keras_transformer.runtime.checksum import verify_tflite
from keras_transformer.runtime.exported import ExportedTranslator
from keras_transformer.runtime.metadata import END_OF_TEXT
from keras_transformer.runtime.results import Scored, Status, Translation
from keras_transformer.runtime.scoring import Pair

# Texts that a thread takes at a time, and a bound on memory: each interpreter has its own copy of the weights.
_GROUP, _MOST_INTERPRETERS = 16, 8
# The most hypotheses in a batch, and the most of those times the tokens of its longest source. More of them share each
# reading of the weights, but crowd the processor's caches.
_HYPOTHESES, _HYPOTHESIS_TOKENS = 32, 2048
# Enough to make batches of like length, and few enough for all interpreters to end at about the same time.
_SENTENCES_A_CALL = 128
_END = bytes([END_OF_TEXT])

Signatures = dict[str, Any]


class TFLiteTranslator(ExportedTranslator):
    """Each interpreter has `threads` threads, and there are as many interpreters as the cores allow."""

    def __init__(self, path: Path, threads: int = 1) -> None:
        self._interpreters = min(max(1, usable_cores() // threads), _MOST_INTERPRETERS)
        with native_output_hidden():
            from ai_edge_litert.interpreter import Interpreter

            # Read once, so that later interpreters are of the same model even if the file is replaced.
            content = path.read_bytes()
            self.checksum = verify_tflite(content)
            self._new_interpreter = functools.partial(Interpreter, model_content=content, num_threads=threads)
            signatures = self._new_signatures()
            super().__init__(path, signatures["metadata"]()["json"].tobytes())
            _translate_each(signatures, [b""])
        self._idle, self._inputs = [signatures], {name: run.get_input_details() for name, run in signatures.items()}

    def _translate_texts(self, texts: list[bytes]) -> list[Translation]:
        return list(itertools.chain.from_iterable(self._on_interpreters(_translate_each, _groups(texts))))

    def _segment(self, text: str) -> list[int]:
        if self._inputs.keys().isdisjoint(("_tokenize", "_read")):
            return []
        ((read,),) = self._on_interpreters(_read_each, [[self.metadata.target_languages.example(text).encode()]])
        return read["source"][:-1].tolist()

    def _translate_sentences(self, sentences: list[bytes]) -> list[Translation]:
        if "_translate_sentences" not in self._inputs:
            return self._with_earlier_signatures(sentences)
        limits = np.array([_HYPOTHESES, _HYPOTHESIS_TOKENS], np.int32) // self.metadata.beam
        size = min(_SENTENCES_A_CALL, -(-len(sentences) // self._interpreters))
        return map_batches(
            functools.partial(_translate_together, limits=limits),
            sentences,
            list(map(len, sentences)),
            lambda _: size,
            run=self._on_interpreters,
        )

    def _with_earlier_signatures(self, sentences: list[bytes]) -> list[Translation]:
        """Earlier files cannot pad. If their model has no cached step they have batches of one, or none."""
        if "_read" not in self._inputs:
            return self._translate_texts(sentences)
        rows = 1 if self._inputs["_translate_batch"]["sources"]["shape_signature"][0] == 1 else _HYPOTHESES
        read = list(itertools.chain.from_iterable(self._on_interpreters(_read_each, _groups(sentences))))
        return map_batches(
            _translate_equally_long,  # type: ignore[arg-type]  # `run` adds its first argument.
            read,
            [len(sentence["source"]) for sentence in read],
            lambda length: min(rows, _HYPOTHESIS_TOKENS // length) // self.metadata.beam,
            equal_lengths=True,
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
        with ThreadPoolExecutor(self._interpreters) as pool:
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
    read = signatures.get("_tokenize") or signatures["_read"]  # Earlier files have the second name.
    return [read(text=np.frombuffer(sentence, np.uint8)) for sentence in sentences]


def _translate_together(signatures: Signatures, sentences: list[bytes], limits: NDArray) -> list[Translation]:
    text = np.frombuffer(_END.join([b"", *sentences, b""]), np.uint8)
    return _translations(signatures["_translate_sentences"](text=text, limits=limits))[1:]  # The first is a sentinel.


def _translate_equally_long(signatures: Signatures, read: list[dict[str, NDArray]]) -> list[Translation]:
    out = signatures["_translate_batch"](sources=np.stack([sentence["source"] for sentence in read]))
    statuses = [sentence["refusal"] or status for sentence, status in zip(read, out["statuses"], strict=True)]
    return _translations(out | {"statuses": statuses})


def _translations(out: dict[str, Any]) -> list[Translation]:
    texts = out["translations"].tobytes().split(_END)[:-1]
    return [_translation(*parts) for parts in zip(texts, out["scores"], out["statuses"], strict=True)]


def _translation(text: bytes, score: Any, status: Any) -> Translation:
    return Translation(text.decode(), float(score), Status(int(status)))
