import unicodedata

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_transformer.errors import DataError, SettingsError
from keras_transformer.text.wordpiece import WordPieceTokenizer

SPECIAL = ["[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]"]
LETTERS = "abeAéσςß"
PIECES = [*SPECIAL, *LETTERS, *(f"##{letter}" for letter in LETTERS), *"中文,$。[]", "ab", "##ab", "##文", "mask"]


@pytest.fixture(scope="module")
def uncased():
    return WordPieceTokenizer(PIECES, lowercase=True, max_length=120)


def spelled(ids):
    return " ".join(PIECES[index] for index in ids)


def by_definition(text, lowercase):
    """BERT's rules, a character at a time."""
    spaced = ""
    for character in text:
        category = unicodedata.category(character)
        if character in "\t\n\r" or category[0] == "Z":
            spaced += " "
        elif character in "中文$" or category[0] == "P":
            spaced += f" {character} "
        elif category[0] != "C" and not lowercase:
            spaced += character
        elif category[0] != "C":
            spaced += "".join(
                c.lower() for c in unicodedata.normalize("NFD", character) if not unicodedata.combining(c)
            )
    return [index for word in spaced.split() for index in longest_first(word)]


def longest_first(word):
    ids, prefix = [], ""
    while word:
        end = next((end for end in range(len(word), 0, -1) if prefix + word[:end] in PIECES), None)
        if end is None:
            return [PIECES.index("[UNK]")]
        ids.append(PIECES.index(prefix + word[:end]))
        word, prefix = word[end:], "##"
    return ids


@pytest.mark.parametrize("lowercase", [False, True])
@settings(max_examples=10)
@given(
    texts=st.lists(st.text(LETTERS + "abÉΣz中文,$。 \t\n\0\x0b\x85\xa0\u0301\u200b\u2028", max_size=20), min_size=20)
)
def test_the_ids_follow_the_definition(lowercase, texts):
    tokenizer = WordPieceTokenizer(PIECES, lowercase=lowercase)
    for text, ids in zip(texts, tokenizer(texts)["ids"], strict=True):
        assert ids[ids != tokenizer.pad_id].tolist() == [1, *by_definition(text, lowercase), 2]


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ("a[MASK]b[SEP]", "a [MASK] b [SEP]"),
        ("[mask] [MA\0SK]", "[ mask ] [ mask ]"),
        ("AΣ Aς", "a ##σ a ##ς"),
        ("σ" * 100, "σ" + " ##σ" * 99),
        ("a" * 101 + " b", "[UNK] b"),
    ],
    ids=["special", "not special", "sigma", "longest word", "too long a word"],
)
def test_awkward_text(uncased, text, pieces):
    assert spelled(uncased([text])["ids"][0]) == f"[CLS] {pieces} [SEP]"


@pytest.mark.parametrize(
    ("options", "pieces"),
    [
        ({"lowercase": True, "strip_accents": False}, "a ##é 中 文"),
        ({"strip_accents": True}, "A ##e 中 文"),
        ({"split_chinese": False}, "A ##é 中 ##文"),
    ],
)
def test_each_rule_works_alone_and_is_stored(options, pieces):
    tokenizer = WordPieceTokenizer.from_config(WordPieceTokenizer(PIECES, **options).get_config())
    assert spelled(tokenizer(["Aé 中文"])["ids"][0, 1:-1]) == pieces


def test_a_pair_has_two_segments(uncased):
    inputs = uncased(["a b", ""], ["e", ""])
    assert list(map(spelled, inputs["ids"])) == ["[CLS] a b [SEP] e [SEP]", "[CLS] [SEP] [SEP] [PAD] [PAD] [PAD]"]
    assert inputs["segments"].tolist() == [[0, 0, 0, 0, 1, 1], [0, 0, 1, 0, 0, 0]]


def test_long_text_is_cut_only_on_request(uncased):
    assert uncased(["a " * 118])["ids"].shape == (1, 120)
    with pytest.raises(DataError, match=r"Text 2 has 121 tokens.*truncate_to=120"):
        uncased(["a", "a " * 119, "a " * 200])
    with pytest.raises(DataError, match="Text 1 has 121 tokens"):
        uncased(["a " * 59], ["b " * 59])
    assert spelled(uncased(["a b " * 200], truncate_to=5)["ids"][0]) == "[CLS] a b a [SEP]"
    with pytest.raises(SettingsError, match="truncate_to must be below 121"):
        uncased(["a"], truncate_to=121)


def test_the_longer_text_of_a_pair_is_cut_first(uncased):
    kept = {(1, 9): (1, 4), (9, 0): (5, 0), (2, 2): (2, 2), (8, 7): (3, 2), (7, 8): (2, 3), (7, 7): (2, 3)}
    inputs = uncased(["a " * first for first, _ in kept], ["b " * second for _, second in kept], truncate_to=8)
    assert [tuple(list(ids).count(PIECES.index(piece)) for piece in "ab") for ids in inputs["ids"]] == [*kept.values()]


def test_a_graph_gives_the_same_ids_and_refuses_the_same_texts():
    tokenizer, texts = WordPieceTokenizer(PIECES, max_length=8), ["ab [MASK]", "", "中文"]
    batches = tf.data.Dataset.from_tensor_slices([*texts, "a", "a " * 7, "", "", "", b"\xff"]).batch(3).map(tokenizer)
    batches = batches.as_numpy_iterator()
    np.testing.assert_equal(next(batches), tokenizer(texts))
    for message in ("Text 2 has 9 tokens", "Text 3 is not valid UTF-8"):
        with pytest.raises(tf.errors.InvalidArgumentError, match=message):
            next(batches)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["one text"], "a list of texts"),
        ([["a", None]], "Text 2 is a NoneType"),
        ([["a", "\ud800"]], "Text 2 is not valid UTF-8"),
        ([["a", "b"], ["a"]], "2 texts and 1 second texts"),
        ([tf.constant("a")], r"takes string\[batch\]"),
    ],
)
def test_bad_input_is_named(uncased, arguments, message):
    with pytest.raises(DataError, match=message):
        uncased(*arguments)


def test_no_texts_give_no_rows(uncased):
    assert len(uncased([])["ids"]) == 0


def test_a_vocabulary_may_repeat_a_piece_but_needs_the_special_ones():
    assert WordPieceTokenizer([*SPECIAL, "a", "", "a", "b"])(["a b"])["ids"].tolist() == [[1, 7, 8, 2]]
    with pytest.raises(SettingsError, match=r"lacks \[MASK\]"):
        WordPieceTokenizer(SPECIAL[:-1])
