"""Array operations on vectors of changing length, written so that they convert to TFLite builtins.

Several TFLite kernels mishandle empty tensors. The in-graph text code therefore carries a sentinel element
through every step and drops it in the last.
"""

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

_WORTH_A_CAST = 2048


def constant_table(table: ArrayLike) -> tf.Tensor:
    """Store a large table of whole numbers in the narrowest type that holds it."""
    values = np.asarray(table)
    types = (np.int32,) if values.size < _WORTH_A_CAST else (np.uint8, np.int16, np.int32)
    return tf.constant(next(values.astype(dtype) for dtype in types if np.array_equal(values.astype(dtype), values)))


def lookup(table: ArrayLike | tf.Tensor, indices: tf.Tensor) -> tf.Tensor:
    """Return `table[indices]` as int32."""
    return tf.cast(tf.gather(table if tf.is_tensor(table) else constant_table(table), indices), tf.int32)


def length(vector: tf.Tensor) -> tf.Tensor:
    """`tf.size` converts to a product, which needs scratch tensors that LiteRT plans anew for each input."""
    return tf.shape(vector)[0]


def column(values: tf.Tensor) -> tf.Tensor:
    """[n] → [n, 1] in one operator, where `values[:, None]` converts to two."""
    return tf.reshape(values, [-1, 1])


def compress(values: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """Return, as a vector, the values at which a mask of their shape is true, or not 0."""
    return tf.gather_nd(values, tf.where(mask))


def window_indices(count: tf.Tensor, width: int) -> tf.Tensor:
    """Return [count, width], whose row i counts up from i."""
    return column(tf.range(count)) + tf.range(width)


def windows(values: tf.Tensor, width: int, fill: int, *, before: int = 0) -> tf.Tensor:
    """[n] → [n, width], whose row i starts at `values[i - before]` and reads `fill` beyond either end."""
    padded = tf.pad(values, [[before, width - 1 - before]], constant_values=fill)
    return tf.gather(padded, window_indices(length(values), width))


def concatenated_ranges(starts: tf.Tensor, counts: tf.Tensor) -> tf.Tensor:
    """Return `range(start, start + count)` for each pair, joined. The counts must not all be 0."""
    ends = tf.cumsum(counts)
    total = ends[-1]
    ranges_ending_at = tf.scatter_nd(column(ends), tf.ones_like(ends), [total + 1])
    owners = tf.cumsum(ranges_ending_at)[:-1]
    return tf.range(total) + tf.gather(starts + counts - ends, owners)


def ranges_by_row(*parts: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
    """`concatenated_ranges` of the first row's range in each part (starts, counts), then of the next row's."""
    starts, counts = (tf.reshape(tf.concat([*map(column, each)], 1), [-1]) for each in zip(*parts, strict=True))
    return concatenated_ranges(starts, counts)


def positions_of(vector: tf.Tensor, value: int) -> tf.Tensor:
    """Return the indices at which a vector has this value. It must have it."""
    return compress(tf.range(length(vector)), tf.equal(tf.cast(vector, tf.int32), value))


def follow(links: tf.Tensor, first: tf.Tensor, last: tf.Tensor | int, count: tf.Tensor) -> tf.Tensor:
    """Return [count]: 1 at first, links[first], links[links[first]], … as far as `last`, and 0 elsewhere.

    No shape changes inside the loop, so TFLite prepares its body once.
    """

    def step(index: tf.Tensor, visited: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return tf.gather(links, index), keras.ops.slice_update(visited, index, tf.ones([1], tf.int32))

    start = tf.reshape(first, [1]), tf.cast(tf.equal(tf.range(count), last), tf.int32)
    return tf.while_loop(lambda index, _: tf.not_equal(tf.reshape(index, []), last), step, start)[1]
