"""Strict UTF-8 in TFLite builtins."""

import numpy as np
import tensorflow as tf

from keras_transformer.export.graph_arrays import column, lookup, windows

NEVER_VALID = 0xFF
"""A byte that is no part of any character."""

_BYTES = np.arange(256)
_SIZE_BY_LEAD = np.select([limit > _BYTES for limit in (0x80, 0xC2, 0xE0, 0xF0, 0xF5)], [1, 0, 2, 3, 4])

# The rows of these are indexed by a character's size in bytes, and the columns by the byte within it.
_PLACE_VALUES = np.array([[0, 0, 0, 0], [1, 0, 0, 0], [64, 1, 0, 0], [64**2, 64, 1, 0], [64**3, 64**2, 64, 1]])
_MARKERS = np.array([[0, 0, 0, 0], [0, 0, 0, 0], [0xC0, 0x80, 0, 0], [0xE0, 0x80, 0x80, 0], [0xF0, 0x80, 0x80, 0x80]])
_SMALLEST_POINT = np.array([0, 0, 0x80, 0x800, 0x10000])
_LARGEST_POINT = 0x10FFFF
_SURROGATE_BLOCK, _BLOCK_SIZE = 0xD800 // 0x800, 0x800


def read_characters(data: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return the size and the code point of the character that starts at each byte of int32[n], n > 0.

    Where no well-formed character starts, both are 0.
    """
    sizes = lookup(_SIZE_BY_LEAD, data)
    following = windows(data, 4, NEVER_VALID)
    points = tf.reduce_sum((following - lookup(_MARKERS, sizes)) * lookup(_PLACE_VALUES, sizes), axis=1)
    misfits = lookup(_BYTES // 64 != 0b10, following) * lookup(_MARKERS == 0x80, sizes)
    well_formed = (
        tf.equal(tf.reduce_sum(misfits, axis=1), 0)
        & (points >= lookup(_SMALLEST_POINT, sizes))
        & (points <= _LARGEST_POINT)
        & tf.not_equal(points // _BLOCK_SIZE, _SURROGATE_BLOCK)
    )
    keep = tf.cast(well_formed, tf.int32)
    return sizes * keep, points * keep


def write_characters(points: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return the size [n] and the bytes [n, 4] of each code point. Bytes beyond the size mean nothing."""
    sizes = tf.reduce_sum(tf.cast(column(points) >= _SMALLEST_POINT[1:].astype(np.int32), tf.int32), axis=1)
    digits = column(points) // lookup(np.maximum(_PLACE_VALUES, 1), sizes)
    return sizes, digits % lookup(np.where(_MARKERS == 0, 128, 64), sizes) + lookup(_MARKERS, sizes)
