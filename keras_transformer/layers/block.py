"""The options that the encoder's and the decoder's blocks and stacks have in common."""

import inspect
from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_transformer.layers.feed_forward import FeedForward
from keras_transformer.layers.layer_norm import EPSILON, LayerNorm
from keras_transformer.layers.multi_head_attention import MultiHeadAttention
from keras_transformer.layers.registry import Shape, Tensor
from keras_transformer.layers.residual import ResidualNorm


class Block(keras.layers.Layer):
    """Holds a block's options and makes its sublayers from them. `EncoderBlock` documents the options."""

    def __init__(
        self,
        num_heads: int,
        inner_width: int,
        *,
        dropout: float = 0.1,
        attention_dropout: float = 0.0,
        activation_dropout: float = 0.0,
        activation: str = "relu",
        norm_first: bool = False,
        epsilon: float = EPSILON,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.num_heads = num_heads
        self.inner_width = inner_width
        self.dropout = dropout
        self.attention_dropout = attention_dropout
        self.activation_dropout = activation_dropout
        self.activation = activation
        self.norm_first = norm_first
        self.epsilon = epsilon

    def _attention(self, name: str, inputs_shape: Shape, memory_shape: Shape) -> MultiHeadAttention:
        layer = MultiHeadAttention(self.num_heads, self.attention_dropout, dtype=self.dtype_policy, name=name)
        layer.build(inputs_shape, memory_shape)
        return layer

    def _feed_forward(self, shape: Shape) -> FeedForward:
        layer = FeedForward(
            self.inner_width, self.activation, self.activation_dropout, dtype=self.dtype_policy, name="feed_forward"
        )
        layer.build(shape)
        return layer

    def _residual(self, name: str, shape: Shape) -> ResidualNorm:
        layer = ResidualNorm(self.dropout, self.norm_first, self.epsilon, dtype=self.dtype_policy, name=name)
        layer.build(shape)
        return layer

    def _options(self) -> dict[str, Any]:
        names = ("num_heads", "inner_width", "dropout", "attention_dropout", "activation_dropout", "activation")
        return {name: getattr(self, name) for name in (*names, "norm_first", "epsilon")}

    def compute_output_shape(self, inputs_shape: Shape) -> Shape:
        return inputs_shape

    def compute_output_spec(self, *args: Any, return_weights: bool = False, **kwargs: Any) -> Any:
        outputs = super().compute_output_spec(*args, **kwargs)
        if not return_weights:
            return outputs
        given = inspect.signature(self.call).bind(*args, **kwargs).arguments
        batch, queries, _ = outputs.shape
        keys = [given[name].shape[1] for name in ("inputs", "memory") if name in given]
        return outputs, *(keras.KerasTensor((batch, *self._maps(), queries, size), outputs.dtype) for size in keys)

    def _maps(self) -> Shape:
        """The axes of the attention weights between the batch and the queries."""
        return (self.num_heads,)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), **self._options()}


class Stack(Block):
    """Blocks in a row. With `norm_first` nothing has normalised the last block's output, so the stack does."""

    def __init__(self, num_layers: int, num_heads: int, inner_width: int, **options: Any) -> None:
        super().__init__(num_heads, inner_width, **options)
        self.num_layers = num_layers

    def _build_blocks(self, block_class: type[Block], *shapes: Shape) -> None:
        self.blocks = [
            block_class(**self._options(), dtype=self.dtype_policy, name=f"block_{index}")
            for index in range(self.num_layers)
        ]
        for block in self.blocks:
            block.build(*shapes)
        if self.norm_first:
            self.norm = LayerNorm(self.epsilon, dtype=self.dtype_policy, name="norm")
            self.norm.build(shapes[0])

    def _maps(self) -> Shape:
        return self.num_layers, self.num_heads

    def _run_blocks(self, inputs: Tensor, *memory: Tensor, return_weights: bool, **options: Any) -> Any:
        found: list[Sequence[Tensor]] = []
        for block in self.blocks:
            inputs, *weights = block(inputs, *memory, return_weights=True, **options)
            found.append(weights)
        outputs = self._finish(inputs)
        return (outputs, *(ops.stack(kind, axis=1) for kind in zip(*found, strict=True))) if return_weights else outputs

    def _finish(self, outputs: Tensor) -> Tensor:
        return self.norm(outputs) if self.norm_first else outputs

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "num_layers": self.num_layers}
