"""Forced decoding: the log-probability of a given output, where a search would choose one."""

from collections.abc import Callable

import tensorflow as tf


def forced_log_probability(
    project: Callable[[tf.Tensor], tf.Tensor], hidden: tf.Tensor, labels: tf.Tensor, lengths: tf.Tensor
) -> tf.Tensor:
    """Return the sum of log P(label) over the first `lengths` [batch] positions of each row.

    hidden is [batch, target, width] and labels is [batch, target]. `project` turns [n, width] into logits.
    """

    def one_row(row: tuple[tf.Tensor, tf.Tensor, tf.Tensor]) -> tf.Tensor:
        states, expected, length = row
        log_probabilities = tf.nn.log_softmax(project(states[:length]))
        return tf.reduce_sum(tf.gather(log_probabilities, expected[:length], batch_dims=1))

    # One row at a time: the logits of a whole batch of long sentences would take gigabytes.
    return tf.map_fn(one_row, (hidden, labels, lengths), fn_output_signature=tf.float32, parallel_iterations=1)
