from hypothesis import given
from hypothesis import strategies as st

from keras_transformer.runtime.batching import map_batches


@given(st.lists(st.integers(1, 9)), st.booleans())
def test_each_item_is_run_once_in_a_batch_that_fits_and_comes_back_in_its_place(lengths, equal_lengths):
    batches = []

    def work(batch):
        batches.append([lengths[index] for index in batch])
        return [-index for index in batch]

    found = map_batches(work, range(len(lengths)), lengths, lambda length: 7 // length, equal_lengths=equal_lengths)
    assert found == [-index for index in range(len(lengths))]
    assert [length for batch in batches for length in batch] == sorted(lengths, reverse=True)
    assert all(len(batch) == 1 or len(batch) * max(batch) <= 7 for batch in batches)
    assert not equal_lengths or all(len(set(batch)) == 1 for batch in batches)
