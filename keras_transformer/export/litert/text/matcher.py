"""Find every piece at every position of a text in one pass, with no loop."""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from keras_transformer.export.tensors.hashed_trie import ROOT, HashedTrie
from keras_transformer.export.tensors.vectors import lookup
from keras_transformer.text.pieces import Trie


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
        self._trie = HashedTrie(trie)
        self._unmatched = np.array([no_id] * (self.longest - 1) + [character_id], np.int32)
        has_parent = np.array([parent > 0 for parent, _ in trie.edges])
        ids_by_node = np.where(trie.node_ids[1:] >= 0, trie.node_ids[1:], np.where(has_parent, no_id, character_id))
        self._ids = self._trie.by_slot(ids_by_node)

    def __call__(self, points: tf.Tensor, indices: tf.Tensor) -> tf.Tensor:
        """int32[n] code points → int32[n, longest]: the id of each string that ends at a point, longest first.

        `indices` is `window_indices(n, longest)`.
        """
        # A code point of 0 would add nothing to a hash, so all are one more, and 0 stands before the text.
        preceding = tf.gather(tf.pad(points + 1, [[self.longest - 1, 0]]), indices)
        hashes = tf.cumsum(tf.cast(preceding, tf.int64) * self._trie.weights[::-1], axis=1, reverse=True)
        slots = self._trie.slots(hashes)

        parents = tf.pad(slots, [[0, 0], [0, 1]], constant_values=ROOT)[:, 1:]
        misfits = tf.not_equal(lookup(self._trie.points, slots), preceding)
        misfits |= tf.not_equal(lookup(self._trie.parents, slots), parents)
        misfits_so_far = tf.cumsum(tf.cast(misfits, tf.int32), axis=1, reverse=True)
        return tf.where(misfits_so_far > 0, self._unmatched, lookup(self._ids, slots))
