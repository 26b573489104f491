"""Each variant of the Transformer on each target, against its formulas."""

import functools

import keras
import numpy as np
import own_models as own
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from formulas import Formulas, bucket
from numpy.testing import assert_allclose

import keras_transformer as kt
from keras_transformer.errors import SettingsError
from keras_transformer.layers.relative_positions import RelativePositionBias
from keras_transformer.models.config import ACTIVATIONS

RELATIVE = {"positions": "relative", "relative_buckets": 8, "relative_max_distance": 20}
# Variants that touch different layers share a row, since each row is exported twice.
VARIANTS = {
    "RMS norm, rotary positions": {"norm": "rms", "epsilon": 1e-2, "positions": "rotary"},
    "relative positions, free head width": {
        **RELATIVE,
        "head_width": 6,
        "num_heads": 3,
        "activation": "own>squared_relu",
    },
    "learned positions, gated": {"positions": "learned", "max_positions": 40, "gated": True, "activation": "swish"},
    "no biases, grouped queries": {
        "use_bias": False,
        "num_key_value_heads": 2,
        "activation": "mish",
        "norm_first": False,
    },
    "all of T5": {
        **RELATIVE,
        "norm": "rms",
        "gated": True,
        "activation": "gelu_tanh",
        "use_bias": False,
        "head_width": 2,
    },
    "own layers": {
        "attention_layer": own.CosineHeads(4, num_key_value_heads=1),
        "feed_forward_layer": own.Highway(),
        "norm_layer": own.DynamicTanh(),
        "num_key_value_heads": 1,
        "positions": "rotary",
    },
}
SOURCE = np.array([[5, 6, 7, 8, 9, 3], [8, 3, 0, 0, 0, 0]], "int32")
TARGETS = np.random.default_rng(0).integers(4, 99, (4, 9)).astype("int32")  # Two hypotheses for each source.
TEXTS = ["I", "The teacher sees the cat in the park every day."]


@pytest.fixture(scope="module", params=VARIANTS)
def translator(request, tokenizers):
    keras.utils.set_random_seed(0)
    model = kt.Transformer.from_preset("tiny", tokenizers[1].vocabulary_size, **own.SMALL | VARIANTS[request.param])
    return kt.Translator(own.randomized(model), tokenizers[1], length_ratio=3, split=False)


@pytest.fixture(scope="module")
def expected_logits(translator):
    formulas = Formulas(translator.model)
    return np.array([formulas.logits(np.trim_zeros(SOURCE[row // 2]), TARGETS[row]) for row in range(4)])


@pytest.fixture(scope="module")
def expected(translator):
    """What Keras finds at beam 4, each with the score that the formulas give to it."""
    sources = list(map(translator.source_tokenizer.encode, TEXTS))
    ids, lengths = tf.constant(keras.utils.pad_sequences(sources, padding="post")), tf.constant(list(map(len, sources)))
    signature = [tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([None], tf.int32)]
    search = tf.function(functools.partial(translator.graph().search, beam=4), signature, autograph=False)
    best, statuses = search(ids, lengths)
    outputs = [row[0, : length[0]].numpy().tolist() for row, length in zip(best.ids, best.lengths, strict=True)]
    assert len(outputs[-1]) > 30, "The TFLite cache grows every 15 steps."
    scores = (
        pytest.approx(Formulas(translator.model).score(*pair), abs=1e-3) for pair in zip(sources, outputs, strict=True)
    )
    return list(zip(map(translator.target_tokenizer.decode, outputs), scores, statuses[:, 0].numpy(), strict=True))


def test_the_whole_pass_follows_the_formulas(translator, expected_logits):
    assert_allclose(translator.model({"source": SOURCE.repeat(2, 0), "target": TARGETS}), expected_logits, atol=1e-4)


@pytest.mark.parametrize("cache_kind", ["growing", "written in place", "shared"])
def test_the_cached_step_equals_the_whole_pass(translator, expected_logits, cache_kind):
    def in_place(cached, new, position):
        return tf.concat([cached[:, :, :position], new, cached[:, :, position + 1 :]], 2)

    model, steps = translator.model, 4
    memory = model.encode(SOURCE)
    cache = model.decoder.empty_cache(*{"growing": [4], "written in place": [4, 7], "shared": [2]}[cache_kind])
    for position in range(steps):
        visible = np.tile(np.eye(2, dtype=bool), (2, 1, position + 1))
        options = {"growing": {}, "written in place": {"write": in_place}, "shared": {"visible": visible}}[cache_kind]
        logits, cache = model.decode_step(TARGETS[:, position], position, cache, memory, **options)
        assert_allclose(logits, expected_logits[:, position], atol=1e-4)


@pytest.mark.slow
def test_keras_after_saving_and_loading(translator, expected, tmp_path):
    translator.save(tmp_path / "m.keras")
    loaded = kt.load_translator(tmp_path / "m.keras")
    assert (loaded.model.config, loaded.graph().cached) == (translator.model.config, True)
    assert [best for (best,) in loaded.search(TEXTS, 4)] == expected


@pytest.mark.slow
def test_saved_model(translator, expected, tmp_path):
    kt.export.saved_model(translator, tmp_path / "1", samples=TEXTS)
    assert [best for (best,) in kt.load_translator(tmp_path / "1").search(TEXTS)] == expected


@pytest.mark.slow
@pytest.mark.filterwarnings("error:.*plain graph")
def test_tflite(translator, expected, tmp_path):
    kt.export.tflite(translator, tmp_path / "m.tflite", samples=TEXTS)
    run = Interpreter(str(tmp_path / "m.tflite")).get_signature_runner("translate")
    outputs = [run(text=np.frombuffer(text.encode(), np.uint8)) for text in TEXTS]
    assert [(out["translation"].tobytes().decode(), float(out["score"]), out["status"]) for out in outputs] == expected


@pytest.mark.slow
@pytest.mark.filterwarnings("error:.*plain graph")
def test_relative_positions_in_tflite_s_greedy_cache(tokenizers, tmp_path):
    model = own.randomized(kt.Transformer.from_preset("tiny", tokenizers[1].vocabulary_size, **own.SMALL | RELATIVE))
    report = kt.export.tflite(
        kt.Translator(model, tokenizers[1], split=False), tmp_path / "m.tflite", beam=1, samples=TEXTS
    )
    assert (report.identical, report.score_drift) == (2, pytest.approx(0, abs=1e-5))


@pytest.mark.parametrize("bidirectional", [True, False])
def test_the_default_buckets_are_t5s(bidirectional):
    layer = RelativePositionBias(1, bidirectional)
    layer.build()
    layer.table.assign(np.arange(32)[:, None])
    found = layer(np.array([300], "int32"), np.arange(601, dtype="int32"))[0, 0, 0]
    assert found.numpy().tolist() == [bucket(offset, bidirectional, 32, 128) for offset in range(-300, 301)]


def test_every_keras_activation_is_offered_and_runs():
    needs_arguments, layers = {"threshold"}, {"get", "serialize", "deserialize"}
    assert {name for name in dir(keras.activations) if name[0] != "_"} - layers - needs_arguments < set(ACTIVATIONS)
    for name in ACTIVATIONS:
        layer = kt.layers.FeedForward(6, name, gated=True)
        assert type(layer).from_config(layer.get_config())(np.ones((1, 2, 4), "float32")).shape == (1, 2, 4)
    for function, name in ((keras.activations.mish, "mish"), (own.squared_relu, "own>squared_relu")):
        assert kt.TransformerConfig(vocabulary_size=9, activation=function).activation == name


def test_learned_positions_bound_the_source_and_the_translation(tokenizers):
    model = kt.Transformer.from_preset(
        "tiny", tokenizers[1].vocabulary_size, **own.SMALL, positions="learned", max_positions=8
    )
    translator = kt.Translator(model, tokenizers[1])
    assert (translator.max_length, translator.max_translation_length) == (7, 7)
    found = translator.search(["I", "I " * 8], 1, options=kt.SearchOptions(min_length=50))
    assert [best.status for (best,) in found] == [kt.Status.REACHED_LIMIT, kt.Status.TOO_LONG]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"activation": "rellu"}, 'Did you mean "relu"'),
        ({"num_key_value_heads": 3}, "must divide num_heads"),
        ({"positions": "rotary", "head_width": 3}, "even head_width"),
        ({"positions": "alibi"}, "one of sinusoidal"),
        ({"relative_max_distance": 16}, "half of relative_buckets"),
        ({"feed_forward_layer": own.Highway}, "must be a Keras layer"),
        ({"attention_layer": keras.layers.MultiHeadAttention(2, 4), "positions": "rotary"}, "sinusoidal or learned"),
    ],
)
def test_a_variant_that_cannot_work_is_named(overrides, message):
    with pytest.raises(SettingsError, match=message):
        kt.Transformer.from_preset("tiny", 20, **own.SMALL | overrides)
