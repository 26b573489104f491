"""Forced decoding: the log-probability of a given output, where a search would choose one."""

from collections.abc import Callable

import tensorflow as tf


def forced_log_probability(
    logits_of: Callable[[tf.Tensor], tf.Tensor], labels: tf.Tensor, lengths: tf.Tensor
) -> tf.Tensor:
    """Return the sum of log P(label) over the first `lengths` [batch] positions of each row of labels [batch, target].

    `logits_of` takes a row's number, and gives its logits [its length, vocabulary].
    """

    def one_row(row: tf.Tensor) -> tf.Tensor:
        log_probabilities = tf.nn.log_softmax(logits_of(row))
        return tf.reduce_sum(tf.gather(log_probabilities, labels[row, : lengths[row]], batch_dims=1))

    # One row at a time: the logits of a whole batch of long sentences would take gigabytes.
    return tf.map_fn(one_row, tf.range(tf.size(lengths)), fn_output_signature=tf.float32, parallel_iterations=1)
