"""A fuzz of SentencePiece's tables, through all of our code that reads them."""

import collections

import pytest
from checkpoints import sentencepiece_model
from fuzzing import damaged_bytes

from keras_transformer.errors import ModelError
from keras_transformer.export.litert.text.normalizer import GraphNormalizer
from keras_transformer.pretrained.sentencepiece_file import read_sentencepiece_file
from keras_transformer.text.pieces import parse_model
from keras_transformer.text.tokenizer import Tokenizer

TEXT = "The \ufb01ne cats A\u0301 猫\xa0sell."


@pytest.fixture(scope="module")
def sound_model(english, tmp_path_factory):
    """Its rules span and write several characters, as NFKC's do, but are few."""
    rules = tmp_path_factory.mktemp("rules") / "rules.tsv"
    rules.write_text("FB01\t66 69\n41 301\tC1\nA0\t20\n", encoding="utf-8")
    return sentencepiece_model(english, 60, normalization_rule_tsv=str(rules))


def outcome(path):
    try:
        tokenizer = read_sentencepiece_file(path)
        tokenizer.decode([*tokenizer.encode(TEXT), *tokenizer.sample([TEXT], 0.2, 0)[0]])
        assert all(isinstance(tokenizer.piece(number), str) for number in range(tokenizer.vocabulary_size))
        GraphNormalizer(tokenizer.model_proto)
    except ModelError:
        return "refused"
    return "works"


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_damaged_model_is_refused_or_works(sound_model, tmp_path):
    outcomes = collections.Counter()
    for content in damaged_bytes(sound_model, 1000):
        (tmp_path / "spiece.model").write_bytes(content)
        outcomes[outcome(tmp_path / "spiece.model")] += 1
    assert min(outcomes["refused"], outcomes["works"]) > 20


def test_a_piece_that_is_not_utf8_is_refused(sound_model):
    with pytest.raises(ModelError, match="damaged"):
        Tokenizer(sound_model.replace("▁The".encode(), b"\xe2\x96\x81Th\xff"))


def test_a_model_with_no_usable_piece_is_refused(sound_model):
    model = parse_model(sound_model)
    for piece in model.pieces[3:]:
        piece.type = piece.UNUSED
    with pytest.raises(ModelError, match="no piece"):
        Tokenizer(model.SerializeToString()).sample([TEXT], 0.2, 0)
