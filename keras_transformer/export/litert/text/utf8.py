"""Strict UTF-8 in TFLite builtins."""

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from keras_transformer.export.tensors.vectors import column, lookup, windows

NEVER_VALID = 0xFF
"""A byte that is no part of any character."""

_BYTES = np.arange(256)
_SIZE_BY_LEAD = np.select([limit > _BYTES for limit in (0x80, 0xC2, 0xE0, 0xF0, 0xF5)], [1, 0, 2, 3, 4])
# After these lead bytes, any other second byte would be an overlong form, a surrogate or beyond U+10FFFF.
_SECOND_BYTES = {0xE0: (0xA0, 0xBF), 0xED: (0x80, 0x9F), 0xF0: (0x90, 0xBF), 0xF4: (0x80, 0x8F)}
_MISFIT = -(2**24)  # It makes any sum negative.

# The rows of these are indexed by a character's size in bytes, and the columns by the byte within it.
_PLACE_VALUES = np.array([[0, 0, 0, 0], [1, 0, 0, 0], [64, 1, 0, 0], [64**2, 64, 1, 0], [64**3, 64**2, 64, 1]])
_MARKERS = np.array([[0, 0, 0, 0], [0, 0, 0, 0], [0xC0, 0x80, 0, 0], [0xE0, 0x80, 0x80, 0], [0xF0, 0x80, 0x80, 0x80]])
_SMALLEST_POINTS = np.array([0, 0x80, 0x800, 0x10000], np.int32)


def _share_tables() -> tuple[NDArray, NDArray]:
    """Return `shares` and `rows`. The byte at a place in a character adds `shares[rows[lead, place] + byte]` to it."""
    leads = (_BYTES - _MARKERS[_SIZE_BY_LEAD, 0]) * _PLACE_VALUES[_SIZE_BY_LEAD, 0]
    shares = np.zeros((256, 4, 256), np.int32)
    shares[:, 0] = np.where(_SIZE_BY_LEAD > 0, leads, _MISFIT)
    for lead, size in enumerate(_SIZE_BY_LEAD):
        for place in range(1, size):
            low, high = _SECOND_BYTES.get(lead, (0x80, 0xBF)) if place == 1 else (0x80, 0xBF)
            shares[lead, place] = _MISFIT
            shares[lead, place, low : high + 1] = (_BYTES[low : high + 1] - 0x80) * _PLACE_VALUES[size, place]
    distinct, rows = np.unique(shares.reshape(-1, 256), axis=0, return_inverse=True)
    return distinct.ravel(), rows.reshape(256, 4) * 256


_SHARES, _ROWS = _share_tables()


def starts_character(data: tf.Tensor) -> tf.Tensor:
    """Tell which bytes are no continuation bytes."""
    return tf.gather(_BYTES // 64 != 0b10, data)


def read_characters(data: tf.Tensor, following: tf.Tensor | None = None) -> tuple[tf.Tensor, tf.Tensor]:
    """Return the size and the code point of the character that starts with each byte of int32[n], n > 0.

    `following` [n, 4] is each byte and the next three, if those are not its neighbours in `data`.
    Where no well-formed character starts, the size is 0 and the code point is negative.
    """
    following = windows(data, 4, NEVER_VALID) if following is None else following
    points = tf.reduce_sum(tf.gather(_SHARES, lookup(_ROWS, data) + following), axis=1)
    return tf.where(points >= 0, lookup(_SIZE_BY_LEAD, data), 0), points


def write_characters(points: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return the size [n] and the bytes [n, 4] of each code point. Bytes beyond the size mean nothing."""
    sizes = tf.reduce_sum(tf.cast(column(points) >= _SMALLEST_POINTS, tf.int32), axis=1)
    digits = column(points) // lookup(np.maximum(_PLACE_VALUES, 1), sizes)
    return sizes, digits % lookup(np.where(_MARKERS == 0, 128, 64), sizes) + lookup(_MARKERS, sizes)
