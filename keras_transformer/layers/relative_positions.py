"""Relative positions as a learned bias on the attention scores (Raffel et al. 2020, "T5", section 2.1)."""

from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from keras_transformer.layers.registry import Shape, Tensor, serializable

BUCKETS, MAX_DISTANCE = 32, 128


@serializable
class RelativePositionBias(keras.layers.Layer):
    """A learned number for each head and each bucket of distances from a query to a key.

    Args:
        num_heads: the number of attention heads.
        bidirectional: give half of the buckets to the keys that follow the query, as an encoder needs.
        buckets: half of a direction's buckets hold one distance each, and the others widen logarithmically.
        max_distance: all distances from this one on share the last bucket.

    Call arguments:
        query_positions, key_positions: int32 [queries] and [keys]. The result is [1, heads, queries, keys].

    >>> tuple(RelativePositionBias(num_heads=2)(ops.arange(3), ops.arange(5)).shape)
    (1, 2, 3, 5)
    """

    def __init__(
        self,
        num_heads: int,
        bidirectional: bool = True,
        buckets: int = BUCKETS,
        max_distance: int = MAX_DISTANCE,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.num_heads = num_heads
        self.bidirectional = bidirectional
        self.buckets = buckets
        self.max_distance = max_distance

    def build(self, query_positions_shape: Shape | None = None) -> None:
        self.table = self.add_weight((self.buckets, self.num_heads), "zeros", name="table", autocast=False)

    def call(self, query_positions: Tensor, key_positions: Tensor) -> Tensor:
        farthest = self.max_distance
        by_offset = ops.take(ops.transpose(self.table), self._bucket(np.arange(-farthest, farthest + 1)), axis=1)
        offsets = ops.expand_dims(key_positions, 0) - ops.expand_dims(query_positions, 1)  # [queries, keys]
        columns = ops.minimum(ops.maximum(offsets + farthest, 0), 2 * farthest)
        return ops.expand_dims(ops.take(by_offset, columns, axis=1), 0)

    def _bucket(self, offsets: NDArray) -> NDArray:
        """Return the bucket of each offset, which is a key's position minus its query's."""
        count = self.buckets // 2 if self.bidirectional else self.buckets
        distances = np.abs(offsets) if self.bidirectional else np.maximum(-offsets, 0)
        exact = count // 2
        share = np.log(np.maximum(distances, 1) / exact) / np.log(self.max_distance / exact)
        # The tiny term keeps a distance on a bucket's very edge from being rounded into the bucket before.
        widening = np.minimum(exact + np.floor(share * (count - exact) + 1e-9), count - 1)
        first = count * (offsets > 0) if self.bidirectional else 0
        return (first + np.where(distances < exact, distances, widening)).astype("int32")

    def get_config(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("num_heads", "bidirectional", "buckets", "max_distance")}
        return {**super().get_config(), **own}
