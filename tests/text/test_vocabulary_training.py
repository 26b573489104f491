import tracemalloc

import numpy as np
import pytest

from keras_transformer.errors import DataError, SettingsError
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.text.vocabulary_training import reservoir_sample


@pytest.mark.parametrize("sentences", [["a"], ["a b", "我喜欢猫。", "c"], ["\0"], ["<unk> \u2585"], ["猫" * 50_000]])
def test_the_size_adapts_to_a_tiny_corpus(sentences):
    tokenizer = Tokenizer.train(iter(sentences))
    assert tokenizer.vocabulary_size < 300
    assert tokenizer.decode(tokenizer.encode("a 猫 z")) == "a 猫 z"


def test_characters_that_do_not_fit_become_bytes_and_frequent_ones_stay_whole():
    rare = [chr(0x4E00 + offset) for offset in range(2000)]
    tokenizer = Tokenizer.train([f"猫{character}" for character in rare], 300)
    assert tokenizer.vocabulary_size <= 300
    assert len(tokenizer.encode("猫")) <= 2
    assert tokenizer.decode(tokenizer.encode("".join(rare))) == "".join(rare)


@pytest.mark.parametrize("sentences", [[], ["", " ", "\ufeff"], "one text", None, [("a", "b")], [b"a"], ["\ud800"]])
def test_unusable_text_is_refused(sentences):
    with pytest.raises(DataError):
        Tokenizer.train(sentences)


@pytest.mark.parametrize("size", [0, 260, 8000.5, "8000", 10**10])
def test_an_impossible_size_is_refused(size):
    with pytest.raises(SettingsError, match="vocabulary size"):
        Tokenizer.train(["a"], size)


def test_the_sample_is_uniform_and_follows_the_seed():
    def sample(seed):
        return [int(line) for line in reservoir_sample(map(str, range(50_000)), 100_000, seed)]

    assert sample(0) == sample(0) != sample(1)
    tenths, _ = np.histogram(sample(0), 10, (0, 50_000))
    assert np.abs(tenths - tenths.mean()).max() < 4 * np.sqrt(tenths.mean())


def test_memory_does_not_grow_with_the_corpus():
    def peak(count):
        tracemalloc.start()
        reservoir_sample((f"sentence {number:09}" for number in range(count)), 100_000, 0)
        _, result = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return result

    assert peak(50_000) < 1.5 * peak(5_000)
