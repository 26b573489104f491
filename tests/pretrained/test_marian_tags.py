"""Language tags in text that Python splits into sentences."""

import pytest

import keras_transformer as kt
from keras_transformer.errors import DataError
from keras_transformer.text.target_languages import TargetLanguages

ONE, TWO = TargetLanguages(("fra",)), TargetLanguages(("cmn_Hans", "fra"))


@pytest.mark.parametrize("languages", [TWO, TWO.choose("fra")], ids=["no default", "default"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" >>cmn_Hans<< Hi.", [">>cmn_Hans<<Hi."]),
        (">>cmn_Hans<< Hi.\n>>fra<< Yes. No.", [">>cmn_Hans<<Hi.", ">>fra<<Yes.", ">>fra<<No."]),
        (">>fra<< Hi. >>cmn_Hans<<\n\nYes.", [">>fra<<Hi.", ">>cmn_Hans<<Yes."]),
        (">>fra<< A tag >>xyz<< inside.", [">>fra<<A tag >>xyz<< inside."]),
    ],
)
def test_a_sentences_own_tag_holds_from_there_on(languages, text, expected):
    assert (languages.sentences(text), languages.fault(text)) == (expected, None)
    languages.ask(text)


@pytest.mark.parametrize("languages", [ONE, ONE.choose("fra"), TWO, TWO.choose("fra")])
@pytest.mark.parametrize("text", [">>deu<< Hello", " >>deu<< Hello", ">>fra<< Hi. >>deu<< Yes."])
def test_an_unknown_tag_is_a_fault_before_any_sentence(languages, text):
    assert 'no target language "deu"' in languages.fault(text)


def test_a_translator_refuses_a_text_if_one_sentence_has_no_known_language(marian):
    texts = [">>eng<<狗。>>xyz<<狗。", "狗。>>eng<<狗。"]
    assert marian.search(texts, 1) == [[("", 0, kt.Status.INVALID)]] * 2


def test_training_reads_a_tag_after_a_space(marian):
    ((inputs, _),) = kt.token_batches([(" >>eng<< 狗", "dog")], marian.tokenizers)
    assert inputs["source"][0, :-1].numpy().tolist() == marian.source_tokenizer.encode(">>eng<<狗")


def test_a_model_with_one_tag_refuses_another(marian_folder):
    ids = marian_folder.json("vocab.json")
    ids["unused"] = ids.pop(">>cmn_Hant<<")
    marian_folder.write("vocab.json", ids)
    translator = kt.load_marian(marian_folder.path)
    assert translator.search([">>deu<<狗"], 1) == [[("", 0, kt.Status.INVALID)]]
    with pytest.raises(DataError, match='"deu"'):
        kt.token_batches([("狗", "dog"), (">>deu<<狗", "dog")], translator.tokenizers)


def test_an_empty_prompt_lets_a_tagged_model_run_with_no_tag(marian, tmp_path):
    marian.with_prompt("").save(tmp_path / "m.keras")
    untagged = kt.load_translator(tmp_path / "m.keras")
    assert untagged.source_tokenizer.encode("狗") == marian.source_tokenizer.encode(">>eng<<狗")[1:]
    found = untagged.search(["狗", ">>eng<<狗", ">>xyz<<狗"], 1)
    assert [best.status.refused for (best,) in found] == [False, False, True]
    assert found[1][0].score == pytest.approx(marian.search([">>eng<<狗"], 1)[0][0].score, abs=1e-4)
    assert marian.with_prompt(">>eng<< ").tokenizers == marian.into("eng").tokenizers
