"""Constraints on a search, as a step function that gives the tokens they forbid no probability.

Greedy and beam search need not know of them. Sampling is the constraint that forbids all but the token that was drawn.
"""

from typing import NamedTuple

import tensorflow as tf

from keras_transformer.decoding.options import SearchOptions
from keras_transformer.decoding.sampling import draw
from keras_transformer.decoding.task import IMPOSSIBLE, Cache, DecodingTask

NO_TOKEN = -1


class Constraints(NamedTuple):
    """What the constraints know of each sentence."""

    limit: tf.Tensor  # [batch]
    prefix: tf.Tensor  # [batch, any width]: the first tokens of the output, then NO_TOKEN at least once
    uniform: tf.Tensor  # [batch, longest limit + 1]: a number in [0, 1) for each position, for sampling


def with_constraints(
    task: DecodingTask, cache: Cache, options: SearchOptions, constraints: Constraints, beam: int
) -> tuple[DecodingTask, Cache]:
    """Return the task and the cache to search in place of the given ones."""

    def step(tokens: tf.Tensor, position: tf.Tensor, cache: Cache) -> tuple[tf.Tensor, Cache]:
        (own, history), (shared, constraints) = cache
        logits, (own, shared) = task.step(tokens, position, Cache(own, shared))
        history = tf.concat([history, tokens[:, :, None]], axis=2)  # The start token, and the output so far.
        vocabulary = tf.range(logits.shape[1])
        is_end = tf.equal(vocabulary, task.end_id)

        def each_row(values: tf.Tensor) -> tf.Tensor:
            return tf.repeat(values, beam)[:, None]

        limit = each_row(constraints.limit)
        only_blank = task.only_blank(tokens, position)
        shows_nothing = tf.reshape(task.shows_nothing(only_blank, history, tf.range(position + 1) > 0), [-1, 1])
        only_blank = tf.reshape(only_blank, [-1, 1])
        forbidden = tf.reduce_any(tf.equal(vocabulary[:, None], tf.constant(task.banned_ids, tf.int32)), axis=1)
        forbidden |= is_end & ((position < options.min_length) | shows_nothing)
        if task.blank_id is not None:
            no_time_for_text = (limit <= 1) | only_blank
            forbidden |= tf.equal(vocabulary, task.blank_id) & no_time_for_text
        if options.no_repeat_ngram is not None:
            outputs = tf.reshape(history, [-1, position + 1])[:, 1:]
            forbidden |= _would_repeat(outputs, options.no_repeat_ngram, logits.shape[1])
        forbidden &= ~(is_end & tf.reduce_all(forbidden, axis=1, keepdims=True))

        log_probabilities = tf.nn.log_softmax(logits)
        chosen = each_row(constraints.prefix[:, tf.minimum(position, tf.shape(constraints.prefix)[1] - 1)])
        if options.samples:
            drawn = draw(tf.where(forbidden, IMPOSSIBLE, log_probabilities), constraints.uniform[:, position], options)
            chosen = tf.where(tf.equal(chosen, NO_TOKEN), drawn[:, None], chosen)
        forbidden = tf.where(tf.equal(chosen, NO_TOKEN), forbidden, tf.not_equal(vocabulary, chosen))
        forbidden &= ~(is_end & (position >= limit))
        allowed = tf.ensure_shape(tf.where(forbidden, IMPOSSIBLE, log_probabilities), logits.shape)
        return allowed, Cache((own, history), (shared, constraints))

    constrained = DecodingTask(step, task.start_id, task.end_id, length_penalty=task.length_penalty, normalized=True)
    history = tf.zeros([tf.size(constraints.limit), beam, 0], tf.int32)
    return constrained, Cache((cache.own, history), (cache.shared, constraints))


def _would_repeat(output: tf.Tensor, n: int, vocabulary: int) -> tf.Tensor:
    """Mark the tokens [rows, vocabulary] that have already followed the last n - 1 of output [rows, length]."""
    rows, length = tf.unstack(tf.shape(output))
    padded = tf.pad(output, [[0, 0], [n - 1, 0]], constant_values=NO_TOKEN)
    before = tf.gather(padded, tf.range(length)[:, None] + tf.range(n - 1), axis=1)  # [rows, length, n - 1]
    same = tf.reduce_all(tf.equal(before, padded[:, None, length:]), axis=2)
    segments = output + tf.range(rows)[:, None] * vocabulary
    counts = tf.math.unsorted_segment_sum(tf.cast(same, tf.int32), segments, rows * vocabulary)
    return tf.reshape(counts > 0, [rows, vocabulary])
