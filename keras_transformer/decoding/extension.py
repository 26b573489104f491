"""One step of any search: the likeliest ways to extend each sentence's hypotheses by a token."""

from typing import NamedTuple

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
    parents: tf.Tensor  # places in the beam
    ended: tf.Tensor  # the log-probability of each given hypothesis followed by the end token


def extend(problem: Problem, logits: tf.Tensor, log_probabilities: tf.Tensor, only_blank: tf.Tensor) -> Extensions:
    """logits [batch·beam, vocabulary] follow hypotheses whose log_probabilities and only_blank are [batch, beam]."""
    beam, vocabulary = log_probabilities.shape[1], logits.shape[1]
    count = -(-vocabulary // _BLOCK)
    # Banned tokens count in the softmax, which keeps a score the model's own probability.
    offsets = log_probabilities
    if not problem.normalized:
        offsets -= tf.reshape(_log_sum_exp(logits), [-1, beam])
    ended = tf.reshape(tf.gather(logits, [problem.end_id], axis=1), [-1, beam]) + offsets

    bans = np.zeros((2, count * _BLOCK), np.float32)  # The second row is for a hypothesis that is only a blank.
    bans[:, [*problem.banned_ids, problem.end_id]], bans[:, vocabulary:] = IMPOSSIBLE, _FILLER
    if problem.blank_id is not None:
        bans[1, problem.blank_id] = IMPOSSIBLE
    # With three axes, the table is no weight matrix for int8 to round.
    ban = tf.gather(bans.reshape(2, count, _BLOCK), only_blank)
    filled = tf.pad(logits, [[0, 0], [0, -vocabulary % _BLOCK]]) if vocabulary % _BLOCK else logits
    blocks = tf.reshape(tf.reshape(filled, [-1, beam, count, _BLOCK]) + ban, [-1, beam * count, _BLOCK])
    peaks = tf.reduce_max(blocks, axis=2)
    if beam == 1:
        kept = tf.math.top_k(peaks).indices
        best, places = tf.math.top_k(tf.reshape(pick(blocks, kept), [-1, _BLOCK]))
        return Extensions(best + offsets, kept * _BLOCK + places, tf.zeros_like(kept), ended)

    peaks = tf.reshape(peaks, [-1, beam, count]) + tf.expand_dims(offsets, 2)
    kept = tf.math.top_k(tf.reshape(peaks, [-1, beam * count]), beam).indices
    candidates = pick(blocks, kept) + pick(tf.expand_dims(offsets, 2), kept // count)
    best, places = tf.math.top_k(tf.reshape(candidates, [-1, beam * _BLOCK]), beam)
    chosen = pick(kept, places // _BLOCK)
    return Extensions(best, chosen % count * _BLOCK + places % _BLOCK, chosen // count, ended)


def pick(values: tf.Tensor, indices: tf.Tensor) -> tf.Tensor:
    """Return [batch, k, ...]: for each sentence, its values [batch, n, ...] at its indices [batch, k]."""
    return tf.gather(values, indices, axis=1, batch_dims=1)


def _log_sum_exp(logits: tf.Tensor) -> tf.Tensor:
    """[rows, vocabulary] → [rows, 1], by way of the softmax: LiteRT has a fast kernel for it and none for its log."""
    largest = tf.reduce_max(tf.nn.softmax(logits), axis=1, keepdims=True)
    return tf.reduce_max(logits, axis=1, keepdims=True) - tf.math.log(largest)
