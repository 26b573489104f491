"""Translate many sentences in one call of the TFLite file, in padded batches of like length."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from keras_transformer.export.litert.passes.link import call_placeholder
from keras_transformer.export.tensors.vectors import column, concatenated_ranges, length, positions_of
from keras_transformer.runtime.metadata import END_OF_TEXT

Outputs = dict[str, tf.Tensor]

# Sentences are tokenised together up to this many bytes. The tokenizer's loops copy such a vector at each turn.
_BYTES_AT_ONCE = 2048


def call_sentences(text: tf.Tensor, limits: tf.Tensor) -> Outputs:
    """Call the file's subgraph `sentences`, which is `translate_in_batches`."""
    found = call_placeholder("sentences", [limits, text], [tf.float32, tf.int32, tf.uint8])
    return dict(zip(("scores", "statuses", "translations"), found, strict=True))


def translate_in_batches(
    text: tf.Tensor,
    limits: tf.Tensor,
    read: Callable[[tf.Tensor], Sequence[tf.Tensor]],
    translate: Callable[[tf.Tensor], list[tf.Tensor]],
    pad_id: int,
) -> Outputs:
    """Return `scores`, `statuses` and `translations` in the sentences' order, each after a sentinel.

    Every vector here starts with a sentinel, since some of LiteRT's kernels mishandle empty tensors.

    Args:
        text: uint8[n]. `END_OF_TEXT` comes first and follows each sentence, as it does in `translations`.
        limits: int32[2], the most sentences in a batch and the most source tokens, padding included.
        read: from such a text to its sources' ids one after the other, the number of each, and their refusals.
        translate: from padded sources to their texts, each followed by `END_OF_TEXT`, their scores and their statuses.
    """
    ends = positions_of(text, END_OF_TEXT)
    rows = length(ends)

    def read_next(row: tf.Tensor) -> tuple[Any, Sequence[tf.Tensor]]:
        start = tf.gather(ends, row - 1)
        stop = tf.maximum(tf.reduce_sum(tf.cast(ends <= start + _BYTES_AT_ONCE, tf.int32)), row + 1)
        return stop - row, read(text[start : tf.gather(ends, stop - 1) + 1])

    ids, counts, refusals = _collect(read_next, rows, [tf.constant([pad_id]), tf.constant([0]), tf.constant([0])])
    firsts = tf.cumsum(counts, exclusive=True) + 1  # `ids[0]` is the padding.
    # The sentinel stays in front, and the longest sentence comes next.
    order = tf.math.top_k(tf.where(counts > 0, counts, length(ids)), rows).indices

    def translate_next(place: tf.Tensor) -> tuple[Any, list[tf.Tensor]]:
        longest = tf.gather(counts, tf.gather(order, place))
        batch = order[place : place + tf.maximum(tf.minimum(limits[0], limits[1] // longest), 1)]
        within = tf.range(longest)
        indices = tf.where(within < column(tf.gather(counts, batch)), column(tf.gather(firsts, batch)) + within, 0)
        return length(batch), translate(tf.gather(ids, indices))

    nothing = [tf.constant([END_OF_TEXT], tf.uint8), tf.zeros([1]), tf.constant([0])]
    texts, scores, statuses = _collect(translate_next, rows, nothing)
    places = tf.scatter_nd(column(order), tf.range(rows), [rows])
    bounds = tf.pad(positions_of(texts, END_OF_TEXT) + 1, [[1, 0]])
    starts = tf.gather(bounds, places)
    return {
        "scores": tf.gather(scores, places),
        "statuses": tf.gather(statuses, places) + refusals,
        "translations": tf.gather(texts, concatenated_ranges(starts, tf.gather(bounds, places + 1) - starts)),
    }


def _collect(
    work: Callable[[tf.Tensor], tuple[Any, Sequence[tf.Tensor]]], rows: tf.Tensor, first: list[tf.Tensor]
) -> list[tf.Tensor]:
    """From row 1 on, append the vectors that `work(row)` gives to `first`. It also tells how many rows it took."""

    def add(row: tf.Tensor, *so_far: tf.Tensor) -> list[tf.Tensor]:
        taken, found = work(row)
        return [row + taken, *(tf.concat(parts, 0) for parts in zip(so_far, found, strict=True))]

    shapes = [tf.TensorShape([]), *[tf.TensorShape([None])] * len(first)]
    return tf.while_loop(lambda row, *_: row < rows, add, [tf.constant(1), *first], shapes)[1:]
