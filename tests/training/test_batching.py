import itertools
import random
from collections import Counter

import numpy as np
import pytest

from keras_transformer import token_batches
from keras_transformer.errors import DataError
from keras_transformer.training.batching import Batches
from keras_transformer.training.encoded import EncodedPairs


@pytest.fixture(scope="module")
def varied(pairs):
    """Pairs of one to five sentences, sorted by length as some corpora are."""
    generator = random.Random(0)
    groups = (generator.sample(pairs, generator.randint(1, 5)) for _ in range(3000))
    return sorted(
        (("".join(s for s, _ in group), " ".join(t for _, t in group)) for group in groups), key=lambda p: len(p[0])
    )


@pytest.fixture(scope="module")
def encoded(varied, tokenizers):
    return EncodedPairs.encode(varied, tokenizers, 256, lambda pair, reason: pytest.fail(reason))


def texts_of(batches, tokenizers):
    return [
        (tokenizers[0].decode(source), tokenizers[1].decode(label))
        for inputs, labels in batches
        for source, label in zip(inputs["source"], labels, strict=True)
        if label.any()
    ]


def first(batches, count, start=0):
    return list(itertools.islice(batches.iterate(start), count))


def test_the_target_is_the_labels_shifted_behind_the_start_id(tokenizers):
    source, target = tokenizers
    texts = [("我买猫。", "I buy one cat."), ("猫", "cat")]
    ((inputs, labels),) = token_batches(texts, tokenizers).as_numpy_iterator()
    rows = {
        tuple(tuple(np.trim_zeros(ids[row], "b")) for ids in (inputs["source"], inputs["target"], labels))
        for row in (0, 1)
    }
    assert rows == {((*source.encode(s), 3), (2, *target.encode(t)), (*target.encode(t), 3)) for s, t in texts}


def test_each_epoch_has_every_pair_once_in_a_new_order_within_the_budget(varied, tokenizers):
    dataset = token_batches(varied, tokenizers, 1000)
    epochs = [list(dataset.as_numpy_iterator()) for _ in range(2)]
    for batches in epochs:
        assert Counter(texts_of(batches, tokenizers)) == Counter(varied)
        assert max(ids.size for inputs, _ in batches for ids in inputs.values()) <= 1000
        assert sum(map(np.count_nonzero, (y for _, y in batches))) / sum(y.size for _, y in batches) > 0.9
        assert abs(np.corrcoef(range(len(batches)), [y.shape[1] for _, y in batches])[0, 1]) < 0.3
    assert texts_of(epochs[0], tokenizers) != texts_of(epochs[1], tokenizers)


@pytest.mark.parametrize("sampling", [None, 0.1])
def test_starting_at_a_step_gives_the_batches_that_would_have_followed(encoded, sampling):
    batches = Batches(encoded, 8000, seed=5, sampling=sampling)
    start = len(batches) - 2
    np.testing.assert_equal(first(batches, 5, start), first(batches, start + 5)[start:])


def test_sampling_changes_the_ids_and_not_the_text(encoded, tokenizers):
    plain, sampled = (first(Batches(encoded, 1000, sampling=alpha), 3) for alpha in (None, 0.1))
    assert texts_of(sampled, tokenizers) == texts_of(plain, tokenizers)
    assert np.count_nonzero(sampled[0][1]) > np.count_nonzero(plain[0][1])


@pytest.mark.parametrize("sampling", [None, 0.1])
def test_fixed_shapes_are_few_and_split_evenly(encoded, varied, tokenizers, sampling):
    batches = Batches(encoded, 1000, fixed_shapes=True, row_multiple=4, sampling=sampling)
    epoch = first(batches, len(batches))
    shapes = {(inputs["source"].shape, labels.shape) for inputs, labels in epoch}
    assert len(shapes) <= (17 if sampling is None else 34)
    assert all(source == target and source[0] % 4 == 0 for source, target in shapes)
    assert Counter(texts_of(epoch, tokenizers)) == Counter(varied)


def test_shards_deal_out_the_rows_of_the_same_batch(encoded, tokenizers):
    batches = Batches(encoded, 1000, row_multiple=3)
    parts = [next(batches.endless(7, [shard], 3).as_numpy_iterator()) for shard in range(3)]
    assert Counter(texts_of(parts, tokenizers)) == Counter(texts_of(first(batches, 1, 7), tokenizers))


def test_pairs_that_do_not_fit_are_reported(tokenizers):
    with pytest.warns(UserWarning) as caught:
        dataset = token_batches([("猫", "cat"), ("猫" * 50, "cats"), (" ", "cat")], tokenizers, max_length=10)
    assert texts_of(dataset.as_numpy_iterator(), tokenizers) == [("猫", "cat")]
    assert {str(warning.message) for warning in caught} >= {
        "Left out 1 of the pairs: over 10 tokens.",
        "Left out 1 of the pairs: nothing but blanks on one side.",
    }


def test_a_fault_in_the_corpus_comes_through_and_leaves_no_ids(pairs, tokenizers, tmp_path):
    def faulty():
        yield from pairs
        raise DataError("line 3001")

    with pytest.raises(DataError, match="line 3001"):
        EncodedPairs.encode(faulty(), tokenizers, 256, print, tmp_path / "ids")
    assert list(tmp_path.iterdir()) == []
