"""A trie whose nodes lie at a perfect hash of their strings, so that a graph finds one with no search."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from keras_transformer.text.pieces import Trie

ROOT = -1
_KEYS_PER_BUCKET = 3
_LOAD = 0.9
_DIVISORS_TRIED_AT_ONCE, _MOST_DIVISORS = 64, 65_536


class HashedTrie:
    """A string's hash is the sum of its code points, each plus 1 and times its depth's weight.

    Any hash leads to some slot. That is the string's node only if `points` and `parents` agree with the text.
    """

    def __init__(self, trie: Trie) -> None:
        self._slot_count = int(len(trie.edges) / _LOAD) + 1
        # A weight with a factor in common with the number of buckets crowds a few of them. Other weights then serve.
        placings = ((weights, _place(hashes, self._slot_count)) for weights, hashes in _hash_prefixes(trie))
        self.weights, (self._divisors, self._slots) = next((weights, found) for weights, found in placings if found)
        parents, points = np.array(list(trie.edges)).T
        self.parents = self.by_slot(np.append(ROOT, self._slots)[parents])
        self.points = self.by_slot(points + 1)

    def by_slot(self, values: NDArray) -> NDArray:
        """Return a table with the value of each node but the root in its slot, and -1 in the empty ones."""
        table = np.full(self._slot_count, -1)
        table[self._slots] = values
        return table

    def slots(self, hashes: tf.Tensor) -> tf.Tensor:
        divisors = tf.cast(tf.gather(self._divisors.astype(np.int32), hashes % len(self._divisors)), tf.int64)
        return tf.cast(hashes % divisors, tf.int32) % self._slot_count


def _hash_prefixes(pieces: Trie) -> Iterator[tuple[NDArray, NDArray]]:
    """Yield ever new weights by depth that give all nodes different hashes, and the hashes of all but the root."""
    generator = np.random.default_rng(0)
    while True:
        weights = generator.integers(1, 2**31, pieces.longest).tolist()
        hashes, depths = [0], [0]
        for parent, point in pieces.edges:
            hashes.append(hashes[parent] + (point + 1) * weights[depths[parent]])
            depths.append(depths[parent] + 1)
        if len(set(hashes)) == len(hashes):
            yield np.array(weights, np.int64), np.array(hashes[1:], np.int64)


def _place(hashes: NDArray, slot_count: int) -> tuple[NDArray, NDArray] | None:
    """Return a divisor for each bucket such that the slots `hash % divisor % slot_count` all differ, and the slots.

    Return None if a bucket is too full for any divisor that is tried.
    """
    divisors = np.ones(len(hashes) // _KEYS_PER_BUCKET + 1, np.int64)
    buckets: dict[int, list[int]] = {}
    for key, bucket in enumerate((hashes % len(divisors)).tolist()):
        buckets.setdefault(bucket, []).append(key)

    slots = np.zeros(len(hashes), np.int64)
    taken = np.zeros(slot_count, bool)
    # The fullest buckets are the hardest to place, so they go first.
    for bucket, keys in sorted(buckets.items(), key=lambda item: -len(item[1])):
        for first in range(slot_count, slot_count + _MOST_DIVISORS, _DIVISORS_TRIED_AT_ONCE):
            trials = hashes[keys] % np.arange(first, first + _DIVISORS_TRIED_AT_ONCE)[:, None] % slot_count
            free = ~taken[trials].any(axis=1) & np.diff(np.sort(trials)).all(axis=1)
            if free.any():
                divisors[bucket], slots[keys] = first + free.argmax(), trials[free.argmax()]
                taken[slots[keys]] = True
                break
        else:
            return None
    return divisors, slots
