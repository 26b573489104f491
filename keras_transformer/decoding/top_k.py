"""One step of any search: the likeliest ways to extend each sentence's hypotheses by a token."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_transformer.decoding.task import IMPOSSIBLE, DecodingTask

# A top-k kernel looks at one value at a time, and a maximum at many. So only the blocks of the vocabulary with
# the k highest maxima, which must hold the k best tokens, are ranked.
BLOCK = 64
_FILLER = -1e30  # Fills the last block, and is below any sum of IMPOSSIBLE.


class Extensions(NamedTuple):
    """Each is [batch, beam]. The first three describe the best extensions, likeliest first."""

    log_probabilities: tf.Tensor
    tokens: tf.Tensor
    parents: tf.Tensor  # the hypotheses that they extend, by index in the beam
    ended: tf.Tensor  # the log-probability of each given hypothesis followed by the end token


def extend(task: DecodingTask, logits: tf.Tensor, log_probabilities: tf.Tensor, only_blank: tf.Tensor) -> Extensions:
    """logits [batch·beam, vocabulary] follow hypotheses whose log_probabilities and only_blank are [batch, beam]."""
    beam, vocabulary = log_probabilities.shape[1], logits.shape[1]
    # Banned tokens count in the softmax, which keeps a score the model's own probability.
    offsets = log_probabilities
    if not task.normalized:
        offsets -= tf.reshape(_log_sum_exp(logits), [-1, beam])

    def followed_by(token: int) -> tf.Tensor:
        return tf.reshape(tf.gather(logits, [token], axis=1), [-1, beam]) + offsets

    # Whether a blank may follow differs by hypothesis, so it is a candidate apart from the blocks.
    blank = None
    bans = np.full(-(-vocabulary // BLOCK) * BLOCK, _FILLER, np.float32)
    bans[:vocabulary] = 0
    bans[[*task.banned_ids, task.end_id]] = IMPOSSIBLE
    if task.blank_id is not None:
        bans[task.blank_id] = _FILLER
        blank = task.blank_id, tf.where(only_blank, _FILLER, followed_by(task.blank_id))

    filled = tf.pad(logits, [[0, 0], [0, len(bans) - vocabulary]]) if len(bans) > vocabulary else logits
    blocks = tf.reshape(filled + bans, [-1, beam * len(bans) // BLOCK, BLOCK])
    best, tokens, parents = (_best if beam == 1 else _best_few)(blocks, offsets, blank)
    return Extensions(best, tokens, parents, followed_by(task.end_id))


def _best(blocks: tf.Tensor, offsets: tf.Tensor, blank: tuple[int, tf.Tensor] | None) -> tuple[tf.Tensor, ...]:
    """`_best_few` for a beam of 1, in half of the operators."""
    kept = tf.math.top_k(tf.reduce_max(blocks, axis=2)).indices
    best, indices = tf.math.top_k(tf.reshape(pick(blocks, kept), [-1, BLOCK]))
    best, tokens = best + offsets, kept * BLOCK + indices
    if blank is not None:
        best, tokens = tf.maximum(blank[1], best), tf.where(blank[1] > best, blank[0], tokens)
    return best, tokens, tf.zeros_like(kept)


def _best_few(blocks: tf.Tensor, offsets: tf.Tensor, blank: tuple[int, tf.Tensor] | None) -> tuple[tf.Tensor, ...]:
    """Rank blocks [batch, beam·count, block] of logits plus offsets [batch, beam], and the blank's id and totals."""
    beam = offsets.shape[1]
    count, offsets = blocks.shape[1] // beam, tf.expand_dims(offsets, 2)
    peaks = tf.reshape(tf.reduce_max(blocks, axis=2), [-1, beam, count]) + offsets
    kept = tf.math.top_k(tf.reshape(peaks, [-1, beam * count]), beam).indices
    candidates = tf.reshape(pick(blocks, kept) + pick(offsets, kept // count), [-1, beam * BLOCK])
    # A candidate's number is its index in all of its sentence's blocks.
    numbers = tf.reshape(tf.expand_dims(kept * BLOCK, 2) + tf.range(BLOCK), [-1, beam * BLOCK])
    if blank is not None:
        candidates = tf.concat([candidates, blank[1]], axis=1)
        numbers = tf.concat([numbers, tf.zeros_like(kept) + (tf.range(beam) * count * BLOCK + blank[0])], axis=1)
    best, indices = tf.math.top_k(candidates, beam)
    chosen = pick(numbers, indices)
    return best, chosen % (count * BLOCK), chosen // (count * BLOCK)


def pick(values: tf.Tensor, indices: tf.Tensor) -> tf.Tensor:
    """Return [batch, k, ...]: for each sentence, its values [batch, n, ...] at its indices [batch, k]."""
    return tf.gather(values, indices, axis=1, batch_dims=1)


def _log_sum_exp(logits: tf.Tensor) -> tf.Tensor:
    """[rows, vocabulary] → [rows, 1], by way of the softmax: LiteRT has a fast kernel for it and none for its log."""
    largest = tf.reduce_max(tf.nn.softmax(logits), axis=1, keepdims=True)
    return tf.reduce_max(logits, axis=1, keepdims=True) - tf.math.log(largest)
