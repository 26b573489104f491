"""The keys and values that self-attention keeps between decoding steps."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeAlias

from keras import ops

from keras_transformer.layers.registry import Tensor


class KeyValue(NamedTuple):
    """Projected keys and values, each [batch, key-value heads, slots, head width]."""

    key: Tensor
    value: Tensor


# (cached [batch, heads, slots, d], new [batch, heads, 1 or beam, d], position) -> cached, with `new` at `position`.
CacheWrite: TypeAlias = Callable[[Tensor, Tensor, Tensor], Tensor]


def append(cached: Tensor, new: Tensor, position: Tensor) -> Tensor:
    """Write to a cache that starts empty and grows by one position a step."""
    return ops.concatenate([cached, new], axis=2)


@dataclass(frozen=True)
class AttentionCache:
    """One layer's cache at one step. Each hypothesis has a row, and slot i holds the token at position i.

    Attention knows a cache only by these methods, so a subclass may lay its slots out in any way.
    """

    stored: KeyValue
    position: int | Tensor
    """That of the tokens which this step adds."""

    @property
    def is_shared(self) -> bool:
        """Whether a row holds all hypotheses of a sentence. A step then adds one token for each to the row."""
        return False

    def add(self, new: KeyValue) -> Self:
        """Return the cache with this step's keys and values in it."""
        stored = KeyValue(self._write(self.stored.key, new.key), self._write(self.stored.value, new.value))
        return dataclasses.replace(self, stored=stored)

    def read(self) -> KeyValue:
        """Return the keys and values to attend to."""
        return self.stored

    def mask(self) -> Tensor | None:
        """Return which slots the new tokens may attend to after `add`, [batch or 1, new tokens or 1, slots]."""
        return None

    def key_positions(self) -> Tensor:
        """Return the position [slots] of the token in each slot that this step attends to. Call it before `add`."""
        return ops.arange(self.position + 1, dtype="int32")

    def _write(self, cached: Tensor, new: Tensor) -> Tensor:
        return append(cached, new, self.position)


@dataclass(frozen=True)
class CallbackCache(AttentionCache):
    """The `write` and `visible` arguments of the `step` methods, as a cache."""

    write: CacheWrite
    visible: Tensor | None

    @property
    def is_shared(self) -> bool:
        return self.visible is not None

    def mask(self) -> Tensor:
        if self.visible is not None:
            return self.visible
        return ops.reshape(_slots(self.stored.key) <= self.position, (1, 1, -1))

    def key_positions(self) -> Tensor:
        if self.visible is not None:
            _, beam, slots = ops.shape(self.visible)
            return ops.arange(slots, dtype="int32") // beam
        # Only `write` knows whether the cache grows.
        batch, heads, _, width = ops.shape(self.stored.key)
        return _slots(self._write(self.stored.key, ops.zeros((batch, heads, 1, width), self.stored.key.dtype)))

    def _write(self, cached: Tensor, new: Tensor) -> Tensor:
        return self.write(cached, new, self.position)


def _slots(keys: Tensor) -> Tensor:
    return ops.arange(ops.shape(keys)[2], dtype="int32")
