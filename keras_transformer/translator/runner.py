"""Run a translator's graphs on sentences from Python: tokenise, batch by length, and read the results."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from keras_transformer.base.backend import require_tensorflow
from keras_transformer.decoding.constraints import NO_TOKEN
from keras_transformer.decoding.options import NO_OPTIONS, SearchOptions
from keras_transformer.decoding.task import IMPOSSIBLE
from keras_transformer.errors import ModelError
from keras_transformer.runtime.results import BYTES_PER_TOKEN, Request, Scored, Status, Translation
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.translator.graph import Rules, SearchResult, own_limit, ruled_limit, score_ids, search_ids

if TYPE_CHECKING:
    from keras_transformer.translator.translator import Translator

# Tokens, times the beam, that are computed at once.
_BATCH_TOKENS = 8192
_NOT_NUMBERS = "The model's probabilities are not numbers: its weights are damaged or diverged."

Encoded = dict[int, tuple[list[int], list[int]]]


class BatchRunner:
    """Traces each kind of search once. Keras would track and try to save the traces if the translator held them."""

    def __init__(self, translator: Translator) -> None:
        self._translator = translator
        self._traced: dict[Any, Any] = {}

    def search(
        self, requests: list[Request], beam: int, n_best: int, options: SearchOptions
    ) -> list[list[Translation]]:
        encoded, refused = self._encode([(request.sentence, request.prefix) for request in requests])
        results = {index: [Translation("", 0.0, status)] for index, status in refused.items()}
        ruled = options != NO_OPTIONS or any(prefix for _, prefix in encoded.values())
        options, decode = dataclasses.replace(options, seed=None), self._translator.target_tokenizer.decode
        # The cache grows with the output, which rules can make far longer than the source.
        sizes = {index: max(len(ids), len(prefix), options.min_length) for index, (ids, prefix) in encoded.items()}
        for batch in _batches(sizes, _BATCH_TOKENS // beam):
            sources, prefixes = zip(*(encoded[index] for index in batch), strict=True)
            if ruled:
                given = self._given([requests[index] for index in batch], max(map(len, sources)), prefixes, options)
                found = self._run(self._search_with_rules, (beam, n_best, options), *_padded(sources), *given)
            else:
                found = self._run(search_ids, (beam, n_best), *_padded(sources))
            for index, *parts in zip(batch, *(part.numpy() for part in tf.nest.flatten(found)), strict=True):
                if np.isnan(parts[2]).any() or parts[2][0] < IMPOSSIBLE / 2:
                    raise ModelError(_NOT_NUMBERS)
                results[index] = [
                    Translation(decode(ids[:length].tolist()), float(score), Status(status))
                    for ids, length, score, status in zip(*parts, strict=True)
                    if score > IMPOSSIBLE / 2
                ]
        return [results[index] for index in range(len(requests))]

    def score(self, pairs: list[tuple[bytes, bytes]], per_token: bool) -> list[Scored]:
        encoded, refused = self._encode(pairs)
        results = {index: Scored(0.0, status) for index, status in refused.items()}
        for batch in _batches({index: max(map(len, sides)) for index, sides in encoded.items()}, _BATCH_TOKENS):
            sources, targets = zip(*(encoded[index] for index in batch), strict=True)
            scores = self._run(score_ids, (per_token,), *_padded(sources), *_padded(targets)).numpy()
            if np.isnan(scores).any():
                raise ModelError(_NOT_NUMBERS)
            for index, score, target in zip(batch, scores, targets, strict=True):
                results[index] = Scored(float(score), Status.OK, len(target) + 1 if per_token else 0)
        return [results[index] for index in range(len(pairs))]

    def _encode(self, pairs: list[tuple[bytes, bytes]]) -> tuple[Encoded, dict[int, Status]]:
        """Return the ids of both sides by the pair's number, and the status of each pair that is refused."""
        translator = self._translator
        limits = translator.max_length, translator.max_translation_length
        encoded: Encoded = {}
        refused: dict[int, Status] = {}
        for index, pair in enumerate(pairs):
            source, target = map(_encode, pair, translator.tokenizers, limits)
            if isinstance(source, Status):
                refused[index] = source
            elif source and translator.target_languages.fault(pair[0].decode()):
                refused[index] = Status.INVALID
            elif isinstance(target, Status):
                refused[index] = target
            else:
                encoded[index] = source, target
        return encoded, refused

    def _given(
        self, requests: list[Request], longest: int, prefixes: Sequence[list[int]], options: SearchOptions
    ) -> tuple[NDArray, NDArray]:
        """Return the `prefix` and `uniform` of `Rules`."""
        width = max(map(len, prefixes))
        limit = int(ruled_limit(own_limit(self._translator, longest), width, options))
        uniform = np.zeros((len(requests), limit + 1), np.float32)
        for row, request in enumerate(requests if options.samples else []):
            uniform[row] = np.random.default_rng(request.seed).random(limit + 1, np.float32)
        return keras.utils.pad_sequences(prefixes, width + 1, padding="post", value=NO_TOKEN), uniform

    @staticmethod
    def _search_with_rules(translator: Translator, *arguments: Any) -> SearchResult:
        ids, lengths, prefix, uniform, beam, n_best, options = arguments
        return search_ids(translator, ids, lengths, beam, n_best, rules=Rules(options, prefix, uniform))

    def _run(self, graph: Callable[..., Any], settings: tuple[Any, ...], *arrays: NDArray) -> Any:
        """Return `graph(translator, *arrays, *settings)`, traced once for arrays of any size."""
        require_tensorflow("Translating or scoring")
        if (graph, settings) not in self._traced:
            self._traced[graph, settings] = tf.function(
                lambda *tensors: graph(self._translator, *tensors, *settings),
                input_signature=[tf.TensorSpec([None] * array.ndim, array.dtype) for array in arrays],
                autograph=False,
            )
        return self._traced[graph, settings](*arrays)


def _encode(sentence: bytes, tokenizer: Tokenizer, max_length: int) -> list[int] | Status:
    if len(sentence) > BYTES_PER_TOKEN * max_length:
        return Status.TOO_LONG
    try:
        ids = tokenizer.encode(sentence.decode("utf-8")) if sentence else []
    except UnicodeDecodeError:
        return Status.INVALID
    return Status.TOO_LONG if len(ids) > max_length else ids


def _padded(rows: Sequence[list[int]]) -> tuple[NDArray, NDArray]:
    return keras.utils.pad_sequences(rows, padding="post"), np.array([len(row) for row in rows], np.int32)


def _batches(lengths: Mapping[int, int], tokens: int) -> Iterator[list[int]]:
    """Group sentences of like length, longest first, with about `tokens` padded tokens a group."""
    order = sorted(lengths, key=lambda index: -lengths[index])
    start = 0
    while start < len(order):
        count = max(1, tokens // (lengths[order[start]] + 1))
        yield order[start : start + count]
        start += count
