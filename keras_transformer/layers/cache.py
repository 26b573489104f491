"""The keys and values that a decoder keeps between steps, and how a step adds to them."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from keras import ops

from keras_transformer.layers.registry import Tensor


class KeyValue(NamedTuple):
    """Projected keys and values, each [batch, heads, length, width / heads]."""

    key: Tensor
    value: Tensor


# (cached [batch, heads, length, d], new [batch, heads, 1 or beam, d], position) -> cached, with `new` at `position`.
CacheWrite: TypeAlias = Callable[[Tensor, Tensor, Tensor], Tensor]


def append(cached: Tensor, new: Tensor, position: Tensor) -> Tensor:
    """Write to a cache that starts empty and grows by one position a step."""
    return ops.concatenate([cached, new], axis=2)
