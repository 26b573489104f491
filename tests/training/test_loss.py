import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import keras_transformer as kt
from keras_transformer.training import SmoothedCrossEntropy, WarmupSchedule, adam
from keras_transformer.training.loss import fused_cross_entropy
from keras_transformer.training.optimizer import muon


def one_hot_formula(logits, labels, smoothing):
    size = logits.shape[-1]
    wanted = (1 - smoothing) * tf.one_hot(labels, size, dtype=logits.dtype) + smoothing / size
    return -tf.reduce_sum(wanted * tf.nn.log_softmax(logits), axis=-1)


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
@pytest.mark.parametrize("scale", [1, 30])
@pytest.mark.parametrize("biased", [False, True])
def test_the_fused_loss_and_its_gradient_equal_the_one_hot_formula(smoothing, scale, biased):
    random = np.random.default_rng(0)
    hidden, table = (
        tf.constant(scale * random.normal(size=(9, 6)), "float32"),
        tf.Variable(random.normal(size=(13, 6)), dtype="float32"),
    )
    labels, upstream = random.integers(13, size=9), tf.constant(random.normal(size=9), "float32")
    biases = [tf.constant(random.normal(size=13), "float32")] * biased
    sources = [hidden, table, *biases]
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(sources)
        found = fused_cross_entropy(hidden, tf.convert_to_tensor(table), labels, smoothing, *biases)
        expected = one_hot_formula(tf.matmul(hidden, table, transpose_b=True) + sum(biases), labels, smoothing)
    assert_allclose(found, expected, atol=2e-5 * scale)
    for one, other in zip(*(tape.gradient(loss, sources, upstream) for loss in (found, expected)), strict=True):
        assert_allclose(tf.convert_to_tensor(one), other, atol=2e-5 * scale)


@pytest.mark.parametrize("masked", [False, True])
def test_the_loss_on_logits_is_the_mean_over_labels_that_are_not_padding(masked):
    logits, labels = tf.random.stateless_normal((2, 3, 7), (1, 2)), np.array([[4, 5, 3], [3, 0, 0]])
    expected = tf.reduce_mean(one_hot_formula(logits, labels, 0.2)[labels != 0])
    if masked:
        logits._keras_mask = tf.constant(labels != 0)
    loss = keras.losses.deserialize(keras.losses.serialize(SmoothedCrossEntropy(0.2)))
    assert_allclose(loss(labels, logits), expected, rtol=1e-5)


@pytest.mark.parametrize("step", [1, 100, 4000, 100_000])
def test_the_optimizer_is_the_papers(step):
    optimizer = keras.optimizers.deserialize(keras.optimizers.serialize(adam(WarmupSchedule.from_width(512))))
    optimizer.iterations.assign(step - 1)
    assert float(optimizer.learning_rate) == pytest.approx(512**-0.5 * min(step**-0.5, step * 4000**-1.5), rel=1e-5)
    assert (optimizer.beta_1, optimizer.beta_2, optimizer.epsilon) == (0.9, 0.98, 1e-9)


def test_the_fused_optimizer_takes_the_steps_of_the_stock_one():
    random = np.random.default_rng(0)
    start, gradients = random.normal(size=(3, 4)), random.normal(size=(5, 3, 4)).astype("float32")
    schedule = WarmupSchedule(0.1, 2)
    results = []
    for optimizer in (adam(schedule), keras.optimizers.Adam(schedule, 0.9, 0.98, 1e-9)):
        weight = keras.Variable(start, dtype="float32")
        for gradient in gradients:
            optimizer.apply([tf.constant(gradient)], [weight])
        results.append(weight.numpy())
    assert_allclose(*results, atol=1e-5)
    assert np.abs(results[0] - start).max() > 0.1


@pytest.mark.parametrize("positions", ["learned", "relative"])
def test_muon_gives_the_blocks_orthogonal_updates_and_all_else_those_of_adam(positions):
    shape = {"encoder_layers": 1, "decoder_layers": 1, "width": 8, "inner_width": 16, "num_heads": 2}
    config = kt.TransformerConfig(vocabulary_size=20, positions=positions, tie_output=False, **shape)
    weights, random, rate = kt.Transformer(config).trainable_variables, np.random.default_rng(0), 0.01
    before = [weight.numpy() for weight in weights]
    gradients = [random.normal(size=weight.shape).astype("float32") for weight in weights]
    muon(rate).apply(gradients, weights)
    for weight, start, gradient in zip(weights, before, gradients, strict=True):
        if weight.name == "kernel":
            step = (start * (1 - 0.1 * rate) - weight.numpy()) / (rate * 0.2 * max(weight.shape) ** 0.5)
            assert np.median(np.linalg.svdvals(step)) == pytest.approx(1, abs=0.35), weight.path
        else:  # Adam's first step is the gradient's sign.
            assert_allclose(start - weight.numpy(), rate * np.sign(gradient), rtol=1e-3, err_msg=weight.path)
