"""What is saved, copied, trained and exported is the very model that the user gave."""

import functools
import json
import shutil
import zipfile

import keras
import numpy as np
import own_models as own
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import keras_transformer as kt
from keras_transformer.errors import ModelError, SettingsError
from keras_transformer.models.copies import default_policy

INPUTS = {"source": np.array([[5, 6, 7, 3]], "int32"), "target": np.array([[2, 9, 10]], "int32")}
TEXT = "The teacher sees the cat."


@pytest.fixture
def make(tokenizers):
    def make(model_class, **options):
        keras.utils.set_random_seed(0)
        config = kt.TransformerConfig(vocabulary_size=tokenizers[1].vocabulary_size, **own.SMALL)
        model = own.randomized(model_class(config, **options))
        model.compile("adam", kt.training.SmoothedCrossEntropy())
        return kt.Translator(model, tokenizers[1], max_length=30, split=False)

    return make


@pytest.mark.parametrize(
    ("model_class", "options"), [(own.Tanh, {}), (own.WithHighway, {}), (own.Sharper, {"factor": 3.0})]
)
def test_a_registered_subclass_is_saved_and_averaged_as_itself(make, tmp_path, model_class, options):
    translator = make(model_class, **options)
    translator.save(tmp_path / "m.keras")
    averaging = kt.training.AverageCheckpoints(translator.model, tmp_path)
    averaging.on_epoch_end(0)
    for copy in (kt.load_translator(tmp_path / "m.keras").model, averaging.averaged):
        assert (type(copy), copy.compiled) == (model_class, False)
        assert_allclose(copy(INPUTS), translator.model(INPUTS), atol=1e-6)


def test_an_unregistered_subclass_is_refused_at_save_but_can_be_averaged(make, tmp_path):
    translator = make(own.UnregisteredTanh)
    with pytest.raises(ModelError, match=r"does not know UnregisteredTanh\. Put @keras\.saving\.register"):
        translator.save(tmp_path / "m.keras")
    assert list(tmp_path.iterdir()) == []
    averaged = kt.training.AverageCheckpoints(translator.model, tmp_path).averaged
    assert_allclose(averaged(INPUTS), translator.model(INPUTS), atol=1e-6)


def test_a_subclass_that_computes_the_same_is_saved_as_the_stock_class(make, tmp_path):
    translator = make(own.OwnTrainStep)
    translator.save(tmp_path / "m.keras")
    with zipfile.ZipFile(tmp_path / "m.keras") as archive:
        assert json.loads(archive.read("config.json"))["config"]["format_version"] == 2
    loaded = kt.load_translator(tmp_path / "m.keras").model
    assert type(loaded) is type(kt.Translator.from_config(translator.get_config()).model) is kt.Transformer
    assert_allclose(loaded(INPUTS), translator.model(INPUTS), atol=1e-6)


def test_a_stock_model_that_was_changed_after_it_was_built_is_refused(make, tmp_path):
    translator = make(kt.Transformer)
    translator.model.decoder.blocks[1].feed_forward.inner_dense.activation = keras.activations.gelu
    for save in (translator.save, functools.partial(keras.saving.save_model, translator)):
        with pytest.raises(ModelError, match="gives other logits"):
            save(tmp_path / "m.keras")


@pytest.mark.parametrize(
    ("model_class", "options", "cached"),
    [
        (own.UnregisteredTanh, {}, True),
        (own.Sharper, {}, False),
        (kt.Transformer, {"feed_forward_layer": own.CausalConvolution()}, False),
        (kt.Transformer, {"attention_layer": keras.layers.MultiHeadAttention(2, 4)}, False),
        (kt.Transformer, {"attention_layer": own.heads_with(own.WindowScores)}, False),
        (kt.Transformer, {"attention_layer": own.heads_with(own.MaskedScores)}, False),
        (own.EncoderSeesPadding, {}, False),
    ],
    ids=["changed layers", "own call", "convolution", "Keras's attention", "window", "needs a mask", "sees padding"],
)
@pytest.mark.slow
def test_the_search_and_the_trainer_follow_the_models_call(make, model_class, options, cached):
    translator = make(model_class, **options)
    source, target = (translator.source_tokenizer.encode(text) for text in (TEXT, "A dog."))
    inputs, labels = {"source": np.array([[*source, 3]]), "target": np.array([[2, *target]])}, np.array([[*target, 3]])
    total = keras.ops.log_softmax(translator.model(inputs)[0]).numpy()[range(labels.size), labels[0]].sum()
    options = kt.SearchOptions(max_length=len(target))
    ((forced,),) = translator.search([TEXT], 1, options=options, prefix="A dog.")
    assert translator.graph().cached == cached
    assert forced.score == pytest.approx(total / ((5 + labels.size) / 6) ** 0.6, abs=1e-4)
    loss = kt.training.Trainer(translator.model, label_smoothing=0.0).summed_loss((inputs, labels))
    assert float(loss) == pytest.approx(-total, abs=1e-3)


def test_a_subclass_with_a_softmax_layer_of_its_own_is_built_scored_and_saved(make, tmp_path):
    translator = make(own.SoftmaxHead)
    translator.save(tmp_path / "m.keras")
    ids = translator.source_tokenizer.encode("I")
    probabilities = translator.model({"source": np.array([[*ids, 3]]), "target": np.array([[2, *ids]])})[0].numpy()
    expected = np.log(probabilities[range(len(ids) + 1), [*ids, 3]]).mean()
    assert kt.load_translator(tmp_path / "m.keras").score([("I", "I")], per_token=True) == [
        pytest.approx(expected, abs=1e-4)
    ]


def test_what_would_train_or_be_stored_as_another_model_is_refused_at_once(make, tokenizers, tmp_path):
    with pytest.raises(ModelError, match="later target tokens"):
        make(kt.Transformer, feed_forward_layer=keras.layers.Conv1D(16, 3, padding="same"))
    with pytest.raises(ModelError, match="does not know CutsLongSources"):
        kt.training.KeepBest(make(own.CutsLongSources), tmp_path / "m.keras")
    model = make(kt.Transformer).model
    model.decoder = kt.layers.Decoder(1, 2, 8)
    with pytest.raises(ModelError, match="decoder was replaced"):
        kt.training.Trainer(model)

    def gelu(x):
        return x

    with pytest.raises(SettingsError, match="gelu is not Keras's own"):
        kt.TransformerConfig(vocabulary_size=9, activation=gelu)


def test_keras_s_global_policy_changes_neither_a_float32_model_nor_its_file(make, tmp_path):
    translator = make(own.WithHighway)
    translator.save(tmp_path / "m.keras")
    with default_policy("mixed_float16"):
        loaded = kt.load_translator(tmp_path / "m.keras").model
        trainer = kt.training.Trainer(kt.Transformer(loaded.config, dtype="float32"))
    assert_allclose(loaded(INPUTS), translator.model(INPUTS), atol=1e-6)
    assert trainer.dtype_policy.name == "float32"


def test_a_class_that_has_changed_since_is_blamed_and_not_the_file(make, tmp_path, monkeypatch):
    make(own.Sharper).save(tmp_path / "m.keras")
    monkeypatch.setattr(own.Sharper, "__init__", lambda self, config, required: None)
    with pytest.raises(ModelError, match=r"'required'.*own>Sharper have not changed"):
        kt.load_translator(tmp_path / "m.keras")


def test_a_layer_that_starts_to_read_other_positions_in_training_loses_the_cache(make):
    translator = make(kt.Transformer, feed_forward_layer=own.CausalConvolution())
    kernels = [block.feed_forward.dense.kernel for block in translator.model.decoder.blocks]
    for value, cached in ((0.0, True), (0.3, False)):
        for kernel in kernels:
            kernel.assign(value * tf.eye(16))
        assert translator.graph().cached == cached


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float32", "mixed_bfloat16"])
def test_an_export_has_the_unregistered_subclass(make, tmp_path, dtype):
    kt.export.tflite(make(own.UnregisteredTanh, dtype=dtype), tmp_path / "m.tflite", beam=1)
    ((found,),), ((expected,),) = (
        kt.load_translator(tmp_path / "m.tflite").search([TEXT]),
        make(own.Tanh).search([TEXT], 1),
    )
    assert found == (expected.text, pytest.approx(expected.score, abs=1e-3), expected.status)
    assert expected.score != pytest.approx(make(kt.Transformer).search([TEXT], 1)[0][0].score, abs=0.01)


@pytest.mark.slow
def test_the_export_check_compares_with_the_given_model_and_not_with_its_copy(translator, pairs, tmp_path, monkeypatch):
    given, other = (
        kt.Translator(model, translator.tokenizers, max_length=40, split=False)
        for model in (translator.model, kt.Transformer(translator.model.config))
    )
    monkeypatch.setattr(kt.Translator, "for_inference", lambda self: other)
    with pytest.raises(ModelError, match="0 of 3 sample translations equal"):
        kt.export.saved_model(given, tmp_path / "1", beam=1, samples=[source for source, _ in pairs[:3]])


@pytest.mark.slow
def test_the_commands_need_import_for_the_users_classes(make, cli_process, pairs, tmp_path):
    translator = make(own.WithHighway)
    translator.save(tmp_path / "m.keras")
    refused = cli_process("translate", "m.keras", stdin=TEXT.encode(), cwd=tmp_path)
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "own>WithHighway, own>Highway" in refused.stderr and "--import MODULE" in refused.stderr

    shutil.copy(own.__file__, tmp_path / "mine.py")
    done = cli_process("translate", "m.keras", "--import", "mine", "--beam", 1, stdin=TEXT.encode(), cwd=tmp_path)
    assert done.stdout == translator.search([TEXT], 1)[0][0].text + "\n"

    (tmp_path / "p.tsv").write_text("".join(f"{text}\t{text}\n" for _, text in pairs[:9]), encoding="utf-8")
    options = "--data", "p.tsv", "--steps", 1, "--set", "dropout=0.2", "--out", "run"
    done = cli_process("train", "--from", "m.keras", "--import", own.__file__, *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    tuned = kt.load_translator(tmp_path / "run").model
    assert (type(tuned), tuned.config.dropout) == (own.WithHighway, 0.2)


def test_a_module_that_cannot_be_imported_is_named(cli, model_file):
    done = cli("translate", model_file, "--import", "no_such_module")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "--import no_such_module failed (ModuleNotFoundError" in done.stderr
