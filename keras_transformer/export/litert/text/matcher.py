"""Find every piece at every position of a text in one pass, with no loop."""

import itertools
from collections.abc import Mapping

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from keras_transformer.export.litert.text.arrays import lookup
from keras_transformer.text.pieces import Trie

_ROOT = -1
_KEYS_PER_BUCKET = 3
_LOAD = 0.9
_DIVISORS_TRIED_AT_ONCE = 64


class GraphMatcher:
    """The trie of strings read backwards, with each node stored at a perfect hash of its suffix.

    A suffix's hash is a weighted sum of its code points, so one cumulative sum proposes a node for every end and
    length. The result is still exact: a proposal counts only if its code point is the text's and its parent is the
    accepted proposal before it.

    Where no string matches, the id is `no_id`, but `character_id` for a single character.
    """

    def __init__(self, ids: Mapping[str, int], no_id: int, character_id: int) -> None:
        trie = Trie.of({text[::-1]: text_id for text, text_id in ids.items()})
        self.longest = trie.longest
        self._weights, hashes = _hash_prefixes(trie)
        self._slot_count = int(len(hashes) / _LOAD) + 1
        self._divisors, slots = _place(hashes, self._slot_count)
        self._unmatched = np.array([no_id] * (self.longest - 1) + [character_id], np.int32)

        parents, points = np.array(list(trie.edges)).T
        self._parents, self._points, self._ids = np.full((3, self._slot_count), -1)
        self._parents[slots] = np.append(_ROOT, slots)[parents]
        self._points[slots] = points + 1
        self._ids[slots] = np.where(trie.node_ids[1:] >= 0, trie.node_ids[1:], np.where(parents, no_id, character_id))

    def __call__(self, points: tf.Tensor, indices: tf.Tensor) -> tf.Tensor:
        """int32[n] code points → int32[n, longest]: the id of each string that ends at a point, longest first.

        `indices` is `window_indices(n, longest)`.
        """
        # A code point of 0 would add nothing to a hash, so all are one more, and 0 stands before the text.
        preceding = tf.gather(tf.pad(points + 1, [[self.longest - 1, 0]]), indices)
        hashes = tf.cumsum(tf.cast(preceding, tf.int64) * self._weights[::-1], axis=1, reverse=True)
        divisors = tf.cast(tf.gather(self._divisors.astype(np.int32), hashes % len(self._divisors)), tf.int64)
        slots = tf.cast(hashes % divisors, tf.int32) % self._slot_count

        parents = tf.pad(slots, [[0, 0], [0, 1]], constant_values=_ROOT)[:, 1:]
        misfits = tf.not_equal(lookup(self._points, slots), preceding)
        misfits |= tf.not_equal(lookup(self._parents, slots), parents)
        misfits_so_far = tf.cumsum(tf.cast(misfits, tf.int32), axis=1, reverse=True)
        return tf.where(misfits_so_far > 0, self._unmatched, lookup(self._ids, slots))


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
            return np.array(weights, np.int64), np.array(hashes[1:], np.int64)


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
