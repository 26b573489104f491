"""Scaled dot-product attention (paper, section 3.2.1)."""

from typing import Any

import keras
from keras import ops

from keras_transformer.layers.dropout import Dropout
from keras_transformer.layers.masks import combine_masks
from keras_transformer.layers.registry import Shape, Tensor, serializable

# Added in float32 whatever the layer's precision: float16 would make it infinite, and an all-padding row NaN.
_HIDDEN = -1e9


def masked_softmax(scores: Tensor, mask: Tensor | None) -> Tensor:
    """Turn float32 scores [..., source] into weights that add up to 1, and are 0 where the mask is False."""
    if mask is not None:
        scores = scores + ops.cast(ops.logical_not(mask), "float32") * _HIDDEN
    # Keras warns about a softmax over one key, which the first step of decoding has.
    return ops.ones_like(scores) if scores.shape[-1] == 1 else ops.softmax(scores)


@serializable
class ScaledDotProductAttention(keras.layers.Layer):
    """softmax(QKᵀ/√d)·V (paper, equation 1).

    Args:
        dropout: the rate of dropout on the attention weights.

    Call arguments:
        query: [batch, ..., target, d].
        key: [batch, ..., source, d]. Its Keras mask, if any, hides padding.
        value: [batch, ..., source, d_value].
        attention_mask: broadcasts to [batch, ..., target, source]; True where attention is allowed.
        attention_bias: added to the scaled scores, to which it broadcasts.
        return_weights: also return the weights, [batch, ..., target, source].

    >>> x = ops.ones((2, 5, 8))
    >>> tuple(ScaledDotProductAttention()(x, x, x).shape)
    (2, 5, 8)
    """

    def __init__(self, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.dropout = Dropout(dropout, dtype=self.dtype_policy, name="dropout")

    def build(self, query_shape: Shape) -> None:
        self.dropout.build(query_shape)

    def call(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        attention_mask: Tensor | None = None,
        *,
        key_mask: Tensor | None = None,
        attention_bias: Tensor | None = None,
        return_weights: bool = False,
        training: bool = False,
    ) -> Tensor | tuple[Tensor, Tensor]:
        if key_mask is not None:
            while len(key_mask.shape) < len(key.shape):
                key_mask = ops.expand_dims(key_mask, -2)
        mask = combine_masks(attention_mask, key_mask)
        scores = ops.cast(ops.matmul(query, ops.swapaxes(key, -1, -2)), "float32") * query.shape[-1] ** -0.5
        if attention_bias is not None:
            scores = scores + ops.cast(attention_bias, "float32")
        weights = ops.cast(masked_softmax(scores, mask), value.dtype)
        outputs = ops.matmul(self.dropout(weights, training=training), value)
        return (outputs, weights) if return_weights else outputs

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "dropout": self.dropout.rate}
