"""What must hold for each public layer, used alone in a user's functional model."""

import warnings

import keras
import numpy as np
import pytest

from keras_transformer import layers

IDS = np.array([[4, 5, 6, 7], [8, 9, 0, 0]], "int32")


def residual(x):
    layer = layers.ResidualNorm(0.1, norm_first=True, epsilon=1e-3)
    return layer(x, keras.layers.Dense(8)(layer.before(x)))


USES = {
    "ScaledDotProductAttention": lambda ids, x, _: layers.ScaledDotProductAttention(0.1)(x, x, x),
    "AdditiveAttention": lambda ids, x, _: layers.AdditiveAttention(4, 0.1)(x, x),
    "MultiHeadAttention": lambda ids, x, _: layers.MultiHeadAttention(2, 0.1)(x, x, causal=True),
    "PaddingMask": lambda ids, x, _: layers.MultiHeadAttention(2)(x, x, layers.PaddingMask()(ids)),
    "CausalMask": lambda ids, x, _: layers.MultiHeadAttention(2)(x, x, layers.CausalMask()(x)),
    "TokenEmbedding": lambda ids, x, _: x,
    "PositionalEncoding": lambda ids, x, _: layers.PositionalEncoding()(x),
    "LearnedPositions": lambda ids, x, _: layers.LearnedPositions(6)(x),
    "FeedForward": lambda ids, x, _: layers.FeedForward(16, "gelu", 0.1)(x),
    "ResidualNorm": lambda ids, x, _: residual(x),
    "EncoderBlock": lambda ids, x, _: layers.EncoderBlock(2, 16, activation="swish")(x),
    "Encoder": lambda ids, x, _: layers.Encoder(2, 2, 16, norm_first=True)(x),
    "DecoderBlock": lambda ids, x, _: layers.DecoderBlock(2, 16, attention_dropout=0.1)(x, x),
    "Decoder": lambda ids, x, _: layers.Decoder(2, 2, 16, norm_first=True)(x, x),
    "Decoder with weights": lambda ids, x, _: layers.Decoder(1, 2, 16)(x, x, return_weights=True)[0],
    "OutputProjection": lambda ids, x, embedding: layers.OutputProjection(embedding)(x),
    "OutputProjection untied": lambda ids, x, embedding: layers.OutputProjection(embedding, tied=False)(x),
}
every_use = pytest.mark.parametrize("use", USES.values(), ids=USES)


def build(use):
    ids, embedding = keras.Input((None,), dtype="int32"), layers.TokenEmbedding(10, 8)
    return keras.Model(ids, use(ids, embedding(ids), embedding))


def test_every_public_layer_is_tried_here():
    assert set(layers.__all__) <= set(USES)


@every_use
def test_the_keras_mask_passes_through_and_padding_changes_nothing(use):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model = build(use)
        outputs = model(IDS)
    np.testing.assert_array_equal(outputs._keras_mask, IDS != 0)
    np.testing.assert_allclose(outputs[1, :2], model(IDS[1:, :2])[0], atol=1e-5)


@every_use
def test_a_saved_model_loads_with_the_same_weights_and_outputs(use, tmp_path):
    model = build(use)
    model.set_weights([np.random.default_rng(0).normal(size=weight.shape) for weight in model.weights])
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert len(loaded.weights) == len(model.weights)
    np.testing.assert_array_equal(loaded(IDS), model(IDS))


@every_use
@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_half_precision_stays_finite_even_on_a_row_of_padding(use, policy):
    keras.config.set_dtype_policy(policy)
    try:
        model = build(use)
    finally:
        keras.config.set_dtype_policy("float32")
    outputs = model(np.array([[4, 5], [0, 0]], "int32"), training=True)
    assert outputs.dtype == model.output.dtype
    assert np.isfinite(keras.ops.cast(outputs, "float32")).all()
