"""Fine-tune without forgetting, though the corpus that made the model is not at hand.

The model as it was translates sentences of random pieces. At each step, the model in training has to predict its
distributions for some of those pairs (Li and Hoiem 2016, "Learning without Forgetting"). That costs nothing until it
drifts, and the user's sentences are unlike these, so it can still learn them.
"""

import itertools
from typing import Any

import keras
import numpy as np
import regex
import tensorflow as tf

from keras_transformer.runtime.results import Status
from keras_transformer.text.random_text import random_texts
from keras_transformer.training.batching import Batches
from keras_transformer.training.encoded import EncodedPairs
from keras_transformer.training.trainer import Batch, Trainer
from keras_transformer.translator.translator import Translator

_MOST_SENTENCES, _BATCH_TOKENS = 4000, 384
# Sentences are up to as long as most of the user's, within these bounds, in pieces.
_SHORTEST, _LONGEST_AT_LEAST, _LONGEST_AT_MOST = 2, 10, 40
_SHARE_WITH_A_STOP = 0.9
_STOP = regex.compile(r"\p{Sentence_Terminal}")


class Replay:
    """The model as it was, and its translations of random sentences in batches."""

    def __init__(self, parent: Translator, corpus: EncodedPairs, weight: float, seed: int) -> None:
        self._parent, self._weight, self._pad_id = parent.model, weight, parent.tokenizers[1].pad_id
        sources = _random_sentences(parent, corpus, seed)
        found = zip(sources, parent.search(sources, beam=1), strict=True)
        pairs = [(source, best.text) for source, (best,) in found if best.status == Status.OK]
        # A weak model may end no translation. Its source is then as good a start for the decoder as any.
        pairs = pairs or [(source, parent.target_languages.split(source)[1]) for source in sources]
        encoded = EncodedPairs.encode(pairs, parent.tokenizers, parent.max_length, lambda pair, reason: None)
        batches = Batches(encoded, _BATCH_TOKENS, seed=seed)
        arrays = [tf.nest.flatten(batch) for batch in itertools.islice(batches.iterate(), len(batches))]
        self._count, self._parts = len(arrays), [_Matrices(part) for part in zip(*arrays, strict=True)]

    def loss(self, model: keras.Model, number: tf.Tensor) -> tf.Tensor:
        """Return the weighted cross-entropy from the parent's predictions to the model's, on this batch."""
        source, target, labels = (part.take(number % self._count) for part in self._parts)
        # With dropout the model would differ from its parent from the start, and learn less of the user's pairs.
        before, now = (each({"source": source, "target": target}, training=False) for each in (self._parent, model))
        losses = -tf.reduce_sum(tf.stop_gradient(tf.nn.softmax(before)) * tf.nn.log_softmax(now), axis=-1)
        real = tf.cast(labels != self._pad_id, tf.float32)
        return self._weight * tf.reduce_sum(losses * real) / tf.reduce_sum(real)


class ReplayTrainer(Trainer):
    """Adds the gradient of a replayed batch to each update. The step decides which, so a run can resume."""

    def __init__(self, replay: Replay, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._replay = replay

    def _accumulated(self, batch: Batch, weight: tf.Tensor) -> list[tf.Tensor]:
        loss, *gradients = super()._accumulated(batch, weight)
        replicas = tf.distribute.get_replica_context()
        count, own = replicas.num_replicas_in_sync, tf.cast(replicas.replica_id_in_sync_group, tf.int32)
        with tf.GradientTape() as tape:
            drift = self._replay.loss(self.model, tf.cast(self.optimizer.iterations, tf.int32) * count + own)
            drift = self.optimizer.scale_loss(drift / count)
        terms = tape.gradient(drift, self.model.trainable_variables, unconnected_gradients="zero")
        return [loss, *(gradient + tf.convert_to_tensor(term) for gradient, term in zip(gradients, terms, strict=True))]


class _Matrices:
    """Matrices of different shapes, of which a graph can take one by its number."""

    def __init__(self, matrices: tuple[np.ndarray, ...]) -> None:
        self._values = np.concatenate([matrix.ravel() for matrix in matrices])
        self._shapes = np.array([matrix.shape for matrix in matrices], np.int32)
        self._bounds = np.cumsum([0, *(matrix.size for matrix in matrices)], dtype=np.int32)

    def take(self, number: tf.Tensor) -> tf.Tensor:
        values = tf.constant(self._values)[tf.gather(self._bounds, number) : tf.gather(self._bounds, number + 1)]
        return tf.reshape(values, tf.gather(self._shapes, number))


def _random_sentences(parent: Translator, corpus: EncodedPairs, seed: int) -> list[str]:
    generator, vocabulary = np.random.default_rng(seed), parent.source_tokenizer.model_proto
    longest = int(np.clip(np.quantile(corpus.lengths[:, 0], 0.9), _LONGEST_AT_LEAST, _LONGEST_AT_MOST))
    count = min(_MOST_SENTENCES, parent.source_tokenizer.vocabulary_size)
    words = random_texts(vocabulary, generator.integers(_SHORTEST, longest, count), generator)
    stops = random_texts(vocabulary, generator.binomial(1, _SHARE_WITH_A_STOP, count), generator, _STOP.fullmatch)
    texts = (text.strip() + stop.strip() for text, stop in zip(words, stops, strict=True))
    return [parent.target_languages.example(text, number) for number, text in enumerate(texts)]
