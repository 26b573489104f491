"""The decoder: the right half of the paper's Figure 1 (section 3.1)."""

from collections.abc import Callable, Sequence
from typing import Any

from keras import ops

from keras_transformer.layers.attention_positions import NO_POSITIONS, AttentionPositions
from keras_transformer.layers.block import Block, apply_attention
from keras_transformer.layers.cache import AttentionCache, CacheWrite, CallbackCache, KeyValue, append
from keras_transformer.layers.registry import Shape, Tensor, serializable
from keras_transformer.layers.stack import Stack

# From the queries to an attention sublayer's outputs, and to what else its caller wants: the weights, or the cache.
_Attend = Callable[[Tensor], tuple[Tensor, Any]]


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
        positions: AttentionPositions | None = None,
    ) -> Tensor | tuple[Tensor, Tensor, Tensor]:
        options: dict[str, Any] = {"return_weights": return_weights, "training": training}

        def attend_to_target(query: Tensor) -> tuple[Tensor, Tensor]:
            layer = self.self_attention
            return apply_attention(layer, query, query, inputs_mask, causal=True, positions=positions, **options)

        def attend_to_source(query: Tensor) -> tuple[Tensor, Tensor]:
            return apply_attention(self.cross_attention, query, memory, memory_mask, **options)

        outputs, self_weights, cross_weights = self._sublayers(inputs, attend_to_target, attend_to_source, training)
        return (outputs, self_weights, cross_weights) if return_weights else outputs

    def decode(
        self,
        inputs: Tensor,
        cache: AttentionCache,
        memory: KeyValue,
        memory_mask: Tensor | None,
        positions: AttentionPositions = NO_POSITIONS,
    ) -> tuple[Tensor, AttentionCache]:
        """Run one new token of each hypothesis, and return the new cache too.

        inputs has the cache's rows: it is [batch·beam, 1, width], or [batch, beam, width] if the cache is shared.
        memory comes from `cross_attention.project` and, like memory_mask [batch, source], has one row a sentence.
        """

        def attend_to_target(query: Tensor) -> tuple[Tensor, AttentionCache]:
            return self.self_attention.decode(query, cache, positions)

        def attend_to_source(query: Tensor) -> tuple[Tensor, None]:
            # A sentence's hypotheses query its memory as if they were positions, so the memory is never copied.
            by_sentence = (
                query if cache.is_shared else ops.reshape(query, (ops.shape(memory.key)[0], -1, query.shape[-1]))
            )
            mask = None if memory_mask is None else ops.expand_dims(memory_mask, 1)
            return ops.reshape(self.cross_attention.attend(by_sentence, memory, mask), ops.shape(query)), None

        outputs, updated, _ = self._sublayers(inputs, attend_to_target, attend_to_source, training=False)
        return outputs, updated

    def _sublayers(
        self, x: Tensor, attend_to_target: _Attend, attend_to_source: _Attend, training: bool
    ) -> tuple[Tensor, Any, Any]:
        update, from_target = attend_to_target(self.self_attention_residual.before(x))
        x = self.self_attention_residual(x, update, training=training)
        update, from_source = attend_to_source(self.cross_attention_residual.before(x))
        x = self.cross_attention_residual(x, update, training=training)
        return self._add_feed_forward(x, training), from_target, from_source


@serializable
class Decoder(Stack):
    """`num_layers` decoder blocks. The arguments are those of `Encoder`, and the call is that of `DecoderBlock`.

    The weights that `return_weights` adds are [batch, layers, heads, target, target or source].
    To decode token by token, call `project` and `empty_cache` once, then `step` at each position.

    >>> x, memory = ops.ones((2, 3, 8)), ops.ones((2, 5, 8))
    >>> tuple(Decoder(num_layers=2, num_heads=2, inner_width=32)(x, memory).shape)
    (2, 3, 8)
    """

    def build(self, inputs_shape: Shape, memory_shape: Shape) -> None:
        self._build_blocks(DecoderBlock, inputs_shape, memory_shape, bidirectional=False)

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
        """Run the one token [batch·beam, 1, width] at `position` through the stack, and return the new cache too.

        A sentence's hypotheses are side by side. memory comes from `project` and, like memory_mask [batch, source],
        has one row a sentence. With `visible`, as in `MultiHeadAttention.step`, inputs is [batch, beam, width].
        """
        caches = [CallbackCache(stored, position, write, visible) for stored in cache]
        outputs, updated = self.decode(inputs, caches, memory, memory_mask)
        return outputs, tuple(each.stored for each in updated)

    def decode(
        self, inputs: Tensor, caches: Sequence[AttentionCache], memory: Sequence[KeyValue], memory_mask: Tensor | None
    ) -> tuple[Tensor, list[AttentionCache]]:
        """`step` for any kind of cache, with one for each block."""
        first = caches[0]
        positions = self._attention_positions(lambda: ops.zeros((1,), "int32") + first.position, first.key_positions)
        updated = []
        for block, cache, block_memory in zip(self.blocks, caches, memory, strict=True):
            inputs, cache = block.decode(inputs, cache, block_memory, memory_mask, positions or NO_POSITIONS)
            updated.append(cache)
        return self._finish(inputs), updated
