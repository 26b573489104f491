import json
import shutil

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose

import keras_transformer as kt
from keras_transformer.errors import ModelError, SettingsError

SOURCE = np.array([[5, 6, 7, 3], [8, 3, 0, 0]], "int32")
TARGET = np.array([[2, 9, 10, 11, 12], [2, 13, 14, 15, 16]], "int32")
INPUTS = {"source": SOURCE, "target": TARGET}
SMALL = {"encoder_layers": 1, "decoder_layers": 2, "width": 16, "inner_width": 32}


@pytest.fixture(
    scope="module",
    params=[{"norm_first": False}, {"target_vocabulary_size": 30}, {"tie_output": False}],
    ids=["shared", "separate", "untied"],
)
def model(request):
    return kt.Transformer.from_preset("tiny", 20, **SMALL, **request.param)


def test_a_later_target_token_changes_no_earlier_output(model):
    changed = np.where(np.arange(5) == 3, 17, TARGET)
    before, after = model(INPUTS), model({"source": SOURCE, "target": changed})
    assert_allclose(after[:, :3], before[:, :3], atol=1e-6)
    assert np.abs(after[:, 3:] - before[:, 3:]).max(axis=-1).min() > 1e-3


def test_padding_changes_no_output(model):
    padded = {name: np.pad(ids, [(0, 1), (0, 3)]) for name, ids in INPUTS.items()}
    assert_allclose(model(padded)[:2, :5], model(INPUTS), atol=1e-5)


def test_cached_decoding_equals_uncached_with_several_hypotheses_a_sentence(model):
    targets = np.concatenate([TARGET, TARGET[:, ::-1], TARGET + 1], axis=1).reshape(6, 5)
    expected = model({"source": np.repeat(SOURCE, 3, axis=0), "target": targets})
    memory, cache = model.encode(SOURCE), model.decoder.empty_cache(6)
    for position in range(5):
        logits, cache = model.decode_step(targets[:, position], position, cache, memory)
        assert_allclose(logits, expected[:, position], atol=1e-5)


def test_hypotheses_that_share_a_cache_each_see_only_their_own_tokens(model):
    targets = np.concatenate([TARGET, TARGET[:, ::-1], TARGET + 1], axis=1).reshape(6, 5)
    expected = model({"source": np.repeat(SOURCE, 3, axis=0), "target": targets})
    memory, cache = model.encode(SOURCE), model.decoder.empty_cache(2)
    for position in range(5):
        visible = np.tile(np.eye(3, dtype=bool), (2, 1, position + 1))
        logits, cache = model.decode_step(targets[:, position], position, cache, memory, visible=visible)
        assert_allclose(logits, expected[:, position], atol=1e-5)


def test_the_hidden_states_are_those_of_the_functional_graph(model):
    assert_allclose(model.projection(model.hidden_states(INPUTS)), model(INPUTS), atol=1e-6)


def test_a_loaded_model_gives_the_same_logits_and_keeps_its_ties(model, tmp_path):
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert loaded.config == model.config
    assert_allclose(loaded(INPUTS), model(INPUTS))
    assert (loaded.projection.embedding.table is loaded.target_embedding.table) == model.config.tie_output
    assert (loaded.source_embedding is loaded.target_embedding) == (model.config.target_vocabulary_size is None)


def test_it_is_a_functional_model_that_keras_can_take_apart(model):
    lines = []
    model.summary(print_fn=lambda text, **_: lines.append(text))
    assert "encoder" in "".join(lines)
    assert keras.Model(model.input, model.get_layer("encoder").output)(INPUTS).shape == (2, 4, 16)


@pytest.mark.skipif(not shutil.which("dot"), reason="plot_model needs Graphviz")
def test_plot_model_draws_it(model, tmp_path):
    keras.utils.plot_model(model, str(tmp_path / "model.png"), show_shapes=True, dpi=40)
    assert (tmp_path / "model.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_a_users_own_dataset_loss_metric_and_checkpoint_work_and_skip_padding(tmp_path):
    model = kt.Transformer.from_preset("tiny", 20, **SMALL, dropout=0.0)
    inputs = {"source": SOURCE, "target": np.array([[2, 9, 10], [2, 0, 0]], "int32")}
    labels = np.array([[9, 10, 3], [3, 0, 0]], "int32")
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(0.02), loss, weighted_metrics=["sparse_categorical_accuracy"])
    checkpoint = keras.callbacks.ModelCheckpoint(tmp_path / "model.keras", save_freq=25)
    history = model.fit(inputs, labels, epochs=25, callbacks=[checkpoint], verbose=0).history
    assert history["sparse_categorical_accuracy"][-1] == 1
    assert_allclose(keras.saving.load_model(tmp_path / "model.keras")(inputs), model(inputs))


def count_by_formula(config):
    d, inner = config.width, config.inner_width
    attention, feed_forward, norm = 4 * (d * d + d), 2 * d * inner + inner + d, 2 * d
    encoder = config.encoder_layers * (attention + feed_forward + 2 * norm)
    decoder = config.decoder_layers * (2 * attention + feed_forward + 3 * norm)
    return config.vocabulary_size * d + encoder + decoder + 2 * norm * config.norm_first


@pytest.mark.parametrize(
    ("preset", "table_3", "documented"),
    [("base", (6, 6, 512, 2048, 8, 0.1), 63_082_496), ("big", (6, 6, 1024, 4096, 16, 0.3), 214_245_376)],
)
def test_base_and_big_have_the_papers_shapes(preset, table_3, documented):
    with keras.StatelessScope(initialize_variables=False):  # Counting needs no memory for the weights.
        model = kt.Transformer.from_preset(preset, 37_000)
    c = model.config
    assert (c.encoder_layers, c.decoder_layers, c.width, c.inner_width, c.num_heads, c.dropout) == table_3
    assert not c.norm_first
    assert model.count_params() == count_by_formula(c) == documented
    keras.utils.clear_session()


@pytest.mark.parametrize(
    ("preset", "overrides", "message"),
    [
        ("tinny", {}, 'Did you mean "tiny"'),
        ("tiny", {"droput": 0.1}, 'Did you mean "dropout"'),
        ("tiny", {"num_heads": 3}, "must divide"),
        ("tiny", {"dropout": 1.0}, "below 1"),
        ("tiny", {"width": "wide"}, "whole number"),
    ],
)
def test_a_wrong_setting_is_named(preset, overrides, message):
    with pytest.raises(SettingsError, match=message):
        kt.Transformer.from_preset(preset, 20, **overrides)


def test_numpy_sizes_and_the_precision_survive_the_configuration():
    model = kt.Transformer.from_preset("tiny", np.int64(20), **SMALL, dtype="mixed_bfloat16")
    copy = kt.Transformer.from_config(json.loads(json.dumps(model.get_config())))
    assert (copy.config.vocabulary_size, copy.decoder.compute_dtype) == (20, "bfloat16")


def test_a_model_from_a_later_release_is_refused(model):
    with pytest.raises(ModelError, match="format version 99"):
        kt.Transformer.from_config({**model.get_config(), "format_version": 99})
