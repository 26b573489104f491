"""Multi-head attention (paper, section 3.2.2)."""

from typing import Any

import keras
from keras import ops

from keras_transformer.layers.attention import ScaledDotProductAttention
from keras_transformer.layers.cache import CacheWrite, KeyValue, append
from keras_transformer.layers.masks import causal_mask, combine_masks
from keras_transformer.layers.registry import Shape, Tensor, serializable


@serializable
class MultiHeadAttention(keras.layers.Layer):
    """Concat(head₁, …, headₕ)·Wᴼ, where headᵢ = Attention(query·Wᵢᑫ, memory·Wᵢᴷ, memory·Wᵢⱽ).

    Args:
        num_heads: the number of heads. It must divide the query's width.
        dropout: the rate of dropout on the attention weights.

    Call arguments:
        query: [batch, target, width].
        memory: [batch, source, any width]; the query itself for self-attention. Its Keras mask hides padding.
        attention_mask: [batch or 1, target or 1, source]; True where attention is allowed.
        causal: hide later positions.
        return_weights: also return the weights, [batch, heads, target, source].

    To decode token by token, use `empty_cache` and `step` for self-attention, and `project` once and then
    `attend` for cross-attention.

    >>> x = ops.ones((2, 5, 8))
    >>> tuple(MultiHeadAttention(num_heads=2)(x, x, causal=True).shape)
    (2, 5, 8)
    """

    def __init__(self, num_heads: int, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.num_heads = num_heads
        self.attention = ScaledDotProductAttention(dropout, dtype=self.dtype_policy, name="attention")

    def build(self, query_shape: Shape, memory_shape: Shape) -> None:
        width = query_shape[-1]
        if width is None or width % self.num_heads:
            raise ValueError(f"num_heads ({self.num_heads}) must divide the width of the query ({width}).")
        self.width = width
        self.head_width = width // self.num_heads
        # Xavier's with gain 1/√2: softer first attention lets a post-norm stack take a high learning rate.
        self.query_dense = self._dense("query", width, variance=0.5)
        self.key_dense = self._dense("key", memory_shape[-1], variance=0.5)
        self.value_dense = self._dense("value", memory_shape[-1], variance=0.5)
        self.output_dense = self._dense("output", width, variance=1.0)
        self.attention.build((None, self.num_heads, None, self.head_width))

    def call(
        self,
        query: Tensor,
        memory: Tensor,
        attention_mask: Tensor | None = None,
        *,
        memory_mask: Tensor | None = None,
        causal: bool = False,
        return_weights: bool = False,
        training: bool = False,
    ) -> Tensor | tuple[Tensor, Tensor]:
        mask = combine_masks(
            attention_mask,
            None if memory_mask is None else ops.expand_dims(memory_mask, 1),
            ops.expand_dims(causal_mask(ops.shape(query)[1]), 0) if causal else None,
        )
        outputs, weights = self._attend(query, self.project(memory), mask, training)
        return (outputs, weights) if return_weights else outputs

    def project(self, memory: Tensor) -> KeyValue:
        """Return the keys and values of memory [batch, source, any width]."""
        return KeyValue(self._heads(self.key_dense, memory), self._heads(self.value_dense, memory))

    def attend(self, query: Tensor, memory: KeyValue, attention_mask: Tensor | None = None) -> Tensor:
        """Attend from query [batch, target, width] to memory that `project` has prepared."""
        return self._attend(query, memory, attention_mask, training=False)[0]

    def empty_cache(self, batch: int | Tensor, capacity: int | Tensor = 0) -> KeyValue:
        """Return the cache for the first `step`. Only a `write` that works in place needs a capacity."""
        zeros = ops.zeros((batch, self.num_heads, capacity, self.head_width), self.compute_dtype)
        return KeyValue(zeros, zeros)

    def step(
        self,
        inputs: Tensor,
        cache: KeyValue,
        position: int | Tensor,
        write: CacheWrite = append,
        *,
        visible: Tensor | None = None,
    ) -> tuple[Tensor, KeyValue]:
        """Causal self-attention for the one token [batch, 1, width] at `position`. Returns the new cache too.

        With `visible` [batch, beam, places in the new cache], inputs is [batch, beam, width]: rival tokens for that
        position. All are added to the cache, and each attends to the places where `visible` is True.
        """
        new = self.project(inputs)
        cache = KeyValue(write(cache.key, new.key, position), write(cache.value, new.value, position))
        if visible is None:
            visible = ops.reshape(ops.arange(ops.shape(cache.key)[2], dtype="int32") <= position, (1, 1, -1))
        return self.attend(inputs, cache, visible), cache

    def _attend(self, query: Tensor, memory: KeyValue, mask: Tensor | None, training: bool) -> tuple[Tensor, Tensor]:
        heads, weights = self.attention(
            self._heads(self.query_dense, query),
            memory.key,
            memory.value,
            attention_mask=None if mask is None else ops.expand_dims(mask, 1),
            return_weights=True,
            training=training,
        )
        rows = ops.reshape(ops.transpose(heads, (0, 2, 1, 3)), (-1, self.width))  # [batch·target, width]
        return ops.reshape(self.output_dense(rows), ops.shape(query)), weights

    def _heads(self, dense: keras.layers.Dense, inputs: Tensor) -> Tensor:
        """Project [batch, length, any width] to [batch, heads, length, head width]."""
        batch, length, width = ops.shape(inputs)
        # On a matrix, Dense is one fused kernel.
        rows = dense(ops.reshape(inputs, (-1, width)))
        return ops.transpose(ops.reshape(rows, (batch, length, self.num_heads, self.head_width)), (0, 2, 1, 3))

    def _dense(self, name: str, input_width: int | None, variance: float) -> keras.layers.Dense:
        initializer = keras.initializers.VarianceScaling(variance, "fan_avg", "uniform")
        dense = keras.layers.Dense(self.width, kernel_initializer=initializer, dtype=self.dtype_policy, name=name)
        dense.build((None, input_width))
        return dense

    def compute_output_spec(
        self, query: Tensor, memory: Tensor, attention_mask: Tensor | None = None, **options: Any
    ) -> keras.KerasTensor | tuple[keras.KerasTensor, keras.KerasTensor]:
        outputs = keras.KerasTensor(query.shape, self.compute_dtype)
        weights_shape = (query.shape[0], self.num_heads, query.shape[1], memory.shape[1])
        return (
            (outputs, keras.KerasTensor(weights_shape, self.compute_dtype))
            if options.get("return_weights")
            else outputs
        )

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "num_heads": self.num_heads, "dropout": self.attention.dropout.rate}
