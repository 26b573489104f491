"""The options that the encoder's and the decoder's blocks and stacks have in common, and the sublayers they make."""

import inspect
from typing import Any

import keras

from keras_transformer.errors import ModelError
from keras_transformer.layers.attention_positions import AttentionPositions
from keras_transformer.layers.feed_forward import FeedForward
from keras_transformer.layers.layer_norm import EPSILON
from keras_transformer.layers.masks import sequence_mask
from keras_transformer.layers.multi_head_attention import MultiHeadAttention
from keras_transformer.layers.registry import Shape, Tensor
from keras_transformer.layers.residual import Norm, ResidualNorm
from keras_transformer.layers.template import LayerTemplate

# The arguments that take a user's layer, and all the others.
OWN_LAYERS = ("attention_layer", "feed_forward_layer", "norm_layer")
BLOCK_OPTIONS = (
    *("num_heads", "inner_width", "dropout", "attention_dropout", "activation_dropout", "activation", "norm_first"),
    *("epsilon", "norm", "gated", "use_bias", "head_width", "num_key_value_heads"),
)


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
        norm: Norm = "layer",
        gated: bool = False,
        use_bias: bool = True,
        head_width: int | None = None,
        num_key_value_heads: int | None = None,
        attention_layer: Any = None,
        feed_forward_layer: Any = None,
        norm_layer: Any = None,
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
        self.norm_kind = norm  # A stack's `norm` is its last layer.
        self.gated = gated
        self.use_bias = use_bias
        self.head_width = head_width
        self.num_key_value_heads = num_key_value_heads
        self.attention_layer = LayerTemplate.of("attention_layer", attention_layer)
        self.feed_forward_layer = LayerTemplate.of("feed_forward_layer", feed_forward_layer)
        self.norm_layer = LayerTemplate.of("norm_layer", norm_layer)

    def _attention(self, name: str, inputs_shape: Shape, memory_shape: Shape) -> keras.layers.Layer:
        if self.attention_layer is not None:
            return self.attention_layer.make(name, self.dtype_policy, inputs_shape, memory_shape)
        layer = MultiHeadAttention(
            self.num_heads,
            self.attention_dropout,
            head_width=self.head_width,
            num_key_value_heads=self.num_key_value_heads,
            use_bias=self.use_bias,
            dtype=self.dtype_policy,
            name=name,
        )
        layer.build(inputs_shape, memory_shape)
        return layer

    def _feed_forward(self, shape: Shape) -> keras.layers.Layer:
        if self.feed_forward_layer is not None:
            return self.feed_forward_layer.make("feed_forward", self.dtype_policy, shape)
        layer = FeedForward(
            self.inner_width,
            self.activation,
            self.activation_dropout,
            gated=self.gated,
            use_bias=self.use_bias,
            dtype=self.dtype_policy,
            name="feed_forward",
        )
        layer.build(shape)
        return layer

    def _residual(self, name: str, shape: Shape) -> ResidualNorm:
        layer = ResidualNorm(
            self.dropout,
            self.norm_first,
            self.epsilon,
            norm=self.norm_kind,
            norm_layer=self.norm_layer,
            dtype=self.dtype_policy,
            name=name,
        )
        layer.build(shape)
        return layer

    def _add_feed_forward(self, x: Tensor, training: bool) -> Tensor:
        """The last sublayer of either kind of block."""
        update = self.feed_forward(self.feed_forward_residual.before(x), training=training)
        return self.feed_forward_residual(x, update, training=training)

    def _options(self) -> dict[str, Any]:
        return {name: getattr(self, "norm_kind" if name == "norm" else name) for name in (*BLOCK_OPTIONS, *OWN_LAYERS)}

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
        options = self._options()
        own_layers = {name: options[name] and options[name].serialize() for name in OWN_LAYERS}
        return {**super().get_config(), **options, **own_layers}


def apply_attention(
    layer: keras.layers.Layer,
    query: Tensor,
    memory: Tensor,
    memory_mask: Tensor | None,
    *,
    causal: bool = False,
    positions: AttentionPositions | None = None,
    return_weights: bool,
    training: bool,
) -> tuple[Tensor, Tensor | None]:
    """Return the outputs and the weights, if asked for, of a block's attention: ours, or one called like Keras's."""
    if isinstance(layer, MultiHeadAttention):
        # What is not needed is not passed, so that a subclass's `call` need not take it.
        extras = {"causal": causal, "positions": positions, "return_weights": return_weights}
        wanted = {name: value for name, value in extras.items() if value}
        result = layer(query, memory, memory_mask=memory_mask, training=training, **wanted)
        return result if return_weights else (result, None)
    if return_weights:
        raise ModelError(
            f"{type(layer).__name__} is no subclass of our MultiHeadAttention, so its weights are unknown."
        )
    return layer(query, memory, attention_mask=sequence_mask(query, memory_mask, causal), training=training), None
