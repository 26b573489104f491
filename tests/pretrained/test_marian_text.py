"""An imported tokenizer, in Python and TensorFlow Text, against SentencePiece's pieces looked up in `vocab.json`."""

import copy

import pytest
import sentencepiece
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st

import keras_transformer as kt
from keras_transformer.errors import ModelError, SettingsError
from keras_transformer.pretrained.marian.importer import load_marian
from keras_transformer.text.tokenizer import Tokenizer

TEXTS = st.lists(st.sampled_from([*"我猫狗？ жaＩ<", "the", "老师", "</s>", "<pad>"])).map("".join)


@pytest.fixture(scope="module")
def by_hand(marian_original):
    ids = marian_original.json("vocab.json")
    processor = sentencepiece.SentencePieceProcessor(model_file=str(marian_original.path / "source.spm"))
    text_ids = {piece: number for piece, number in ids.items() if piece not in ("</s>", "<pad>")}
    return lambda text, *tag: [text_ids.get(p, ids["<unk>"]) for p in [*tag, *processor.EncodeAsPieces(text)]]


@settings(max_examples=40)
@given(TEXTS.filter(str.strip))
@example("我жж我ж我the猫")
def test_ids_come_from_the_vocabulary_after_the_tag(marian, by_hand, text):
    plain, english = marian.source_tokenizer, marian.source_tokenizer.into("eng")
    cases = [
        (plain, text, by_hand(text)),
        (english, text, by_hand(text, ">>eng<<")),
        (english, f">>cmn_Hant<< {text}", by_hand(text, ">>cmn_Hant<<")),
        (english, f">>xyz<<{text}", by_hand(text, "<unk>")),
        (english, ">>eng<< ", []),
    ]
    for tokenizer, given_text, expected in cases:
        assert tokenizer.encode(given_text) == expected
        if tokenizer is plain or given_text != text:
            assert plain.tokenize(["", given_text]).to_list() == [[], expected]


def test_the_default_tag_is_added_on_tensors_and_in_samples(marian, by_hand):
    english, text = marian.source_tokenizer.into("eng"), "老师жж看见猫ж"
    expected = [by_hand(text, ">>eng<<"), [], by_hand(text, ">>cmn_Hant<<")]
    texts = [text, " ", f">>cmn_Hant<<{text}"]
    assert english.tokenize(texts).to_list() == english.sample(texts, 1e4, 0) == expected
    assert english.tokenize(tf.constant([], tf.string)).to_list() == []


def test_special_ids_and_decoding_follow_the_vocabulary(marian, marian_original):
    ids, target = marian_original.json("vocab.json"), marian.target_tokenizer
    special = [target.pad_id, target.start_id, target.end_id, target.unknown_id]
    assert list(map(target.piece, special)) == ["<pad>", "<pad>", "</s>", "<unk>"]
    assert {target.piece(number): number for number in range(target.vocabulary_size)} == ids
    sentence = [target.start_id, *target.encode("the ｃat"), ids["狗"], target.end_id, target.pad_id]
    assert target.decode(sentence) == target.detokenize(sentence).numpy().decode() == "the cat狗"


def test_the_default_language_is_stored_and_checked(marian):
    english = marian.source_tokenizer.into("eng")
    assert copy.deepcopy(english) == Tokenizer.from_config(english.get_config()) == english != marian.source_tokenizer
    with pytest.raises(SettingsError, match="cmn_Hant, eng"):
        english.into("en")
    config = english.get_config()
    config["vocabulary"]["sha256"] = "0"
    with pytest.raises(ModelError, match="checksum"):
        Tokenizer.from_config(config)


def test_a_separate_target_vocabulary_may_have_gaps_and_the_source_an_added_tag(marian_folder):
    ids = marian_folder.json("vocab.json")
    own = {piece: number for piece, number in ids.items() if piece not in ("a", "狗", "жж")}
    marian_folder.write("target_vocab.json", {**own, "a": ids["狗"]})
    marian_folder.write("vocab.json", {piece: number for piece, number in ids.items() if piece != "жж"})
    marian_folder.write("added_tokens.json", {">>rus<<": ids["жж"]})
    marian_folder.update("tokenizer_config.json", {"separate_vocabs": True})
    source, target = load_marian(marian_folder.path, target_language="rus").tokenizers
    assert (source.decode([ids["狗"]]), target.decode([ids["狗"], ids["a"]])) == ("狗", "a")
    assert source.encode("狗")[0] == ids["жж"]


def test_an_added_special_token_that_stays_text_is_named(marian_folder, capsys):
    ids = marian_folder.json("vocab.json")
    ids["<sep>"] = ids.pop("жж")
    marian_folder.write("vocab.json", ids)
    added = {ids[piece]: {"content": piece, "special": True} for piece in ("<sep>", "</s>", ">>eng<<")}
    marian_folder.update("tokenizer_config.json", {"added_tokens_decoder": added})
    assert ids["<sep>"] not in load_marian(marian_folder.path).source_tokenizer.encode("狗<sep>ж")
    assert "adds the special tokens <sep>. " in capsys.readouterr().err


def test_pairs_with_unknown_text_are_counted_once_each(marian, tokenizers, recwarn):
    known, too_long = ("狗", "dog"), ("狗Ω" * 30, "dog")
    pairs = [too_long, known, ("狗", "dog é"), *[known] * 2000, ("Ω狗Ω", "é"), ("Ω", "dog")]
    kt.token_batches(pairs, tokenizers)
    assert not [warning for warning in recwarn if "<unk>" in str(warning.message)]
    with pytest.warns(UserWarning, match="in 3 of the pairs.* with 'é' in its target"):
        kt.token_batches(pairs, marian.into("eng").tokenizers, max_length=20)


def test_a_vocabulary_that_has_only_the_targets_pieces_is_refused(marian_folder):
    ids = marian_folder.json("vocab.json")
    marian_folder.write(
        "vocab.json", {piece if piece.lstrip("▁").isascii() else f"x{i}": i for piece, i in ids.items()}
    )
    with pytest.raises(ModelError, match=r"vocab\.json does not fit.* pieces of source\.spm, so most words"):
        load_marian(marian_folder.path)
