"""Run a translator's graphs on sentences from Python: tokenise, batch by length, and read the results."""

import dataclasses
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from keras_transformer.decoding.constraints import NO_TOKEN
from keras_transformer.decoding.options import NO_OPTIONS, SearchOptions
from keras_transformer.decoding.task import IMPOSSIBLE
from keras_transformer.errors import ModelError, NoRoomError
from keras_transformer.runtime.batching import map_batches
from keras_transformer.runtime.limits import max_bytes, refusal, utf8
from keras_transformer.runtime.results import Scored, Status, Translation
from keras_transformer.runtime.scoring import Pair
from keras_transformer.runtime.staged import Request
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.translator.graph import TranslationGraph
from keras_transformer.translator.search_memory import check_search_memory

Result = TypeVar("Result")

# Tokens, times the beam, that are computed at once. With no cache, each step has logits for all of its tokens.
_BATCH_TOKENS, _UNCACHED_BATCH_TOKENS = 8192, 1024
_NOT_NUMBERS = "The model's probabilities are not numbers: its weights are damaged or diverged."
_TRACING = threading.Lock()  # Threads that share a new translator would each trace the same search.


class _Encoded(NamedTuple):
    """A source with its prefix, or with the translation to score."""

    source: list[int]
    target: list[int]
    status: Status
    seed: tuple[int, ...] = ()


class GraphRunner:
    """Traces each kind of search once. Keras would track and try to save the traces if the translator held them."""

    def __init__(self) -> None:
        self._traced: dict[Any, Any] = {}

    def search(
        self, graph: TranslationGraph, requests: list[Request], beam: int, n_best: int, options: SearchOptions
    ) -> list[list[Translation]]:
        encoded = [_encode_pair(graph, sentence, prefix)._replace(seed=seed) for sentence, prefix, seed in requests]
        constrained = options != NO_OPTIONS or any(pair.target for pair in encoded)
        options = dataclasses.replace(options, seed=None)
        if accepted := [pair for pair in encoded if not pair.status.refused]:
            longest_source = max(len(pair.source) for pair in accepted)
            check_search_memory(graph, beam, longest_source, max(len(pair.target) for pair in accepted), options)

        def search_batch(batch: list[_Encoded]) -> list[list[Translation]]:
            sources = _padded([pair.source for pair in batch])
            if constrained:
                constraints = _constraints(graph, batch, options)
                found = self._run(graph, "search_with_constraints", (*sources, *constraints), beam, n_best, options)
            else:
                found = self._run(graph, "search", sources, beam, n_best)
            sentences = zip(*(part.numpy() for part in tf.nest.flatten(found)), strict=True)
            return [_translations(graph.target, *sentence) for sentence in sentences]

        tokens = (_BATCH_TOKENS if graph.cached else _UNCACHED_BATCH_TOKENS) // beam
        # The cache grows with the output, which a constraint can make far longer than the source.
        return _map_accepted(
            search_batch, encoded, options.min_length, tokens, lambda status: [Translation("", 0.0, status)]
        )

    def score(self, graph: TranslationGraph, pairs: list[Pair], per_token: bool) -> list[Scored]:
        def score_batch(batch: list[_Encoded]) -> list[Scored]:
            sides = (*_padded([pair.source for pair in batch]), *_padded([pair.target for pair in batch]))
            scores = self._run(graph, "score", sides, per_token).numpy()
            if np.isnan(scores).any():
                raise ModelError(_NOT_NUMBERS)
            counts = (len(pair.target) + 1 if per_token else 0 for pair in batch)
            return [Scored(float(score), Status.OK, count) for score, count in zip(scores, counts, strict=True)]

        encoded = [_encode_pair(graph, *pair) for pair in pairs]
        return _map_accepted(score_batch, encoded, 0, _BATCH_TOKENS, lambda status: Scored(0.0, status))

    def _run(self, graph: TranslationGraph, method: str, arrays: Sequence[NDArray], *settings: Any) -> Any:
        """Return `graph.method(*arrays, *settings)`, traced once for arrays of any size."""
        key = graph, method, settings
        with _TRACING:
            if key not in self._traced:
                function = tf.function(lambda *tensors: getattr(graph, method)(*tensors, *settings), autograph=False)
                specs = (tf.TensorSpec([None] * array.ndim, array.dtype) for array in arrays)
                self._traced[key] = function.get_concrete_function(*specs)
        try:
            return self._traced[key](*map(tf.constant, arrays))
        except tf.errors.ResourceExhaustedError as error:
            raise NoRoomError("The model ran out of memory. Use a smaller beam, or shorter sentences.") from error


def _map_accepted(
    work: Callable[[list[_Encoded]], list[Result]],
    pairs: list[_Encoded],
    least_length: int,
    tokens: int,
    refused: Callable[[Status], Result],
) -> list[Result]:
    """Run the pairs that are not refused in batches of about this many padded tokens."""
    accepted = [pair for pair in pairs if not pair.status.refused]
    lengths = [max(len(pair.source), len(pair.target), least_length) for pair in accepted]
    results = iter(map_batches(work, accepted, lengths, lambda length: tokens // (length + 1)))
    return [refused(pair.status) if pair.status.refused else next(results) for pair in pairs]


def _encode_pair(graph: TranslationGraph, source: str, target: str) -> _Encoded:
    source_ids, source_status = _encode(utf8(source), graph.source, graph.max_length)
    target_ids, target_status = _encode(utf8(target), graph.target, graph.max_translation_length)
    return _Encoded(source_ids, target_ids, source_status or target_status)


def _encode(sentence: bytes, tokenizer: Tokenizer, max_tokens: int) -> tuple[list[int], Status]:
    text = sentence.decode(errors="replace")
    ids = tokenizer.encode(text) if 0 < len(sentence) <= max_bytes(max_tokens) else []
    return ids, Status(refusal(max_tokens, size=len(sentence), is_valid=text.encode() == sentence, tokens=len(ids)))


def _constraints(graph: TranslationGraph, batch: list[_Encoded], options: SearchOptions) -> tuple[NDArray, NDArray]:
    """Return the `prefix` and `uniform` of `Constraints`."""
    prefixes = [pair.target for pair in batch]
    longest_source, longest_prefix = max(len(pair.source) for pair in batch), max(map(len, prefixes))
    limit = int(graph.constrained_max_length(longest_source, longest_prefix, options))
    uniform = np.zeros((len(batch), limit + 1), np.float32)
    for row, pair in enumerate(batch if options.samples else []):
        uniform[row] = np.random.default_rng(pair.seed).random(limit + 1, np.float32)
    return keras.utils.pad_sequences(prefixes, longest_prefix + 1, padding="post", value=NO_TOKEN), uniform


def _translations(
    tokenizer: Tokenizer, ids: NDArray, lengths: NDArray, scores: NDArray, statuses: NDArray
) -> list[Translation]:
    """Read one sentence's hypotheses."""
    if np.isnan(scores).any() or scores[0] < IMPOSSIBLE / 2:
        raise ModelError(_NOT_NUMBERS)
    return [
        Translation(tokenizer.decode(row[:length].tolist()), float(score), Status(status))
        for row, length, score, status in zip(ids, lengths, scores, statuses, strict=True)
        if score > IMPOSSIBLE / 2
    ]


def _padded(rows: Sequence[list[int]]) -> tuple[NDArray, NDArray]:
    return keras.utils.pad_sequences(rows, padding="post"), np.array([len(row) for row in rows], np.int32)
