import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import sentencepiece
from hypothesis import given
from hypothesis import strategies as st

from keras_transformer.errors import DataError, SettingsError


@pytest.mark.parametrize("alpha", [0.0, 0.2])
def test_frequencies_follow_the_probabilities_of_all_segmentations(tokenizer, alpha):
    text, draws = "the cats 我们喜欢é", 20_000
    library = sentencepiece.SentencePieceProcessor(model_proto=tokenizer.model_proto)
    segmentations = library.NBestEncodeAsIds(text, 512)
    assert 4 < len(segmentations) < 512
    weights = {tuple(ids): math.exp(alpha * sum(map(library.GetScore, ids))) for ids in segmentations}

    counts = Counter(map(tuple, tokenizer.sample([text] * draws, alpha, seed=0)))

    assert set(counts) <= set(weights)
    for ids, weight in weights.items():
        expected = draws * weight / sum(weights.values())
        assert abs(counts[ids] - expected) < 5 * math.sqrt(expected) + 1


@given(st.lists(st.text() | st.text("the cats我们喜欢")), st.integers())
def test_every_sample_spells_its_own_text(tokenizer, texts, seed):
    samples = tokenizer.sample(texts, 0.1, seed)
    assert [tokenizer.decode(ids) for ids in samples] == [tokenizer.decode(tokenizer.encode(text)) for text in texts]


def test_a_large_alpha_gives_the_best_segmentation(tokenizer, corpus):
    assert tokenizer.sample(corpus[:300], 1e6, 0) == [tokenizer.encode(text) for text in corpus[:300]]


def test_the_seed_alone_decides_in_any_thread(tokenizer, corpus):
    expected = [tokenizer.sample(corpus, 0.2, seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda seed: tokenizer.sample(corpus, 0.2, seed), range(4))) == expected
    assert expected[0] != expected[1]


def test_bad_arguments_are_refused(tokenizer):
    with pytest.raises(DataError):
        tokenizer.sample("one text", 0.2, 0)
    with pytest.raises(SettingsError):
        tokenizer.sample(["text"], math.nan, 0)
