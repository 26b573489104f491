"""The stored prompt and `split`, in every artefact and in fine-tuning."""

import json

import numpy as np
import pytest
import sentencepiece
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

import keras_transformer as kt
from keras_transformer.errors import SettingsError

GERMAN, FRENCH = "translate English to German: ", "in French: "
TEXTS = ["The cat sees a dog.", ">>fr<< The cat sees a dog.", ">>de<<I", ">>fr<<", "", ">>xx<< The cat."]


@pytest.fixture(scope="module")
def library(t5_original):
    return sentencepiece.SentencePieceProcessor(str(t5_original.path / "spiece.model"))


def close_to(results):
    return [(text, pytest.approx(score, abs=1e-3), status) for ((text, score, status),) in results]


@pytest.mark.parametrize(
    ("prompt", "read"),
    [(None, GERMAN), ("summarize: ", "summarize: "), ("", ""), (">>fr<<", FRENCH), ("in French:", FRENCH)],
)
def test_the_ids_are_those_of_the_prompt_and_the_text_together(t5, library, prompt, read):
    source = kt.Tokenizer.from_config(json.loads(json.dumps(t5.with_prompt(prompt).source_tokenizer.get_config())))
    expected = library.encode([f"{read}The cat sees a dog.", f"{FRENCH}The cat sees a dog.", f"{GERMAN}I", "", ""])
    assert source.prompt == read
    assert [source.encode(text) for text in TEXTS[:5]] == source.tokenize(TEXTS[:5]).to_list() == expected
    assert source.sample(TEXTS[:5], 1e6, seed=0) == source.resample(expected, 1e6, seed=0) == expected


def test_each_sentence_gets_the_prompt_unless_the_text_is_not_split(t5):
    bare = kt.Translator(t5.model, t5.target_tokenizer, length_penalty=t5.length_penalty, split=False)
    whole = kt.Translator(t5.model, t5.tokenizers, length_penalty=t5.length_penalty, split=False)
    first, second, both = (
        best.score for (best,) in bare.search([f"{GERMAN}I see.", f"{GERMAN}A dog.", f"{GERMAN}I see. A dog."], 1)
    )
    assert t5.search(["I see. A dog."], 1)[0][0].score == pytest.approx(first + second, abs=1e-4)
    assert whole.search(["I see. A dog."], 1)[0][0].score == pytest.approx(both, abs=1e-4)
    assert whole.score([("I see. A dog.", "A. The cat.")]) == bare.score([(f"{GERMAN}I see. A dog.", "A. The cat.")])


def test_a_prompt_that_the_vocabulary_cannot_spell_is_refused(t5):
    with pytest.raises(SettingsError, match=r"lacks '猫\{'"):
        t5.with_prompt("the 猫 {")


def test_any_model_takes_a_prompt_but_not_one_that_leaves_no_room(translator):
    prompted = kt.Translator(translator.model, translator.tokenizers, prompt="老师")
    assert prompted.source_tokenizer.encode("猫") == translator.source_tokenizer.encode("老师 猫")
    ((_, labels),) = kt.token_batches([("猫", "狗")], prompted.source_tokenizer)
    assert prompted.source_tokenizer.decode(labels[0].numpy()) == "狗"
    with pytest.raises(SettingsError, match="The prompt has"):
        translator.with_prompt("🙂" * 11)


@pytest.mark.slow
@pytest.mark.parametrize("prompt", [None, "summarize: "], ids=["a language's", "another"])
def test_the_tflite_file_applies_the_prompt_itself(t5, tmp_path, prompt):
    kt.export.tflite(translator := t5.with_prompt(prompt), tmp_path / "m.tflite", beam=1)
    run = Interpreter(str(tmp_path / "m.tflite")).get_signature_runner("translate")
    outputs = [run(text=np.frombuffer(text.encode(), np.uint8)) for text in TEXTS]
    found = [(out["translation"].tobytes().decode(), float(out["score"]), out["status"]) for out in outputs]
    assert found == close_to(translator.search(TEXTS, 1))
    assert found[-1][2] == kt.Status.INVALID and found[0][1] != pytest.approx(found[1][1], abs=1e-3)
    exported = kt.load_translator(tmp_path / "m.tflite")
    assert [best for (best,) in exported.into("fr").search(TEXTS[:1])] == close_to(translator.search(TEXTS[1:2], 1))
    with pytest.raises(SettingsError, match=r"use the \.keras model"):
        exported.with_prompt("other")


@pytest.mark.slow
def test_import_stores_the_prompt_and_no_split_and_so_do_fine_tuning_and_export(cli, t5_original, english, tmp_path):
    def run(*arguments):
        done = cli(*arguments, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    run("import", t5_original.path, "--prompt", "summarize: ", "--no-split", "--out", "m.keras")
    (tmp_path / "p.tsv").write_text("".join(f"{text} {text}\t{text}\n" for text in english[:12]), encoding="utf-8")
    run("train", "--from", "m.keras", "--data", "p.tsv", "--steps", 2, "--set", "subword_sampling=1", "--out", "run")
    run("export", "run", "--format", "saved_model", "--beam", 1, "--out", "served")
    for model in ("m.keras", "run", "served"):
        found = json.loads(run("info", model, "--json"))
        assert (found["prompt"], found["split"], found["languages"]) == ("summarize: ", False, None)

    tuned, texts = kt.load_translator(tmp_path / "run"), ["I see. A dog.", *TEXTS]
    prompt = tuned.source_tokenizer.segment("summarize: ")
    assert np.fromfile(tmp_path / "run/corpus/ids.bin", "<u2")[: len(prompt)].tolist() == prompt
    outputs = tf.saved_model.load(str(tmp_path / "served")).signatures["serving_default"](text=tf.constant(texts))
    rows = zip(*(outputs[name].numpy() for name in ("translation", "score", "status")), strict=True)
    expected = close_to(tuned.search(texts, 1))
    assert [(text.decode(), score, status) for text, score, status in rows] == expected
    assert [best for (best,) in kt.load_translator(tmp_path / "served").search(texts)] == expected
