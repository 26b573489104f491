import numpy as np
import pytest

from keras_transformer.export.tensors.hashed_trie import HashedTrie
from keras_transformer.text.stage.dictionary import Dictionary


# The first weight is a multiple of 5. For one size in five so is the number of buckets, and only a fifth of them fill.
@pytest.mark.parametrize("size", [1, 2, *range(1170, 1200, 3)])
def test_a_run_of_code_points_gets_a_slot_for_each_whatever_its_size(size):
    points = np.arange(0x4E00, 0x4E00 + size)
    trie = HashedTrie(Dictionary(dict.fromkeys(map(chr, points), "a")).trie)
    assert trie.points[trie.slots((points + 1) * trie.weights[0]).numpy()].tolist() == (points + 1).tolist()
