import pytest

from keras_transformer.errors import DataError
from keras_transformer.text.stage.glossary import glossary_of

TERMS = {"cat": "Mieze", "cat flap": "Katzentür", "Acme": "Acme", "猫": "kitty", "C++": "C++"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a cat flap for a cat", "A Katzentür FOR A Mieze"),
        ("a Cat scatters cats", "A CAT SCATTERS CATS"),
        ("ask Acme about C++ now", "ASK Acme ABOUT C++ NOW"),
        ("我的猫很小", "我的kitty很小"),
        ("cat", "Mieze"),
        ("see www.cat.com or `cat` now", "SEE www.cat.com OR `cat` NOW"),
    ],
)
def test_terms_match_with_their_case_as_whole_words_and_longest_first(staged, text, expected):
    assert staged(text, glossary=TERMS).text == expected


def test_a_term_may_hold_a_protected_number(staged):
    found = staged("这是波音737，要4827元。", protect="all,digits", glossary={"波音737": "Boeing 737"})
    assert found.text == "这是Boeing 737，要4827元。"


def test_a_term_appears_even_if_the_model_copies_no_marker(staged):
    assert staged("my old cat sleeps", lambda sentence: "meine alte schläft", glossary=TERMS).text.count("Mieze") == 1


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"cat": " "}, "needs text on both sides"),
        ({"cat": 5}, "needs text on both sides"),
        ({"a\nb": "c"}, "line break"),
        ({"a" * 201: "b"}, "more than 200 characters"),
        ({"cat": "Katze", "cat ": "Kater"}, "translates 'cat' as 'Katze' and 'Kater'"),
        ([("cat", "Katze")], "maps terms"),
    ],
)
def test_a_faulty_glossary_is_refused(terms, message):
    with pytest.raises(DataError, match=message):
        glossary_of(terms)
