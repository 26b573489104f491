"""Label-smoothed cross-entropy (paper, section 5.4), without one-hot labels.

With smoothing ε the target distribution is (1 - ε)·onehot(y) + ε/V, so the loss of one token is

    logsumexp(z) - (1 - ε)·z[y] - ε·mean(z)
"""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

from keras_transformer.base.settings import check_value
from keras_transformer.layers.registry import Tensor, serializable


@serializable
class SmoothedCrossEntropy(keras.losses.Loss):
    """The loss on logits [batch, target, vocabulary], averaged over the labels that are not padding.

    Use it to compile a `Transformer` itself. `Trainer` computes the same value faster.
    """

    def __init__(self, smoothing: float = 0.1, pad_id: int = 0, name: str = "smoothed_cross_entropy") -> None:
        super().__init__(name=name, reduction="mean_with_sample_weight", dtype="float32")
        check_value("smoothing", smoothing, float, least=0, below=1)
        self.smoothing = smoothing
        self.pad_id = pad_id

    def __call__(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor | None = None) -> Tensor:
        weights = ops.cast(ops.not_equal(y_true, self.pad_id), "float32")
        if sample_weight is not None:
            weights *= ops.reshape(ops.cast(sample_weight, "float32"), (ops.shape(weights)[0], -1))
        # A copy has no Keras mask. Keras would rescale the weights by it, and the labels already say the same.
        return super().__call__(y_true, ops.copy(y_pred), weights)

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        chosen = ops.take_along_axis(y_pred, ops.expand_dims(ops.cast(y_true, "int32"), -1), axis=-1)[..., 0]
        expected = (1 - self.smoothing) * chosen + self.smoothing * ops.mean(y_pred, axis=-1)
        return ops.logsumexp(y_pred, axis=-1) - expected

    def get_config(self) -> dict[str, Any]:
        return {"smoothing": self.smoothing, "pad_id": self.pad_id, "name": self.name}


def fused_cross_entropy(
    hidden: tf.Tensor, table: tf.Tensor, labels: tf.Tensor, smoothing: float, bias: tf.Tensor | None = None
) -> tf.Tensor:
    """Return the loss [tokens] of z = hidden·tableᵀ + bias, for hidden [tokens, width] and table [vocabulary, width].

    Only logsumexp needs the logits. The other two terms are products with one row and with the mean row.
    """

    def expected(rows: tf.Tensor) -> tf.Tensor:
        return (1 - smoothing) * tf.gather(rows, labels) + smoothing * tf.reduce_mean(rows, axis=0)

    biases = [] if bias is None else [bias]
    normalizer = _log_normalizer(hidden, tf.cast(table, hidden.dtype), *biases)
    loss = normalizer - tf.reduce_sum(tf.cast(hidden, tf.float32) * expected(table), axis=-1)
    return loss if bias is None else loss - expected(bias)


@tf.custom_gradient
def _log_normalizer(hidden: tf.Tensor, table: tf.Tensor, *biases: tf.Tensor) -> Any:
    """logsumexp(z), through the softmax kernel: on a CPU it is far quicker than the cross-entropy one."""
    logits = sum(biases, start=tf.cast(tf.matmul(hidden, table, transpose_b=True), tf.float32))
    probabilities = tf.nn.softmax(logits)

    def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
        # The upstream factor goes on the narrow matrices, which spares a pass over [tokens, vocabulary].
        scale, weights = tf.cast(upstream, hidden.dtype)[:, None], tf.cast(probabilities, hidden.dtype)
        of_biases = (tf.matmul(upstream[None], probabilities)[0] for _ in biases)
        return scale * tf.matmul(weights, table), tf.matmul(weights, scale * hidden, transpose_a=True), *of_biases

    # z[k] - log p[k] is logsumexp(z) for any k, and the largest p cannot have underflowed.
    return tf.reduce_max(logits, axis=-1) - tf.math.log(tf.reduce_max(probabilities, axis=-1)), gradient
