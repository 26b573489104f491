"""The encoder: the left half of the paper's Figure 1 (section 3.1)."""

from keras_transformer.layers.block import Block, Stack
from keras_transformer.layers.registry import Shape, Tensor, serializable


@serializable
class EncoderBlock(Block):
    """Self-attention, then the feed-forward network, each inside a residual connection.

    Args:
        num_heads: the number of attention heads.
        inner_width: the inner width of the feed-forward network.
        dropout: the rate on each sublayer's output, as in the paper.
        attention_dropout: the rate on the attention weights.
        activation_dropout: the rate inside the feed-forward network.
        activation: the name of the feed-forward network's activation.
        norm_first: normalise before each sublayer, not after each sum.
        epsilon: added to the variance in layer normalisation.

    Call arguments:
        inputs: [batch, source, width].
        mask: [batch, source], False at padding. The default is the Keras mask of `inputs`.
        return_weights: also return the attention weights, [batch, heads, source, source].

    >>> tuple(EncoderBlock(num_heads=2, inner_width=32)(keras.ops.ones((2, 5, 8))).shape)
    (2, 5, 8)
    """

    def build(self, inputs_shape: Shape) -> None:
        self.self_attention = self._attention("self_attention", inputs_shape, inputs_shape)
        self.self_attention_residual = self._residual("self_attention_residual", inputs_shape)
        self.feed_forward = self._feed_forward(inputs_shape)
        self.feed_forward_residual = self._residual("feed_forward_residual", inputs_shape)

    def call(
        self, inputs: Tensor, mask: Tensor | None = None, training: bool = False, *, return_weights: bool = False
    ) -> Tensor | tuple[Tensor, Tensor]:
        query = self.self_attention_residual.before(inputs)
        update, weights = self.self_attention(query, query, memory_mask=mask, return_weights=True, training=training)
        x = self.self_attention_residual(inputs, update, training=training)
        update = self.feed_forward(self.feed_forward_residual.before(x), training=training)
        outputs = self.feed_forward_residual(x, update, training=training)
        return (outputs, weights) if return_weights else outputs


@serializable
class Encoder(Stack):
    """`num_layers` encoder blocks. The other arguments, and the call, are those of `EncoderBlock`.

    The weights that `return_weights` adds are [batch, layers, heads, source, source].

    >>> tuple(Encoder(num_layers=2, num_heads=2, inner_width=32)(keras.ops.ones((2, 5, 8))).shape)
    (2, 5, 8)
    """

    def build(self, inputs_shape: Shape) -> None:
        self._build_blocks(EncoderBlock, inputs_shape)

    def call(
        self, inputs: Tensor, mask: Tensor | None = None, training: bool = False, *, return_weights: bool = False
    ) -> Tensor | tuple[Tensor, Tensor]:
        return self._run_blocks(inputs, mask=mask, training=training, return_weights=return_weights)
