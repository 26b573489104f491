"""Find every piece at every position of a text in one pass, with no loop."""

import itertools

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from keras_transformer.export.graph_arrays import lookup, windows
from keras_transformer.text.pieces import Trie

_BEYOND_UNICODE = 0x110000
_ROOT = -1
_KEYS_PER_BUCKET = 3
_LOAD = 0.9
_DIVISORS_TRIED_AT_ONCE = 64


class GraphMatcher:
    """The trie of pieces, with each node stored at a perfect hash of its prefix.

    A prefix's hash is a weighted sum of its code points, so one cumulative sum proposes a node for every start and
    length. The result is still exact: a proposal counts only if its code point is the text's and its parent is the
    accepted proposal before it.
    """

    def __init__(self, pieces: Trie) -> None:
        self._longest = pieces.longest
        self._weights, hashes = _hash_prefixes(pieces)
        self._slot_count = int(len(hashes) / _LOAD) + 1
        self._divisors, slots = _place(hashes, self._slot_count)

        parents, points = np.array(list(pieces.edges)).T
        self._parents, self._points, self._ids = np.full((3, self._slot_count), -1)
        self._parents[slots] = np.append(_ROOT, slots)[parents]
        self._points[slots] = points
        self._ids[slots] = pieces.node_ids[1:]

    def __call__(self, points: tf.Tensor) -> tf.Tensor:
        """int32[n] code points → int32[n, longest]: the id of the piece at [start, length - 1], or -1."""
        following = windows(points, self._longest, _BEYOND_UNICODE)
        hashes = tf.cumsum(tf.cast(following + 1, tf.int64) * self._weights.astype(np.int64), axis=1)
        divisors = tf.cast(lookup(self._divisors, tf.cast(hashes % len(self._divisors), tf.int32)), tf.int64)
        slots = tf.cast(hashes % divisors, tf.int32) % self._slot_count

        previous = tf.pad(slots[:, :-1], [[0, 0], [1, 0]], constant_values=_ROOT)
        fits = tf.equal(lookup(self._points, slots), following) & tf.equal(lookup(self._parents, slots), previous)
        misfits_so_far = tf.cumsum(tf.cast(~fits, tf.int32), axis=1)
        return tf.where(tf.equal(misfits_so_far, 0), lookup(self._ids, slots), -1)


def _hash_prefixes(pieces: Trie) -> tuple[NDArray, NDArray]:
    """Return a weight for each depth that gives all nodes different hashes, and the hashes of all but the root."""
    generator = np.random.default_rng(0)
    while True:
        weights = generator.integers(1, 2**31, pieces.longest).tolist()
        hashes, depths = [0], [0]
        for parent, point in pieces.edges:
            hashes.append(hashes[parent] + (point + 1) * weights[depths[parent]])
            depths.append(depths[parent] + 1)
        if len(set(hashes)) == len(hashes):
            return np.array(weights, np.int32), np.array(hashes[1:], np.int64)


def _place(hashes: NDArray, slot_count: int) -> tuple[NDArray, NDArray]:
    """Return a divisor for each bucket such that the slots `hash % divisor % slot_count` all differ, and the slots."""
    divisors = np.ones(len(hashes) // _KEYS_PER_BUCKET + 1, np.int64)
    buckets: dict[int, list[int]] = {}
    for key, bucket in enumerate((hashes % len(divisors)).tolist()):
        buckets.setdefault(bucket, []).append(key)

    slots = np.zeros(len(hashes), np.int64)
    taken = np.zeros(slot_count, bool)
    # The fullest buckets are the hardest to place, so they go first.
    for bucket, keys in sorted(buckets.items(), key=lambda item: -len(item[1])):
        for first in itertools.count(slot_count, _DIVISORS_TRIED_AT_ONCE):
            trials = hashes[keys] % np.arange(first, first + _DIVISORS_TRIED_AT_ONCE)[:, None] % slot_count
            free = ~taken[trials].any(axis=1) & np.diff(np.sort(trials)).all(axis=1)
            if free.any():
                divisors[bucket], slots[keys] = first + free.argmax(), trials[free.argmax()]
                taken[slots[keys]] = True
                break
    return divisors, slots
