import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.models.copies import copy_for_training
from keras_transformer.training.encoded import EncodedPairs
from keras_transformer.training.replay import Replay, ReplayTrainer

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def lesson(pairs):
    """Every target is the same, so a model that learns only these forgets how to translate."""
    return [(f"@@{source[:2]}", "You you you.") for source, _ in pairs[:20]]


@pytest.fixture(scope="module")
def replay(translator, lesson):
    corpus = EncodedPairs.encode(lesson, translator.tokenizers, 40, lambda pair, reason: None)
    return Replay(translator, corpus, weight=4.0, seed=0)


def test_the_parent_itself_has_no_gradient_and_a_changed_model_a_higher_loss(translator, replay):
    model = copy_for_training(translator.model, "float32", {"dropout": 0.3})
    with tf.GradientTape() as tape:
        unchanged = replay.loss(model, tf.constant(1001))
    assert tf.linalg.global_norm(tape.gradient(unchanged, model.trainable_variables)) < 1e-3
    table = model.target_embedding.table
    table.assign_add(keras.random.normal(table.shape, stddev=0.05, seed=0))
    assert replay.loss(model, tf.constant(1001)) > unchanged + 0.1


def test_a_model_learns_its_lesson_and_forgets_less_than_without_replay(translator, replay, lesson, pairs):
    def losses_after_training(make_trainer):
        model = copy_for_training(translator.model, "float32", {})
        trainer = make_trainer(model)
        trainer.compile(kt.training.adam(0.003))
        trainer.fit(kt.token_batches(lesson, translator.tokenizers), epochs=60, shuffle=False, verbose=0)
        assert len(trainer.variables) == len(model.variables)  # The parent is not among them.
        batches = (next(iter(kt.token_batches(each, translator.tokenizers))) for each in (lesson, pairs[:100]))
        return np.array([trainer.summed_loss(batch) / trainer.count_tokens(batch) for batch in batches])

    plain = losses_after_training(lambda model: kt.training.Trainer(model, 0.0))
    replayed = losses_after_training(lambda model: ReplayTrainer(replay, model, 0.0))
    assert replayed[0] < 0.5
    assert replayed[1] < plain[1] / 2
