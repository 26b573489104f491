"""The layers against the paper's formulas in NumPy."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

from keras_transformer import layers
from keras_transformer.layers.dropout import Dropout
from keras_transformer.layers.layer_norm import LayerNorm


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype("float32")


def randomized(layer, *inputs):
    layer(*inputs)
    layer.set_weights([normal(*weight.shape, seed=index) / 2 for index, weight in enumerate(layer.weights)])
    return layer


def attention(query, key, value, mask=True):
    scores = np.where(mask, query @ key.swapaxes(-1, -2) / np.sqrt(query.shape[-1]), -np.inf)
    weights = np.exp(scores) / np.exp(scores).sum(-1, keepdims=True)
    return weights @ value, weights


def dense(layer, x):
    return x @ layer.kernel.numpy() + layer.bias.numpy()


def multi_head(layer, query, memory, mask=True, record=None):
    """`record` is a list that gets the weights, [batch, heads, target, source]."""
    projected = dense(layer.query_dense, query), dense(layer.key_dense, memory), dense(layer.value_dense, memory)
    heads = zip(*(np.split(tensor, layer.num_heads, axis=-1) for tensor in projected), strict=True)
    outputs, weights = zip(*(attention(*head, mask) for head in heads), strict=True)
    if record is not None:
        record.append(np.stack(weights, axis=1))
    return dense(layer.output_dense, np.concatenate(outputs, axis=-1))


def norm(layer, x):
    standard = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
    return standard * layer.gamma.numpy() + layer.beta.numpy()


def residual(layer, x, sublayer):
    return x + sublayer(norm(layer.norm, x)) if layer.norm_first else norm(layer.norm, x + sublayer(x))


def feed_forward(layer, x):
    return dense(layer.output_dense, np.maximum(0, dense(layer.inner_dense, x)))


def encoder_block(block, x, mask=True, record=None):
    x = residual(block.self_attention_residual, x, lambda x: multi_head(block.self_attention, x, x, mask, record))
    return residual(block.feed_forward_residual, x, lambda x: feed_forward(block.feed_forward, x))


def decoder_block(block, x, memory, mask=True, records=(None, None)):
    causal, (own, cross) = np.tri(x.shape[1]) > 0, records
    x = residual(block.self_attention_residual, x, lambda x: multi_head(block.self_attention, x, x, causal, own))
    x = residual(block.cross_attention_residual, x, lambda x: multi_head(block.cross_attention, x, memory, mask, cross))
    return residual(block.feed_forward_residual, x, lambda x: feed_forward(block.feed_forward, x))


def test_attention_is_equation_1():
    query, key, value = normal(2, 3, 4, 8), normal(2, 3, 5, 8), normal(2, 3, 5, 6)
    mask = (normal(2, 1, 4, 5) > 0) | (np.arange(5) == 0)
    found = layers.ScaledDotProductAttention()(query, key, value, mask, return_weights=True)
    for tensor, expected in zip(found, attention(query, key, value, mask), strict=True):
        assert_allclose(tensor, expected, atol=1e-5)


def test_multi_head_attention_joins_separate_heads_over_a_memory_of_another_width():
    query, memory = normal(2, 3, 8), normal(2, 5, 6)
    layer, mask = randomized(layers.MultiHeadAttention(4), query, memory), np.arange(5) < np.array([[[5]], [[2]]])
    assert_allclose(layer(query, memory, mask), multi_head(layer, query, memory, mask), atol=1e-5)


def test_additive_attention_is_bahdanaus_formula():
    query, memory = normal(2, 3, 6), normal(2, 5, 8)
    layer = randomized(layers.AdditiveAttention(4), query, memory)
    w, u, v = (part.kernel.numpy() for part in (layer.query_dense, layer.key_dense, layer.score_dense))
    allowed, real = (normal(2, 3, 5) > 0) | (np.arange(5) == 0), np.arange(5) < np.array([[5], [3]])
    context, weights = layer(query, memory, allowed, memory_mask=real, return_weights=True)
    for b, i in np.ndindex(2, 3):
        energies = np.array([np.tanh(query[b, i] @ w + state @ u) @ v[:, 0] for state in memory[b]])
        expected = np.exp(energies) * allowed[b, i] * real[b]
        assert_allclose(weights[b, i], expected / expected.sum(), atol=1e-5)
        assert_allclose(context[b, i], expected / expected.sum() @ memory[b], atol=1e-5)
    one_state = layer(query[:, 1], memory, allowed[:, 1:2], memory_mask=real, return_weights=True)
    for found, of_all in zip(one_state, (context, weights), strict=True):
        assert_allclose(found, of_all[:, 1], atol=1e-5)


def test_additive_attention_refuses_a_memory_that_is_not_a_sequence():
    with pytest.raises(ValueError, match=r"memory \[batch, source, width\]"):
        layers.AdditiveAttention(4)(normal(2, 8), normal(2, 8))


def test_heads_that_do_not_divide_the_width_are_refused():
    with pytest.raises(ValueError, match="must divide"):
        layers.MultiHeadAttention(3)(normal(1, 2, 8), normal(1, 2, 8))


@pytest.mark.parametrize(("length", "width"), [(3000, 16), (4, 7)])
def test_positions_are_sines_on_even_and_cosines_on_odd_dimensions(length, width):
    expected = np.array(
        [
            [(np.cos if j % 2 else np.sin)(position / 10000 ** (2 * (j // 2) / width)) for j in range(width)]
            for position in range(length)
        ]
    )
    x = normal(1, length, width)
    assert_allclose(layers.PositionalEncoding()(x), x + expected, atol=5e-4)
    assert_allclose(layers.PositionalEncoding()(x[:, 2:], start=2), (x + expected)[:, 2:], atol=5e-4)


def test_the_embedding_is_scaled_and_the_projection_uses_its_table():
    embedding, ids, hidden = layers.TokenEmbedding(10, 16), np.array([[3, 9]]), normal(1, 2, 16)
    assert_allclose(embedding(ids), 4 * embedding.table.numpy()[ids], atol=1e-6)
    assert_allclose(layers.OutputProjection(embedding)(hidden), hidden @ embedding.table.numpy().T, atol=1e-5)


@pytest.mark.parametrize("norm_first", [False, True])
def test_the_encoder_block_is_the_left_of_figure_1(norm_first):
    x = normal(2, 3, 8)
    block = randomized(layers.EncoderBlock(2, 16, norm_first=norm_first), x)
    assert_allclose(block(x), encoder_block(block, x), atol=1e-4)


@pytest.mark.parametrize("norm_first", [False, True])
def test_the_decoder_block_is_the_right_of_figure_1(norm_first):
    x, memory = normal(2, 3, 8), normal(2, 5, 8)
    block = randomized(layers.DecoderBlock(2, 16, norm_first=norm_first), x, memory)
    assert_allclose(block(x, memory), decoder_block(block, x, memory), atol=1e-4)


@pytest.mark.parametrize("norm_first", [False, True])
def test_the_encoder_returns_the_weights_of_each_layer_and_head(norm_first):
    x, mask, expected = normal(2, 5, 8), np.arange(5) < np.array([[5], [2]]), []
    encoder = randomized(layers.Encoder(3, 2, 16, norm_first=norm_first), x)
    outputs, weights = encoder(x, mask=mask, return_weights=True)
    assert_allclose(outputs, encoder(x, mask=mask))
    for block in encoder.blocks:
        x = encoder_block(block, x, mask[:, None], expected)
    assert_allclose(weights, np.stack(expected, axis=1), atol=1e-4)


@pytest.mark.parametrize("norm_first", [False, True])
def test_the_decoder_returns_the_weights_of_self_attention_and_then_of_cross_attention(norm_first):
    x, memory, mask, expected = normal(2, 4, 8), normal(2, 5, 8), np.arange(5) < np.array([[5], [2]]), ([], [])
    decoder = randomized(layers.Decoder(3, 2, 16, norm_first=norm_first), x, memory)
    outputs, *weights = decoder(x, memory, memory_mask=mask, return_weights=True)
    assert_allclose(outputs, decoder(x, memory, memory_mask=mask))
    for block in decoder.blocks:
        x = decoder_block(block, x, memory, mask[:, None], expected)
    for found, by_layer in zip(weights, expected, strict=True):
        assert_allclose(found, np.stack(by_layer, axis=1), atol=1e-4)


@pytest.mark.parametrize(
    ("make", "shapes"),
    [
        (lambda: layers.EncoderBlock(2, 16), {"inputs": (4, 8)}),
        (lambda: layers.Encoder(3, 2, 16), {"inputs": (4, 8)}),
        (lambda: layers.DecoderBlock(2, 16), {"inputs": (4, 8), "memory": (5, 6)}),
        (lambda: layers.Decoder(3, 2, 16), {"inputs": (4, 8), "memory": (5, 6)}),
        (lambda: layers.AdditiveAttention(3), {"query": (4, 8), "memory": (5, 6)}),
        (lambda: layers.AdditiveAttention(3), {"query": (8,), "memory": (5, 6)}),
    ],
)
def test_a_functional_model_knows_the_shapes_of_the_weights(make, shapes):
    inputs = {name: keras.Input(shape, batch_size=7, name=name) for name, shape in shapes.items()}
    model = keras.Model(inputs, make()(**inputs, return_weights=True))
    found = model({name: normal(7, *shape) for name, shape in shapes.items()})
    assert [tuple(tensor.shape) for tensor in found] == [tensor.shape for tensor in model.outputs]


def test_the_hand_written_gradient_of_layer_normalisation_equals_that_of_keras():
    x, upstream = tf.constant(3 * normal(2, 3, 8) + 1), tf.constant(normal(2, 3, 8, seed=1))
    ours, stock = (randomized(layer, x) for layer in (LayerNorm(), keras.layers.LayerNormalization(epsilon=1e-5)))
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        outputs = ours(x, training=True), stock(x)
    found, expected = (tape.gradient(y, [x, *n.weights], upstream) for y, n in zip(outputs, (ours, stock), strict=True))
    for one, other in zip(found, expected, strict=True):
        assert_allclose(one, other, atol=1e-5)


@pytest.mark.parametrize("width", [100, 101])
def test_dropout_drops_at_its_rate_independently_and_keeps_the_mean(width):
    keras.utils.set_random_seed(0)
    layer, ones = Dropout(0.3), np.ones((2000, width), "float32")
    first, second = (layer(ones, training=True).numpy() for _ in range(2))
    assert (first == 0).mean() == pytest.approx(0.3, abs=0.005)
    assert first.mean() == pytest.approx(1, abs=0.01)
    assert ((first == 0) & (second == 0)).mean() == pytest.approx(0.09, abs=0.005)
    assert ((first[:, :-1] == 0) & (first[:, 1:] == 0)).mean() == pytest.approx(0.09, abs=0.005)
    assert_allclose(layer(ones), ones)
