"""The model alone. tests/pretrained/test_bert.py holds its outputs against the formulas."""

import warnings

import keras
import numpy as np
import pytest
import tensorflow as tf

from keras_transformer.errors import DataError, ModelError, SettingsError
from keras_transformer.layers.learned_positions import LearnedPositions
from keras_transformer.models.bert.config import BertConfig
from keras_transformer.models.bert.model import Bert
from keras_transformer.text.wordpiece import WordPieceTokenizer

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "b", "中"]
INPUTS = {"ids": np.array([[2, 5, 3, 6, 3], [2, 7, 3, 0, 0]]), "segments": np.array([[0, 0, 0, 1, 1], [0] * 5])}


def tiny(tokenizer=None, dtype=None, **settings):
    shape = {"vocabulary_size": 8, "max_length": 6, "num_layers": 1, "width": 8, "inner_width": 16, "num_heads": 2}
    return Bert(BertConfig(**shape | settings), tokenizer, dtype=dtype)


@pytest.mark.parametrize("head", [{"head": "masked_language"}, {"head": "classifier", "classes": 3}], ids=str)
def test_one_file_holds_the_model_and_its_tokenizer(head, tmp_path):
    model = tiny(WordPieceTokenizer(PIECES, lowercase=True, max_length=6), **head)
    model.set_weights([np.random.default_rng(0).normal(size=weight.shape) for weight in model.weights])
    model.save(tmp_path / "bert.keras")
    loaded = keras.saving.load_model(tmp_path / "bert.keras")
    assert (loaded.config, len(loaded.weights)) == (model.config, len(model.weights))
    np.testing.assert_array_equal(loaded(loaded.tokenizer(["A 中"])), model(model.tokenizer(["a 中"])))


def test_a_later_format_is_refused():
    with pytest.raises(ModelError, match="format version 2"):
        Bert.from_config(tiny().get_config() | {"format_version": 2})


def test_in_a_users_model_it_hides_padding_and_saves(tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        bert = tiny()
        inputs = {key: keras.Input((None,), dtype="int32", name=key) for key in INPUTS}
        model = keras.Model(inputs, keras.layers.GlobalAveragePooling1D()(bert(inputs)))
        outputs = model(INPUTS)
    unpadded = {key: value[1:, :3] for key, value in INPUTS.items()}
    np.testing.assert_allclose(outputs[1], np.mean(bert(unpadded)[0], axis=0), atol=1e-5)
    model.save(tmp_path / "mean.keras")
    np.testing.assert_array_equal(keras.saving.load_model(tmp_path / "mean.keras")(INPUTS), outputs)


@pytest.mark.parametrize("dtype", ["float32", "mixed_float16"])
def test_the_masked_language_head_trains_the_shared_embedding(dtype):
    model = tiny(head="masked_language", dtype=dtype)
    with tf.GradientTape() as tape:
        logits = model(INPUTS, training=True)
        loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)(INPUTS["ids"], logits)
    assert logits.dtype == "float32"
    gradient = tf.convert_to_tensor(tape.gradient(loss, model.get_layer("token_embedding").embeddings)).numpy()
    assert np.isfinite(gradient).all()
    assert gradient[PIECES.index("[UNK]")].any()  # No input has that id, so this came through the head.


@pytest.mark.parametrize("max_length", [1, 3])
def test_more_tokens_than_positions_are_refused(max_length):
    layer, inputs = LearnedPositions(max_length), tf.zeros((1, 4, 2))
    with pytest.raises(DataError, match=f"4 tokens, but only {max_length} positions"):
        layer(inputs)
    traced = tf.function(layer, input_signature=[tf.TensorSpec((None, None, 2))])
    np.testing.assert_array_equal(traced(inputs[:, :max_length])[0], layer.table)
    with pytest.raises(tf.errors.InvalidArgumentError):
        traced(inputs)


@pytest.mark.parametrize(
    "settings", [{"head": "classifier"}, {"classes": 2}, {"head": "mlm"}, {"num_heads": 3}], ids=str
)
def test_settings_that_do_not_fit_are_refused(settings):
    with pytest.raises(SettingsError, match=next(iter(settings))):
        tiny(**settings)


@pytest.mark.parametrize("settings", [{"vocabulary_size": 7}, {"pad_id": 1}, {"max_length": 5}], ids=str)
def test_another_models_tokenizer_is_refused(settings):
    with pytest.raises(ModelError, match="has 8 ids, pads with 0 and allows 6"):
        tiny(WordPieceTokenizer(PIECES, max_length=6), **settings)
