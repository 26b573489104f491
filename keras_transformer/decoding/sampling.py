"""Draw a token: temperature, top-k (Fan et al. 2018) and top-p (Holtzman et al. 2020)."""

import tensorflow as tf

from keras_transformer.decoding.options import SearchOptions


def draw(logits: tf.Tensor, uniform: tf.Tensor, options: SearchOptions) -> tf.Tensor:
    """Return the token [rows] at which the cumulative probability of logits [rows, vocabulary] passes uniform [rows].

    The random numbers come from the caller, so that a sentence's draw does not depend on the rest of its batch.
    """
    tokens = None
    if options.top_k is not None or options.top_p is not None:
        logits, tokens = tf.math.top_k(logits, min(options.top_k or logits.shape[1], logits.shape[1]))
    probabilities = tf.cast(tf.nn.softmax(logits / (options.temperature or 1.0)), tf.float64)
    if options.top_p is not None and options.top_p < 1:
        probabilities *= tf.cast(tf.cumsum(probabilities, axis=1, exclusive=True) < options.top_p, tf.float64)
    totals = tf.cumsum(probabilities, axis=1)
    index = tf.searchsorted(totals, tf.cast(uniform[:, None], tf.float64) * totals[:, -1:], side="right")[:, 0]
    index = tf.minimum(index, logits.shape[1] - 1)  # Only NaN gets that far.
    return index if tokens is None else tf.gather(tokens, index, batch_dims=1)
