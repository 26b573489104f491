"""The encoder: the left half of the paper's Figure 1 (section 3.1)."""

from keras_transformer.layers.attention_positions import AttentionPositions
from keras_transformer.layers.block import Block, apply_attention
from keras_transformer.layers.registry import Shape, Tensor, serializable
from keras_transformer.layers.stack import Stack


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
        norm: "layer" or "rms".
        gated: use a gated feed-forward network.
        use_bias: whether the projections in attention and in the feed-forward network have biases.
        head_width, num_key_value_heads: as in `MultiHeadAttention`.
        attention_layer: your own layer in place of `MultiHeadAttention`: a subclass of it, or any layer that is called
            as `layer(query, memory, attention_mask=mask)`, like Keras's.
        feed_forward_layer, norm_layer: your own layers in place of `FeedForward` and of the normalisation.
            Each of your layers is copied for each use, and its own arguments hold, not the block's.

    Call arguments:
        inputs: [batch, source, width].
        mask: [batch, source], False at padding. The default is the Keras mask of `inputs`.
        return_weights: also return the attention weights, [batch, heads, source, source].
        positions: what a stack with rotary or relative positions hands to its blocks.

    >>> tuple(EncoderBlock(num_heads=2, inner_width=32)(keras.ops.ones((2, 5, 8))).shape)
    (2, 5, 8)
    """

    def build(self, inputs_shape: Shape) -> None:
        self.self_attention = self._attention("self_attention", inputs_shape, inputs_shape)
        self.self_attention_residual = self._residual("self_attention_residual", inputs_shape)
        self.feed_forward = self._feed_forward(inputs_shape)
        self.feed_forward_residual = self._residual("feed_forward_residual", inputs_shape)

    def call(
        self,
        inputs: Tensor,
        mask: Tensor | None = None,
        training: bool = False,
        *,
        return_weights: bool = False,
        positions: AttentionPositions | None = None,
    ) -> Tensor | tuple[Tensor, Tensor]:
        query = self.self_attention_residual.before(inputs)
        update, weights = apply_attention(
            self.self_attention,
            query,
            query,
            mask,
            positions=positions,
            return_weights=return_weights,
            training=training,
        )
        outputs = self._add_feed_forward(self.self_attention_residual(inputs, update, training=training), training)
        return (outputs, weights) if return_weights else outputs


@serializable
class Encoder(Stack):
    """`num_layers` encoder blocks. The other arguments, and the call, are those of `EncoderBlock`.

    The weights that `return_weights` adds are [batch, layers, heads, source, source].

    Args:
        positions: "rotary" or "relative" (T5's bias), which act inside self-attention. With None, add positions to
            the inputs.
        relative_buckets: the number of learned biases for each head.
        relative_max_distance: tokens that are at least this far apart share one bias.

    >>> tuple(Encoder(num_layers=2, num_heads=2, inner_width=32)(keras.ops.ones((2, 5, 8))).shape)
    (2, 5, 8)
    """

    def build(self, inputs_shape: Shape) -> None:
        self._build_blocks(EncoderBlock, inputs_shape, bidirectional=True)

    def call(
        self, inputs: Tensor, mask: Tensor | None = None, training: bool = False, *, return_weights: bool = False
    ) -> Tensor | tuple[Tensor, Tensor]:
        return self._run_blocks(inputs, mask=mask, training=training, return_weights=return_weights)
