"""An imported multilingual model as an ordinary translator: the commands, both exports and fine-tuning."""

import json
import shutil

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from typer.testing import CliRunner

import keras_transformer as kt
from keras_transformer.cli.main import app
from keras_transformer.errors import DataError, ModelError, SettingsError
from keras_transformer.export.litert.flatbuffer import Flatbuffer, Op
from keras_transformer.export.litert.passes.int8 import quantize_weights
from keras_transformer.export.litert.writer import embedding_shapes
from keras_transformer.export.serving.graph import ServingGraph
from keras_transformer.export.verify import ExportCheck
from keras_transformer.runtime.streaming import LineTranslator
from keras_transformer.training import run
from keras_transformer.translator.loading import load_translator

CHOICES = "cmn_Hant, eng"
TEXTS = [">>eng<< 老师看见狗？", ">>cmn_Hant<<老师看见狗？", ">>eng<<жж猫 ｔｈｅ", ">>eng<<", "", "狗", ">>xyz<<狗"]


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def best(model, texts):
    return [found[0] for found in model.search(texts, 1, 1)]


@pytest.fixture(scope="module")
def expected(marian):
    found = best(marian, TEXTS)
    assert found[0].score != pytest.approx(found[1].score, abs=0.01)
    assert found[3:] == [("", 0, kt.Status.OK)] * 2 + [("", 0, kt.Status.INVALID)] * 2
    return [(text, pytest.approx(score, abs=1e-3), status) for text, score, status in found]


@pytest.fixture(scope="module")
def phone(marian, tmp_path_factory):
    path = tmp_path_factory.mktemp("phone") / "model.tflite"
    kt.export.tflite(marian, path, beam=1)
    return path


def test_the_command_writes_a_translator_and_replaces_nothing_unasked(marian, marian_original, tmp_path):
    command = "import", marian_original.path, "--out", tmp_path / "m.keras"
    assert CHOICES in invoke(*command).stderr
    with pytest.raises(ModelError, match="--force"):
        invoke(*command)
    invoke(*command, "--force", "--target-language", "eng")
    loaded = load_translator(tmp_path / "m.keras")
    assert (loaded.tokenizers, loaded.languages) == (marian.into("eng").tokenizers, ("zho", "eng"))


def test_the_language_holds_across_sentences(marian):
    parts = best(marian, [">>eng<<老师。", ">>eng<<狗？"])
    assert best(marian, [">>eng<< 老师。狗？"])[0].score == pytest.approx(parts[0].score + parts[1].score, abs=1e-4)
    pairs = [(">>eng<<老师。", "The cat."), (">>eng<<狗？", "A dog?"), (">>eng<< 老师。狗？", "The cat. A dog?")]
    first, second, both = marian.score(pairs)
    assert both == pytest.approx(first + second, abs=1e-4)


def test_a_missing_language_is_asked_for_with_the_choices(marian, pairs, capsys):
    with pytest.raises(DataError, match=f"Text 2: .*{CHOICES}"):
        marian.translate(["", "狗"], 1)
    with pytest.warns(UserWarning, match=CHOICES):
        assert marian.score([("狗", "dog")]) == [-np.inf]
    with pytest.raises(DataError, match=CHOICES):
        kt.token_batches(pairs[:2], marian.tokenizers)
    with pytest.raises(SettingsError, match=CHOICES):
        list(LineTranslator(marian, 1).translate(["", "狗"], "input"))
    list(LineTranslator(marian, 1).translate([">>eng<<狗", "狗"], "input"))
    assert "line 2: not translated. The model needs a target language" in capsys.readouterr().err


def test_tflite_reads_the_tag_in_the_graph(phone, expected):
    translate = Interpreter(str(phone)).get_signature_runner("translate")
    outputs = [translate(text=np.frombuffer(text.encode(), np.uint8)) for text in TEXTS]
    assert [(out["translation"].tobytes().decode(), float(out["score"]), out["status"]) for out in outputs] == expected


def test_int8_stores_the_tied_table_once(marian, phone):
    quantize_weights(file := Flatbuffer(phone.read_bytes()), embedding_shapes(marian.graph()))
    shape = list(marian.model.target_embedding.table.shape)
    tables = [
        graph.value(operator.inputs[place])
        for graph in file.graphs
        for kind, place in ((Op.GATHER, 0), (Op.FULLY_CONNECTED, 1))
        for operator in graph.find(kind)
        if graph.shape(operator.inputs[place]) == shape
    ]
    assert [(table.dtype, table.tobytes()) for table in tables] == [(np.int8, tables[0].tobytes())] * 3


@pytest.mark.parametrize("samples", [None, ["狗"]], ids=["generated", "given"])
def test_int8_that_fails_on_generated_samples_asks_for_real_ones(marian, phone, tmp_path, monkeypatch, samples):
    monkeypatch.setattr("keras_transformer.export.verify.LEAST_CHRF", 101)
    with pytest.raises(ModelError, match="without quantisation") as caught:
        ExportCheck(marian, 1, samples, quantized=True).write(
            tmp_path / "m.tflite", lambda draft: shutil.copy(phone, draft)
        )
    assert ("--samples FILE" in str(caught.value)) == (samples is None)


def test_the_flag_chooses_an_exports_language(phone, expected, tmp_path):
    (tmp_path / "in").write_text("老师看见狗？\n>>eng<<老师看见狗？", encoding="utf-8")
    done = invoke("translate", phone, "--input", tmp_path / "in", "--target-language", "cmn_Hant", "--json")
    assert [tuple(json.loads(line).values()) for line in done.stdout.splitlines()] == [expected[1], expected[0]]
    with pytest.raises(SettingsError, match=CHOICES):
        load_translator(phone).into("en")


def test_the_serving_graph_has_a_default_language_that_a_tag_overrides(marian, expected):
    translator = marian.into("eng")
    serve = ServingGraph(translator.graph(), 1).signatures(None, translator.max_bytes)["greedy"]
    outputs = serve(text=tf.constant(["老师看见狗？", *TEXTS[1:5], TEXTS[6]]))
    rows = zip(*(outputs[name].numpy() for name in ("translation", "score", "status")), strict=True)
    assert [(text.decode(), score, status) for text, score, status in rows] == [*expected[:5], expected[6]]


@pytest.mark.slow
def test_fine_tuning_keeps_the_language_and_trains_the_bias(marian, pairs, tmp_path, capsys):
    marian.save(parent := tmp_path / "m.keras")
    (tmp_path / "pairs.tsv").write_text("".join(f"{s}\t{t}Ω\n" for s, t in pairs[:12]), encoding="utf-8")
    settings = {"steps": 3, "warmup_steps": 1, "learning_rate": 0.02, "subword_sampling": 1.0, "max_length": 60}
    arguments = kt.read_pairs(tmp_path / "pairs.tsv"), None, tmp_path / "run", settings, parent
    with pytest.raises(SettingsError, match=CHOICES):
        run.train(*arguments)
    tuned = load_translator(run.train(*arguments, "eng"))
    assert tuned.target_languages.default == "eng"
    assert "learned as <unk>. " in capsys.readouterr().err
    end = tuned.target_tokenizer.end_id
    assert tuned.model.projection.bias[end] > marian.model.projection.bias[end] + 0.02
