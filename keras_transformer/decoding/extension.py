"""One step of any search: the likeliest ways to extend each sentence's hypotheses by a token."""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from keras_transformer.decoding.problem import IMPOSSIBLE, Problem

# A top-k kernel looks at one value at a time, and a maximum at many. So only the blocks of the vocabulary with
# the k highest maxima, which must hold the k best tokens, are ranked.
_BLOCK = 64
_FILLER = -1e30  # Fills the last block, and is below any sum of IMPOSSIBLE.


class Extensions(NamedTuple):
    """Each is [batch, beam]. The first three describe the best extensions, likeliest first."""

    log_probabilities: tf.Tensor
    tokens: tf.Tensor
    parents: tf.Tensor  # rows of the cache
    ended: tf.Tensor  # the log-probability of each given hypothesis followed by the end token


def extend(problem: Problem, logits: tf.Tensor, log_probabilities: tf.Tensor, only_blank: tf.Tensor) -> Extensions:
    """logits [batch·beam, vocabulary] follow hypotheses whose log_probabilities and only_blank are [batch, beam]."""
    beam, vocabulary = log_probabilities.shape[1], logits.shape[1]
    count = -(-vocabulary // _BLOCK)
    # Banned tokens count in the softmax, which keeps a score the model's own probability.
    offsets = tf.reshape(log_probabilities, [-1, 1])
    if not problem.normalized:
        offsets -= _log_sum_exp(logits)
    ended = tf.reshape(logits[:, problem.end_id : problem.end_id + 1] + offsets, [-1, beam])

    bans = np.zeros((2, count * _BLOCK), np.float32)  # The second row is for a hypothesis that is only a blank.
    bans[:, [*problem.banned_ids, problem.end_id]], bans[:, vocabulary:] = IMPOSSIBLE, _FILLER
    if problem.blank_id is not None:
        bans[1, problem.blank_id] = IMPOSSIBLE
    ban = tf.gather(bans.reshape(2, count, _BLOCK), tf.reshape(only_blank, [-1]))
    blocks = tf.reshape(tf.pad(logits, [[0, 0], [0, count * _BLOCK - vocabulary]]), [-1, count, _BLOCK]) + ban
    blocks = tf.reshape(blocks, [-1, _BLOCK])
    peaks = tf.reshape(tf.reduce_max(blocks, axis=1), [-1, count]) + offsets
    kept = rows_of(tf.math.top_k(tf.reshape(peaks, [-1, beam * count]), beam).indices, beam * count)

    candidates = tf.gather(blocks, kept) + (offsets if beam == 1 else tf.gather(offsets, kept // count))
    best, places = tf.math.top_k(tf.reshape(candidates, [-1, beam * _BLOCK]), beam)
    chosen = tf.reshape(kept if beam == 1 else tf.gather(kept, rows_of(places // _BLOCK, beam)), [-1, beam])
    return Extensions(best, chosen % count * _BLOCK + places % _BLOCK, chosen // count, ended)


def rows_of(indices: tf.Tensor, each: int) -> tf.Tensor:
    """Turn indices [batch, k] among each sentence's `each` rows into row numbers [batch·k]."""
    firsts: Any = 0 if indices.shape[0] == 1 else tf.expand_dims(tf.range(tf.shape(indices)[0]) * each, 1)
    return tf.reshape(indices + firsts, [-1])


def _log_sum_exp(logits: tf.Tensor) -> tf.Tensor:
    """[rows, vocabulary] → [rows, 1], by way of the softmax: LiteRT has a fast kernel for it and none for its log."""
    largest = tf.reduce_max(tf.nn.softmax(logits), axis=1, keepdims=True)
    return tf.reduce_max(logits, axis=1, keepdims=True) - tf.math.log(largest)
