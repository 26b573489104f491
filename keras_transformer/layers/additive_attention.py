"""Additive attention (Bahdanau et al. 2015, appendix A.1.2), which section 3.2.1 compares with the dot product."""

from typing import Any

import keras
from keras import ops

from keras_transformer.layers.attention import masked_softmax
from keras_transformer.layers.dropout import Dropout
from keras_transformer.layers.masks import combine_masks
from keras_transformer.layers.registry import Shape, Tensor, serializable


@serializable
class AdditiveAttention(keras.layers.Layer):
    """Σⱼ softmax(e)ⱼ·hⱼ, where eⱼ = vᵀ·tanh(W·s + U·hⱼ), for a query s and a memory h.

    Args:
        units: the width of the hidden layer that scores a pair.
        dropout: the rate of dropout on the attention weights.

    Call arguments:
        query: a recurrent decoder's previous state [batch, any width], or many, [batch, target, any width].
        memory: the encoder's states [batch, source, width], both keys and values. Its Keras mask hides padding.
        attention_mask: [batch or 1, target or 1, source]; True where attention is allowed.
        return_weights: also return the weights, [batch, source] or [batch, target, source].

    The result is the context, [batch, width] or [batch, target, width].

    >>> state, memory = ops.ones((2, 6)), ops.ones((2, 5, 8))
    >>> tuple(AdditiveAttention(units=4)(state, memory).shape)
    (2, 8)
    """

    def __init__(self, units: int, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.query_dense = keras.layers.Dense(units, use_bias=False, dtype=self.dtype_policy, name="query")
        self.key_dense = keras.layers.Dense(units, use_bias=False, dtype=self.dtype_policy, name="key")
        self.score_dense = keras.layers.Dense(1, use_bias=False, dtype=self.dtype_policy, name="score")
        self.dropout = Dropout(dropout, dtype=self.dtype_policy, name="dropout")

    def build(self, query_shape: Shape, memory_shape: Shape) -> None:
        if len(query_shape) not in (2, 3) or len(memory_shape) != 3:
            raise ValueError(
                "The query is [batch, width] or [batch, target, width], and the memory [batch, source, width]. "
                f"Their shapes here are {query_shape} and {memory_shape}."
            )
        self.query_dense.build((None, query_shape[-1]))
        self.key_dense.build((None, memory_shape[-1]))
        self.score_dense.build((None, self.key_dense.units))
        self.dropout.build((None, None, None))

    def call(
        self,
        query: Tensor,
        memory: Tensor,
        attention_mask: Tensor | None = None,
        *,
        memory_mask: Tensor | None = None,
        return_weights: bool = False,
        training: bool = False,
    ) -> Tensor | tuple[Tensor, Tensor]:
        one_state = len(query.shape) == 2
        queries = self.query_dense(ops.expand_dims(query, 1) if one_state else query)
        pairs = ops.expand_dims(queries, 2) + ops.expand_dims(self.key_dense(memory), 1)  # [batch, target, source, u]
        scores = ops.cast(ops.squeeze(self.score_dense(ops.tanh(pairs)), -1), "float32")
        mask = combine_masks(attention_mask, None if memory_mask is None else ops.expand_dims(memory_mask, 1))
        weights = ops.cast(masked_softmax(scores, mask), memory.dtype)
        context = ops.matmul(self.dropout(weights, training=training), memory)
        if one_state:
            context, weights = ops.squeeze(context, 1), ops.squeeze(weights, 1)
        return (context, weights) if return_weights else context

    def compute_output_spec(
        self, query: Tensor, memory: Tensor, attention_mask: Tensor | None = None, **options: Any
    ) -> keras.KerasTensor | tuple[keras.KerasTensor, keras.KerasTensor]:
        context, weights = (keras.KerasTensor((*query.shape[:-1], memory.shape[i]), self.compute_dtype) for i in (2, 1))
        return (context, weights) if options.get("return_weights") else context

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.key_dense.units, "dropout": self.dropout.rate}
