import dataclasses
import functools
import shutil

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.errors import DataError, ModelError
from keras_transformer.export.litert.flatbuffer import Flatbuffer, Op
from keras_transformer.export.verify import ExportCheck


def edited(tflite_file, *edits):
    def write(draft):
        file = Flatbuffer(tflite_file.read_bytes())
        for edit in edits:
            edit(file)
        draft.write_bytes(file.to_bytes())

    return write


def change_matrices(change):
    def edit(file):
        for graph in file.graphs:
            for operator in graph.find(Op.FULLY_CONNECTED):
                operator.inputs[1] = graph.add_constant(change(graph.value(operator.inputs[1])))

    return edit


def garble_spellings(for_one_sentence):
    """The ids and their scores stay right. The detokenizer's table is the one that has the alphabet, as bytes."""

    def edit(file):
        for graph in file.graphs:
            for operator in graph.find(Op.GATHER) if (graph.subgraph.name == b"sentence") == for_one_sentence else ():
                table = graph.value(operator.inputs[0])
                if table is not None and b"abcdefghijklmnopqrstuvwxyz" in table.tobytes():
                    letters = (table >= ord("a")) & (table < ord("z"))
                    operator.inputs[0] = graph.add_constant(np.where(letters, table + 1, table))

    return edit


@pytest.fixture(scope="module")
def samples(pairs):
    return [source for source, _ in pairs[:30]]


def test_a_sound_export_is_written_with_its_size_and_agreement(translator, tflite_file, samples, tmp_path):
    path = tmp_path / "m.tflite"
    report = ExportCheck(translator, 4, ["", *samples]).write(path, edited(tflite_file))
    assert dataclasses.astuple(report) == (path.stat().st_size, 30, 30, 100, pytest.approx(0, abs=1e-4))


@pytest.mark.parametrize("quantized", [False, True], ids=["float32", "int8"])
@pytest.mark.parametrize(
    "damage",
    [
        change_matrices(lambda matrix: matrix[::-1]),
        change_matrices(lambda matrix: matrix * 2),
        change_matrices(lambda matrix: matrix * np.nan),
        garble_spellings(for_one_sentence=False),
    ],
    ids=["rows reversed", "wrong scale", "not numbers", "wrong spellings in batches"],
)
@pytest.mark.parametrize("given", [True, False], ids=["given", "generated"])
@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_broken_export_leaves_the_earlier_one(
    translator, tflite_file, samples, tmp_path, quantize, damage, quantized, given
):
    path = tmp_path / "m.tflite"
    path.write_bytes(b"earlier")
    write = edited(tflite_file, damage, *[quantize] * quantized)
    with pytest.raises(ModelError, match=r"m\.tflite was not written"):
        ExportCheck(translator, 4, samples if given else None, quantized).write(path, write)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]


@pytest.mark.parametrize("quantized", [False, True], ids=["float32", "int8"])
def test_wrong_spellings_of_plain_sentences_are_found(translator, tflite_file, pairs, tmp_path, quantize, quantized):
    # With the fixture's small `max_length`, longer sentences take the way of batches.
    short = [source for source, _ in pairs if len(source.encode()) <= translator.graph().surely_fitting_bytes][:10]
    write = edited(tflite_file, garble_spellings(for_one_sentence=True), *[quantize] * quantized)
    with pytest.raises(ModelError, match=r"m\.tflite was not written"):
        ExportCheck(translator, 4, short, quantized).write(tmp_path / "m.tflite", write)


def test_an_export_that_does_not_load_is_not_written(translator, tmp_path):
    with pytest.raises(ModelError, match="does not run"):
        ExportCheck(translator, 4).write(tmp_path / "m.tflite", lambda draft: draft.write_bytes(b"junk"))
    assert list(tmp_path.iterdir()) == []


def test_a_saved_model_whose_warm_up_fails_is_not_written(translator, saved_model_folder, tmp_path, monkeypatch):
    def fail(*_, **__):
        raise tf.errors.InvalidArgumentError(None, None, "no such piece")

    monkeypatch.setattr("keras_transformer.runtime.saved_model.SavedModelTranslator._call", fail)
    write = functools.partial(shutil.copytree, saved_model_folder)
    with pytest.raises(ModelError, match="warm-up request of greedy fails: no such piece"):
        ExportCheck(translator, 1, ["猫"]).write(tmp_path / "1", write, warmup={"greedy": {"text": "猫"}})
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_int8_passes_for_an_untrained_model_whose_choices_are_all_close(tokenizers, tmp_path):
    keras.utils.set_random_seed(0)
    shape = {"encoder_layers": 1, "decoder_layers": 1, "tie_output": False, "activation": "gelu", "norm_first": False}
    model = kt.Transformer.from_preset("tiny", tokenizers[1].vocabulary_size, **shape)
    report = kt.export.tflite(kt.Translator(model, tokenizers[1], split=False), tmp_path / "m.tflite", quantize="int8")
    assert report.identical < report.samples


@pytest.mark.parametrize("unusable", [[], [" "], "one text", [b"bytes"], ["𠮷" * 50], ["***", "12:30"]])
def test_samples_that_would_prove_nothing_are_refused(translator, tmp_path, unusable):
    with pytest.raises(DataError, match="sample"):
        kt.export.tflite(translator, tmp_path / "m.tflite", samples=unusable)
