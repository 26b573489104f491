import pytest

from keras_transformer.data.languages import check_direction
from keras_transformer.errors import DataError


@pytest.mark.parametrize("second", [None, ("en", "de"), ("EN-us", "de_AT"), ("eng", "deu"), ("eng_Latn", "ger")])
def test_the_same_or_an_unknown_direction_passes(second):
    assert check_direction("a", ("en", "de"), "b", second) is None
    assert check_direction("b", second, "a", ("en", "de")) is None


@pytest.mark.parametrize("second", [("de", "en"), ("DE-de", "en_GB"), ("deu", "eng")])
def test_the_reverse_direction_is_refused(second):
    with pytest.raises(DataError, match=r"a.csv goes from en to de, but b.csv from .*--columns en,de"):
        check_direction("a.csv", ("en", "de"), "b.csv", second)


def test_other_languages_give_a_warning():
    warning = check_direction("a.csv", ("en", "de"), "b.csv", ("en", "fr"))
    assert warning == "a.csv goes from en to de, but b.csv from en to fr. Check that this is meant."


def test_two_variants_of_one_language_are_not_their_own_reverse():
    assert check_direction("a", ("en-US", "en-GB"), "b", ("en", "en")) is None
