"""Positions that act inside self-attention, where the paper's are added to the embeddings."""

from dataclasses import dataclass

from keras import ops

from keras_transformer.layers.registry import Tensor


@dataclass(frozen=True)
class AttentionPositions:
    """What a stack works out once from the tokens' positions, for the self-attention of all its blocks."""

    bias: Tensor | None = None
    """Added to the attention scores: [1, heads, queries, keys]."""
    rotation: tuple[Tensor, Tensor] | None = None
    """The cosines and signed sines [new tokens or 1, head width] that turn the new queries and keys."""

    def rotate(self, heads: Tensor) -> Tensor:
        """Turn each pair of dimensions (i, i + head width / 2) of [batch, heads, new tokens, head width]."""
        if self.rotation is None:
            return heads
        cosines, signed_sines = (ops.cast(part, heads.dtype) for part in self.rotation)
        first_half, second_half = ops.split(heads, 2, axis=-1)
        return heads * cosines + ops.concatenate([second_half, first_half], axis=-1) * signed_sines


NO_POSITIONS = AttentionPositions()
