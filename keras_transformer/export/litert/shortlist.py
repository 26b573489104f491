"""A vocabulary shortlist: the output layer scores only the target language's usual pieces, and the source's own.

The usual pieces are one constant matrix, which the runtime packs once. A sentence's own pieces, with which names and
numbers are copied, are a few rows that it alone has, so its translation does not depend on its batch mates. The search
runs on the columns of these logits, and its result is turned into ids at the end.
"""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from keras_transformer.decoding.task import IMPOSSIBLE, Cache, CacheGrowth, DecodingTask, take_rows
from keras_transformer.decoding.top_k import BLOCK, pick
from keras_transformer.errors import DataError, SettingsError
from keras_transformer.export.tensors.vectors import lookup
from keras_transformer.layers.output_projection import OutputProjection
from keras_transformer.translator.graph import TranslationGraph

# The commonest pieces that make up this share of the corpus are kept.
_COVERAGE = 0.9999
# The first so many distinct pieces of a sentence that are not among them can be copied.
_LEAST_OWN = 64
_NONE = -1


@dataclass(frozen=True)
class Shortlist:
    usual: NDArray[np.int32]
    """Target ids, in rising order."""
    copies: NDArray[np.int32]
    """By source id, the target id of the same piece, or -1 if there is none, or it is usual or banned."""

    @classmethod
    def of(cls, graph: TranslationGraph, sentences: Iterable[str]) -> Self:
        """Count the pieces of sentences in the target language."""
        if not graph.cached:
            raise SettingsError("A shortlist needs a Transformer with the usual cached step. Export without one.")
        source, target = graph.source, graph.target
        counts = np.zeros(target.vocabulary_size, np.int64)
        for sentence in [None] if isinstance(sentences, str) else sentences:
            if not isinstance(sentence, str):
                raise DataError("shortlist is a list of sentences in the target language, each a str.")
            np.add.at(counts, target.segment(sentence), 1)

        task = graph.task(step=lambda tokens, position, cache: (tokens, cache))
        counts[[token for token in task.banned_ids if token < len(counts)]] = 0
        if not counts.any():
            raise DataError("The shortlist's corpus has no text that the model can write. Give its target language.")
        commonest = np.argsort(-counts, kind="stable")
        kept = commonest[: np.searchsorted(np.cumsum(counts[commonest]), _COVERAGE * counts.sum()) + 1]
        special = [
            token for token in (task.start_id, task.end_id, task.blank_id, *task.silent_ids) if token is not None
        ]
        usual = np.union1d(kept, special).astype(np.int32)

        others = np.setdiff1d(np.arange(target.vocabulary_size), [*usual, *task.banned_ids])
        ids = {target.piece(token): token for token in others.tolist()}
        copies = [ids.get(source.piece(token), _NONE) for token in range(source.vocabulary_size)]
        return cls(usual, np.array(copies, np.int32))


class _OwnPieces(NamedTuple):
    """Each sentence's part of the output layer."""

    ids: tf.Tensor  # [batch, own]
    rows: tf.Tensor  # [batch, own, width]
    bias: tf.Tensor  # [batch, 1, own], and IMPOSSIBLE where a sentence has too few pieces


class ShortlistSearch:
    """For padded sources [batch, length]: `task` is to be searched, and `ids` reads the result."""

    def __init__(self, shortlist: Shortlist, projection: OutputProjection, sources: tf.Tensor) -> None:
        self._usual = usual = shortlist.usual
        table = projection.embedding.table
        with tf.init_scope():
            bias = projection.bias.numpy() if projection.use_bias else np.zeros(table.shape[0], np.float32)
            self._usual_rows, self._usual_bias = table.numpy()[usual], bias[usual]
        # With whole blocks, the search need not pad the logits.
        ids = _first_distinct(lookup(shortlist.copies, sources), _LEAST_OWN + -len(usual) % BLOCK)
        valid = tf.maximum(ids, 0)
        own_bias = tf.where(tf.equal(ids, _NONE), IMPOSSIBLE, tf.gather(bias, valid))
        self._own = _OwnPieces(valid, tf.gather(tf.convert_to_tensor(table), valid), tf.expand_dims(own_bias, 1))

    def task(self, task: DecodingTask, cache: Cache) -> tuple[DecodingTask, Cache]:
        """The given task's step returns the decoder's states [batch·beam, width] in place of logits."""
        growth, column = task.growth, {token: index for index, token in enumerate(self._usual.tolist())}
        assert growth is not None

        def step(columns: tf.Tensor, position: tf.Tensor, cache: Cache) -> tuple[tf.Tensor, Cache]:
            inner, own = _apart(cache)
            states, inner = task.step(self._ids(columns, own), position, inner)
            return self._logits(states, own, columns.shape[1]), _together(inner, own)

        def grow(cache: Cache) -> Cache:
            inner, own = _apart(cache)
            return _together(growth.grow(inner), own)

        def keep_rows(cache: Cache, rows: tf.Tensor) -> Cache:
            inner, own = _apart(cache)
            return _together(growth.take_rows(inner, rows), take_rows(own, rows))

        on_columns = dataclasses.replace(
            task,
            step=step,
            growth=CacheGrowth(growth.steps, grow, keep_rows),
            start_id=column[task.start_id],
            end_id=column[task.end_id],
            blank_id=None if task.blank_id is None else column[task.blank_id],
            banned_ids=tuple(column[token] for token in task.banned_ids if token in column),
            silent_ids=tuple(column[token] for token in task.silent_ids),
        )
        return on_columns, _together(cache, self._own)

    def ids(self, columns: tf.Tensor) -> tf.Tensor:
        """Return the ids of a search's result [batch, n_best, length]."""
        return self._ids(columns, self._own)

    def _ids(self, columns: tf.Tensor, own: _OwnPieces) -> tf.Tensor:
        count = len(self._usual)
        usual = tf.gather(self._usual, tf.minimum(columns, count - 1))
        return tf.where(columns < count, usual, pick(own.ids, tf.maximum(columns - count, 0)))

    def _logits(self, states: tf.Tensor, own: _OwnPieces, beam: int) -> tf.Tensor:
        usual = tf.matmul(states, self._usual_rows, transpose_b=True) + self._usual_bias
        copied = tf.matmul(tf.reshape(states, [-1, beam, states.shape[1]]), own.rows, transpose_b=True) + own.bias
        return tf.concat([usual, tf.reshape(copied, [-1, own.ids.shape[1]])], 1)


def _first_distinct(ids: tf.Tensor, count: int) -> tf.Tensor:
    """Return [batch, count]: the first distinct ids of each row [batch, length] other than -1, then -1."""
    places = tf.range(tf.shape(ids)[1])
    repeats = tf.equal(tf.expand_dims(ids, 2), tf.expand_dims(ids, 1)) & (places < tf.expand_dims(places, 1))
    ids = tf.where(tf.reduce_any(repeats, axis=2), _NONE, ids)
    ranks = tf.where(tf.equal(ids, _NONE), 0, tf.shape(ids)[1] - places)
    first = tf.math.top_k(tf.pad(ranks, [[0, 0], [0, count]]), count).indices
    return tf.ensure_shape(pick(tf.pad(ids, [[0, 0], [0, count]], constant_values=_NONE), first), [None, count])


def _together(cache: Cache, own: _OwnPieces) -> Cache:
    return Cache(cache.own, (cache.shared, own))


def _apart(cache: Cache) -> tuple[Cache, _OwnPieces]:
    shared, own = cache.shared
    return Cache(cache.own, shared), own
