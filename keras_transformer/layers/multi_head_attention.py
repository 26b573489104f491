"""Multi-head attention (paper, section 3.2.2)."""

from typing import Any

import keras
import numpy as np
from keras import ops

from keras_transformer.layers.attention import ScaledDotProductAttention
from keras_transformer.layers.attention_positions import NO_POSITIONS, AttentionPositions
from keras_transformer.layers.cache import AttentionCache, CacheWrite, CallbackCache, KeyValue, append
from keras_transformer.layers.masks import combine_masks, sequence_mask
from keras_transformer.layers.registry import Shape, Tensor, serializable


@serializable
class MultiHeadAttention(keras.layers.Layer):
    """Concat(head₁, …, headₕ)·Wᴼ, where headᵢ = Attention(query·Wᵢᑫ, memory·Wᵢᴷ, memory·Wᵢⱽ).

    Args:
        num_heads: the number of heads.
        dropout: the rate of dropout on the attention weights.
        head_width: the default is the query's width divided by `num_heads`.
        num_key_value_heads: fewer than `num_heads` gives grouped-query attention (Ainslie et al. 2023), in which
            each run of neighbouring heads shares its keys and values.
        use_bias: whether the projections have biases.

    Call arguments:
        query: [batch, target, width].
        memory: [batch, source, any width]; the query itself for self-attention. Its Keras mask hides padding.
        attention_mask: [batch or 1, target or 1, source]; True where attention is allowed.
        causal: hide later positions.
        return_weights: also return the weights, [batch, heads, target, source].
        positions: what a stack with rotary or relative positions hands to its self-attention.

    To decode token by token, use `empty_cache` and `step` for self-attention, and `project` once and then
    `attend` for cross-attention.

    >>> x = ops.ones((2, 5, 8))
    >>> tuple(MultiHeadAttention(num_heads=2)(x, x, causal=True).shape)
    (2, 5, 8)
    """

    def __init__(
        self,
        num_heads: int,
        dropout: float = 0.0,
        *,
        head_width: int | None = None,
        num_key_value_heads: int | None = None,
        use_bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.num_heads = num_heads
        self.num_key_value_heads = num_key_value_heads or num_heads
        if num_heads % self.num_key_value_heads:
            raise ValueError(f"num_key_value_heads ({num_key_value_heads}) must divide num_heads ({num_heads}).")
        self.head_width = self._given_head_width = head_width
        self.use_bias = use_bias
        self._dropout_rate = dropout
        self.attention = ScaledDotProductAttention(dropout, dtype=self.dtype_policy, name="attention")

    def build(self, query_shape: Shape, memory_shape: Shape) -> None:
        width = query_shape[-1]
        if width is None or (self._given_head_width is None and width % self.num_heads):
            raise ValueError(f"num_heads ({self.num_heads}) must divide the width of the query ({width}).")
        self.width = width
        self.head_width = head_width = self._given_head_width or width // self.num_heads
        query_width, key_width = self.num_heads * head_width, self.num_key_value_heads * head_width
        # Xavier's with gain 1/√2: softer first attention lets a post-norm stack take a high learning rate.
        self.query_dense = self._dense("query", width, query_width, variance=0.5)
        self.key_dense = self._dense("key", memory_shape[-1], key_width, variance=0.5)
        self.value_dense = self._dense("value", memory_shape[-1], key_width, variance=0.5)
        self.output_dense = self._dense("output", query_width, width, variance=1.0)
        self.attention.build((None, self.num_heads, None, head_width))

    def call(
        self,
        query: Tensor,
        memory: Tensor,
        attention_mask: Tensor | None = None,
        *,
        memory_mask: Tensor | None = None,
        causal: bool = False,
        return_weights: bool = False,
        positions: AttentionPositions | None = None,
        training: bool = False,
    ) -> Tensor | tuple[Tensor, Tensor]:
        positions = positions or NO_POSITIONS
        mask = combine_masks(attention_mask, sequence_mask(query, memory_mask, causal))
        key, value = self.project(memory)
        outputs, weights = self._attend(query, KeyValue(positions.rotate(key), value), mask, positions, training)
        return (outputs, weights) if return_weights else outputs

    def project(self, memory: Tensor) -> KeyValue:
        """Return the keys and values of memory [batch, source, any width]."""
        return KeyValue(self._heads(self.key_dense, memory), self._heads(self.value_dense, memory))

    def attend(self, query: Tensor, memory: KeyValue, attention_mask: Tensor | None = None) -> Tensor:
        """Attend from query [batch, target, width] to memory that `project` has prepared."""
        return self._attend(query, memory, attention_mask, NO_POSITIONS, training=False)[0]

    def empty_cache(self, batch: int | Tensor, capacity: int | Tensor = 0) -> KeyValue:
        """Return the cache for the first `step`. Only a `write` that works in place needs a capacity."""
        zeros = ops.zeros((batch, self.num_key_value_heads, capacity, self.head_width), self.compute_dtype)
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

        With `visible` [batch, beam, slots of the new cache], a sentence's hypotheses share one row of the cache, and
        inputs is [batch, beam, width]. Each one's token is added, and attends to the slots where `visible` is True.
        """
        outputs, updated = self.decode(inputs, CallbackCache(cache, position, write, visible))
        return outputs, updated.stored

    def decode(
        self, inputs: Tensor, cache: AttentionCache, positions: AttentionPositions = NO_POSITIONS
    ) -> tuple[Tensor, AttentionCache]:
        """`step` for any kind of cache."""
        key, value = self.project(inputs)
        cache = cache.add(KeyValue(positions.rotate(key), value))
        return self._attend(inputs, cache.read(), cache.mask(), positions, training=False)[0], cache

    def _attend(
        self, query: Tensor, memory: KeyValue, mask: Tensor | None, positions: AttentionPositions, training: bool
    ) -> tuple[Tensor, Tensor]:
        bias = {} if positions.bias is None else {"attention_bias": positions.bias}
        heads, weights = self.attention(
            positions.rotate(self._heads(self.query_dense, query)),
            self._for_each_head(memory.key),
            self._for_each_head(memory.value),
            attention_mask=None if mask is None else ops.expand_dims(mask, 1),
            return_weights=True,
            training=training,
            **bias,
        )
        # [batch·target, heads·head width]
        rows = ops.reshape(ops.transpose(heads, (0, 2, 1, 3)), (-1, self.query_dense.units))
        return ops.reshape(self.output_dense(rows), ops.shape(query)), weights

    def _heads(self, dense: keras.layers.Dense, inputs: Tensor) -> Tensor:
        """Project [batch, length, any width] to [batch, heads, length, head width]."""
        batch, length, width = ops.shape(inputs)
        rows = dense(ops.reshape(inputs, (-1, width)))  # On a matrix, Dense is one fused kernel.
        heads = ops.reshape(rows, (batch, length, dense.units // self.head_width, self.head_width))
        return ops.transpose(heads, (0, 2, 1, 3))

    def _for_each_head(self, shared: Tensor) -> Tensor:
        """Repeat the keys or values of grouped-query attention for each head of their group."""
        group = self.num_heads // self.num_key_value_heads
        return shared if group == 1 else ops.take(shared, np.arange(self.num_heads, dtype="int32") // group, axis=1)

    def _dense(self, name: str, input_width: int | None, units: int, variance: float) -> keras.layers.Dense:
        initializer = keras.initializers.VarianceScaling(variance, "fan_avg", "uniform")
        dense = keras.layers.Dense(
            units, use_bias=self.use_bias, kernel_initializer=initializer, dtype=self.dtype_policy, name=name
        )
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
        return {
            **super().get_config(),
            "num_heads": self.num_heads,
            "dropout": self._dropout_rate,
            "head_width": self._given_head_width,
            "num_key_value_heads": self.num_key_value_heads,
            "use_bias": self.use_bias,
        }
