import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import keras_transformer as kt
from keras_transformer.training import SmoothedCrossEntropy, Trainer
from keras_transformer.training.batching import SIGNATURE

# Rows of very different lengths, so that a mean of the parts' means would be wrong.
LABELS = np.array([[5, 6, 7, 8, 3], [3, 0, 0, 0, 0], [9, 3, 0, 0, 0]], "int32")
INPUTS = {"source": LABELS[::-1].copy(), "target": np.where(LABELS, np.insert(LABELS[:, :-1], 0, 2, axis=1), 0)}
DATASET = tf.data.Dataset.from_tensors((INPUTS, LABELS))


def new_model(dtype=None, dropout=0.0):
    keras.utils.set_random_seed(0)
    shape = {"encoder_layers": 1, "decoder_layers": 1, "width": 8, "inner_width": 8, "num_heads": 2}
    return kt.Transformer.from_preset("tiny", 12, **shape, dropout=dropout, dtype=dtype)


def flat(arrays):
    return np.concatenate([np.ravel(tf.convert_to_tensor(array)) for array in arrays])


@pytest.fixture(scope="module")
def reference():
    """The loss and its gradient through the logits."""
    model = new_model()
    with tf.GradientTape() as tape:
        loss = SmoothedCrossEntropy()(LABELS, model(INPUTS))
    return float(loss), flat(tape.gradient(loss, model.trainable_variables))


def one_update(dtype=None, jit_compile=False, **options):
    """With plain gradient descent at rate 1, the change of the weights is the gradient."""
    model = new_model(dtype)
    before, trainer = flat(model.trainable_variables), Trainer(model, **options)
    trainer.compile(keras.optimizers.SGD(1.0), jit_compile=jit_compile)
    history = trainer.fit(DATASET, shuffle=False, verbose=0).history
    return history, before - flat(model.trainable_variables)


@pytest.mark.parametrize("options", [{}, {"accumulate": 2}, {"accumulate": 5}, {"jit_compile": True}], ids=str)
def test_an_update_follows_the_gradient_of_the_mean_over_tokens(reference, options):
    history, update = one_update(**options)
    assert history == {"loss": [pytest.approx(reference[0], rel=1e-5)], "tokens": [8]}
    assert_allclose(update, reference[1], atol=1e-5)


@pytest.mark.parametrize("accumulate", [1, 3])
def test_lanes_change_no_update_even_if_one_is_all_padding(reference, monkeypatch, accumulate):
    traced, compute = [], Trainer._loss_and_gradients
    tf.zeros([1])  # Starts TensorFlow's threads before the variable could affect them.
    monkeypatch.setenv("TF_NUM_INTRAOP_THREADS", "1")
    monkeypatch.setattr("keras_transformer.training.lanes.usable_cores", lambda: 4)
    monkeypatch.setattr(Trainer, "_loss_and_gradients", lambda *arguments: traced.append(1) or compute(*arguments))
    assert_allclose(one_update(accumulate=accumulate)[1], reference[1], atol=1e-5)
    assert len(traced) == 1


def test_a_regulariser_counts_once_in_lanes(reference, monkeypatch):
    tf.zeros([1])
    monkeypatch.setenv("TF_NUM_INTRAOP_THREADS", "1")
    monkeypatch.setattr("keras_transformer.training.lanes.usable_cores", lambda: 2)
    model = new_model()
    first, before = model.trainable_variables[0], flat(model.trainable_variables)
    first.regularizer, expected = keras.regularizers.L2(0.5), reference[1].copy()
    expected[: np.size(first.numpy())] += flat([first])
    trainer = Trainer(model)
    trainer.compile(keras.optimizers.SGD(1.0))
    trainer.fit(DATASET, shuffle=False, verbose=0)
    assert_allclose(before - flat(model.trainable_variables), expected, atol=1e-5)


def test_each_lane_and_each_step_drops_other_values(monkeypatch):
    """All rows are the same, so lanes with the same masks would give the loss of one lane."""
    tf.zeros([1])
    monkeypatch.setenv("TF_NUM_INTRAOP_THREADS", "1")
    losses = {}
    for lanes in (1, 3):
        monkeypatch.setattr("keras_transformer.training.lanes.usable_cores", lambda lanes=lanes: lanes)
        trainer = Trainer(new_model(dropout=0.5))
        trainer.compile(keras.optimizers.SGD(0.0))
        rows = DATASET.unbatch().take(1).repeat(lanes).batch(lanes)
        losses[lanes] = trainer.fit(rows, epochs=2, shuffle=False, verbose=0).history["loss"]
    assert np.diff(sorted([*losses[1], *losses[3]])).min() > 1e-4


@pytest.mark.parametrize("dtype", ["float32", "mixed_float16", "mixed_bfloat16"])
def test_clipping_scales_the_whole_gradient_at_any_precision(reference, dtype):
    _, update = one_update(dtype, clip_norm=0.25, accumulate=2)
    assert np.linalg.norm(reference[1]) > 0.5
    assert_allclose(
        update, 0.25 * reference[1] / np.linalg.norm(reference[1]), atol=1e-5 if dtype == "float32" else 5e-3
    )


def test_validation_loss_is_the_same_mean_and_keras_callbacks_store_the_transformer(reference, tmp_path):
    trainer = Trainer(new_model())
    trainer.compile(keras.optimizers.SGD(0.0))
    rows = [({name: ids[row : row + 1] for name, ids in INPUTS.items()}, LABELS[row : row + 1]) for row in range(3)]
    validation = tf.data.Dataset.from_generator(lambda: rows, output_signature=SIGNATURE)
    validation = validation.apply(tf.data.experimental.assert_cardinality(3))
    checkpoint = keras.callbacks.ModelCheckpoint(tmp_path / "model.keras", save_best_only=True)
    history = trainer.fit(DATASET, validation_data=validation, callbacks=[checkpoint], shuffle=False, verbose=0).history
    assert history["val_loss"] == [pytest.approx(reference[0], rel=1e-5)]
    assert_allclose(keras.saving.load_model(tmp_path / "model.keras")(INPUTS), trainer.model(INPUTS))


def test_dropout_is_on_in_training_only():
    trainer, batch = Trainer(new_model(dropout=0.5)), (INPUTS, LABELS)
    assert trainer.summed_loss(batch, training=True) != trainer.summed_loss(batch, training=True)
    assert trainer.summed_loss(batch) == trainer.summed_loss(batch)


def test_saved_weights_carry_the_optimizer_and_open_in_a_plain_transformer(tmp_path):
    first, second, plain = Trainer(new_model()), Trainer(new_model()), new_model()
    for trainer in (first, second):
        trainer.compile(kt.training.adam(0.1))
    first.fit(DATASET, epochs=2, shuffle=False, verbose=0)
    first.save_weights(tmp_path / "m.weights.h5")
    for model in (second, plain):
        model.load_weights(tmp_path / "m.weights.h5")
        assert_allclose(flat(model.trainable_variables), flat(first.trainable_variables))
    assert_allclose(flat(second.optimizer.variables), flat(first.optimizer.variables))


def test_replicas_drop_different_values(python):
    program = """
import keras, numpy as np, tensorflow as tf, keras_transformer as kt
from keras_transformer.training.cluster import Cluster
strategy = Cluster.detect(cpu_devices=2).strategy
with strategy.scope():
    model = kt.Transformer.from_preset("tiny", 12, encoder_layers=1, decoder_layers=1, width=8, dropout=0.5)
    trainer = kt.training.Trainer(model)
    trainer.compile(keras.optimizers.SGD(0.0))
ids = np.full((2, 6), 5, "int32")
trainer.fit(tf.data.Dataset.from_tensors(({"source": ids, "target": ids}, ids)), epochs=2, shuffle=False, verbose=0)
for variable in (trainer.mean_loss.total, model.non_trainable_variables[0]):
    print(len({part.numpy().tobytes() for part in strategy.experimental_local_results(variable.value)}))
"""
    done = python("-c", program)
    assert done.stdout.split() == ["2", "1"], done.stderr  # Two losses on equal rows, and one stored seed.
