"""`Dictionary.find` in a graph."""

import functools

import numpy as np
import tensorflow as tf

from keras_transformer.export.tensors.hashed_trie import ROOT, HashedTrie
from keras_transformer.export.tensors.vectors import column, compress, length, lookup
from keras_transformer.text.stage.dictionary import Dictionary


def find_entries(dictionary: Dictionary, points: tf.Tensor, may_cut: tf.Tensor) -> tf.Tensor:
    longest = _longest_entries(dictionary, points, may_cut)
    return longest * _from_left_to_right(lookup(dictionary.key_sizes, longest))


@functools.lru_cache(maxsize=4)
def _hashed(dictionary: Dictionary) -> HashedTrie:
    return HashedTrie(dictionary.trie)


def _longest_entries(dictionary: Dictionary, points: tf.Tensor, may_cut: tf.Tensor) -> tf.Tensor:
    """Walk the trie from every position at once, for as long as any walk goes on."""
    trie, positions, last = _hashed(dictionary), tf.range(length(points)), length(points) - 1
    weights, entries = np.append(trie.weights, 0), np.maximum(trie.by_slot(dictionary.trie.node_ids[1:]), 0)

    def step(depth: tf.Tensor, hashes: tf.Tensor, nodes: tf.Tensor, goes_on: tf.Tensor, found: tf.Tensor) -> tuple:
        point = tf.gather(points, tf.minimum(positions + depth, last)) + 1
        hashes += tf.cast(point, tf.int64) * tf.gather(weights, depth)
        slots = trie.slots(hashes)
        goes_on &= tf.equal(lookup(trie.points, slots), point) & tf.equal(lookup(trie.parents, slots), nodes)
        entry = lookup(entries, slots)
        is_whole = goes_on & (entry > 0) & tf.gather(may_cut, tf.minimum(positions + depth + 1, last))
        return depth + 1, hashes, slots, goes_on, tf.where(is_whole, entry, found)

    zeros = tf.zeros_like(points)
    start = tf.constant(0), tf.cast(zeros, tf.int64), zeros + ROOT, may_cut, zeros
    return tf.while_loop(lambda *state: tf.reduce_any(state[3]), step, start)[4]


def _from_left_to_right(sizes: tf.Tensor) -> tf.Tensor:
    """Return 1 for each match that does not start inside one that counts. Each turn doubles the matches passed."""
    count = length(sizes)
    positions = tf.range(count)
    # The chain of matches starts at the first position and ends at the last. Neither has a match.
    is_link = tf.cast((sizes > 0) | tf.equal(positions, count - 1), tf.int32)
    next_link = tf.gather(compress(positions, is_link), tf.cumsum(is_link, exclusive=True))

    def double(jumps: tf.Tensor, reached: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return tf.gather(jumps, jumps), tf.minimum(reached + tf.scatter_nd(column(jumps), reached, [count]), 1)

    start = tf.gather(next_link, positions + sizes), tf.cast(tf.equal(positions, 0), tf.int32)
    return tf.while_loop(lambda jumps, _: jumps[0] < count - 1, double, start, (tf.TensorShape([None]),) * 2)[1]
