"""The decoder: the right half of the paper's Figure 1 (section 3.1)."""

from collections.abc import Sequence

from keras import ops

from keras_transformer.layers.block import Block, Stack
from keras_transformer.layers.cache import CacheWrite, KeyValue, append
from keras_transformer.layers.registry import Shape, Tensor, serializable


@serializable
class DecoderBlock(Block):
    """Causal self-attention, attention to the encoder's output, then the feed-forward network.

    The arguments are those of `EncoderBlock`.

    Call arguments:
        inputs: [batch, target, width].
        memory: the encoder's output, [batch, source, any width].
        inputs_mask, memory_mask: [batch, target] and [batch, source], False at padding. The defaults are
            the Keras masks.
        return_weights: also return the weights of self-attention, [batch, heads, target, target], and then those
            of cross-attention, [batch, heads, target, source].

    >>> x, memory = ops.ones((2, 3, 8)), ops.ones((2, 5, 8))
    >>> tuple(DecoderBlock(num_heads=2, inner_width=32)(x, memory).shape)
    (2, 3, 8)
    """

    def build(self, inputs_shape: Shape, memory_shape: Shape) -> None:
        self.self_attention = self._attention("self_attention", inputs_shape, inputs_shape)
        self.self_attention_residual = self._residual("self_attention_residual", inputs_shape)
        self.cross_attention = self._attention("cross_attention", inputs_shape, memory_shape)
        self.cross_attention_residual = self._residual("cross_attention_residual", inputs_shape)
        self.feed_forward = self._feed_forward(inputs_shape)
        self.feed_forward_residual = self._residual("feed_forward_residual", inputs_shape)

    def call(
        self,
        inputs: Tensor,
        memory: Tensor,
        inputs_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        training: bool = False,
        *,
        return_weights: bool = False,
    ) -> Tensor | tuple[Tensor, Tensor, Tensor]:
        options = {"return_weights": True, "training": training}
        query = self.self_attention_residual.before(inputs)
        update, self_weights = self.self_attention(query, query, memory_mask=inputs_mask, causal=True, **options)
        x = self.self_attention_residual(inputs, update, training=training)
        query = self.cross_attention_residual.before(x)
        update, cross_weights = self.cross_attention(query, memory, memory_mask=memory_mask, **options)
        x = self.cross_attention_residual(x, update, training=training)
        update = self.feed_forward(self.feed_forward_residual.before(x), training=training)
        outputs = self.feed_forward_residual(x, update, training=training)
        return (outputs, self_weights, cross_weights) if return_weights else outputs

    def step(
        self,
        inputs: Tensor,
        cache: KeyValue,
        position: int | Tensor,
        memory: KeyValue,
        memory_mask: Tensor,
        write: CacheWrite = append,
        *,
        visible: Tensor | None = None,
    ) -> tuple[Tensor, KeyValue]:
        """Run the one token at `position`, and return the new cache too.

        inputs is [batch·beam, 1, width], with a sentence's hypotheses side by side. memory comes from
        `cross_attention.project` and, like memory_mask [batch, source], has one row a sentence.
        With the `visible` of `MultiHeadAttention.step`, so have the cache and inputs, which is [batch, beam, width].
        """
        query = self.self_attention_residual.before(inputs)
        update, cache = self.self_attention.step(query, cache, position, write, visible=visible)
        x = self.self_attention_residual(inputs, update)
        query = self.cross_attention_residual.before(x)
        # A sentence's hypotheses query its memory as if they were positions, so the memory is never copied.
        if visible is None:
            query = ops.reshape(query, (ops.shape(memory.key)[0], -1, x.shape[-1]))
        update = self.cross_attention.attend(query, memory, ops.expand_dims(memory_mask, 1))
        x = self.cross_attention_residual(x, ops.reshape(update, ops.shape(x)))
        return self.feed_forward_residual(x, self.feed_forward(self.feed_forward_residual.before(x))), cache


@serializable
class Decoder(Stack):
    """`num_layers` decoder blocks. The other arguments, and the call, are those of `DecoderBlock`.

    The weights that `return_weights` adds are [batch, layers, heads, target, target or source].
    To decode token by token, call `project` and `empty_cache` once, then `step` at each position.

    >>> x, memory = ops.ones((2, 3, 8)), ops.ones((2, 5, 8))
    >>> tuple(Decoder(num_layers=2, num_heads=2, inner_width=32)(x, memory).shape)
    (2, 3, 8)
    """

    def build(self, inputs_shape: Shape, memory_shape: Shape) -> None:
        self._build_blocks(DecoderBlock, inputs_shape, memory_shape)

    def call(
        self,
        inputs: Tensor,
        memory: Tensor,
        inputs_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        training: bool = False,
        *,
        return_weights: bool = False,
    ) -> Tensor | tuple[Tensor, Tensor, Tensor]:
        masks = {"inputs_mask": inputs_mask, "memory_mask": memory_mask}
        return self._run_blocks(inputs, memory, **masks, training=training, return_weights=return_weights)

    def project(self, memory: Tensor) -> tuple[KeyValue, ...]:
        """Return each block's keys and values of the encoder's output."""
        return tuple(block.cross_attention.project(memory) for block in self.blocks)

    def empty_cache(self, batch: int | Tensor, capacity: int | Tensor = 0) -> tuple[KeyValue, ...]:
        """Return each block's cache for the first `step`."""
        return tuple(block.self_attention.empty_cache(batch, capacity) for block in self.blocks)

    def step(
        self,
        inputs: Tensor,
        cache: Sequence[KeyValue],
        position: int | Tensor,
        memory: Sequence[KeyValue],
        memory_mask: Tensor,
        write: CacheWrite = append,
        *,
        visible: Tensor | None = None,
    ) -> tuple[Tensor, tuple[KeyValue, ...]]:
        """Run `DecoderBlock.step` through the stack."""
        updated = []
        for block, block_cache, block_memory in zip(self.blocks, cache, memory, strict=True):
            inputs, block_cache = block.step(
                inputs, block_cache, position, block_memory, memory_mask, write, visible=visible
            )
            updated.append(block_cache)
        return self._finish(inputs), tuple(updated)
