"""Padding and causal masks. A mask is boolean, and True where attention is allowed."""

from functools import reduce
from typing import Any

import keras
from keras import ops

from keras_transformer.layers.registry import Tensor, serializable


def causal_mask(length: int | Tensor) -> Tensor:
    """Return [length, length]: position i may look at positions 0 to i (paper, section 3.2.3)."""
    positions = ops.arange(length, dtype="int32")
    return ops.expand_dims(positions, 1) >= ops.expand_dims(positions, 0)


def combine_masks(*masks: Tensor | None) -> Tensor | None:
    """Return what all of the given masks allow, or None if none is given."""
    given = [ops.cast(mask, "bool") for mask in masks if mask is not None]
    return reduce(ops.logical_and, given) if given else None


def sequence_mask(query: Tensor, memory_mask: Tensor | None, causal: bool) -> Tensor | None:
    """Return the attention mask that hides the memory's padding [batch, source] and, if `causal`, later positions."""
    return combine_masks(
        None if memory_mask is None else ops.expand_dims(memory_mask, 1),
        ops.expand_dims(causal_mask(ops.shape(query)[1]), 0) if causal else None,
    )


@serializable
class PaddingMask(keras.layers.Layer):
    """Turn ids [batch, length] into an attention mask [batch, 1, length] that hides padding.

    >>> PaddingMask()(ops.array([[5, 7, 0]])).numpy().tolist()
    [[[True, True, False]]]
    """

    def __init__(self, pad_id: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.pad_id = pad_id

    def call(self, ids: Tensor) -> Tensor:
        return ops.expand_dims(ops.not_equal(ids, self.pad_id), 1)

    def compute_mask(self, inputs: Tensor, mask: Tensor | None = None) -> None:
        return None

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "pad_id": self.pad_id}


@serializable
class CausalMask(keras.layers.Layer):
    """Turn a sequence [batch, length, ...] into a mask [batch, length, length] that hides later positions.

    >>> CausalMask()(ops.array([[5, 7]])).numpy().tolist()
    [[[True, False], [True, True]]]
    """

    def call(self, sequence: Tensor) -> Tensor:
        batch, length = ops.shape(sequence)[:2]
        return ops.broadcast_to(causal_mask(length), (batch, length, length))

    def compute_mask(self, inputs: Tensor, mask: Tensor | None = None) -> None:
        return None

    def compute_output_spec(self, sequence: Tensor) -> keras.KerasTensor:
        batch, length = sequence.shape[:2]
        return keras.KerasTensor((batch, length, length), dtype="bool")
