"""The attention of an imported model, whose start id is its padding id and whose text has a language tag."""

import numpy as np
import pytest

import keras_transformer as kt
from keras_transformer.errors import DataError


def test_the_tag_and_the_start_token_are_seen_like_any_other(marian):
    found = kt.attention_weights(marian.into("eng"), "老师看见狗？", "The cat.")
    assert (found.source[0], found.source[-1], found.target[-1]) == (">>eng<<", "</s>", "</s>")
    assert (found.decoder[..., 0] > 0).all()
    np.testing.assert_array_equal(kt.attention_weights(marian, ">>eng<<老师看见狗？", "The cat.").cross, found.cross)


def test_a_missing_language_is_asked_for(marian):
    with pytest.raises(DataError, match="cmn_Hant, eng"):
        kt.attention_weights(marian, "狗")
