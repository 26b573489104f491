"""Measure a translator on held-out pairs after each epoch."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import keras
import tensorflow as tf

from keras_transformer.base.backend import require_tensorflow
from keras_transformer.base.terminal import say
from keras_transformer.errors import DataError
from keras_transformer.training.batching import SIGNATURE, Batches
from keras_transformer.training.metrics import score_translations
from keras_transformer.training.trainer import Trainer
from keras_transformer.translator.translator import Translator


class TranslationScores(keras.callbacks.Callback):
    """Adds `val_bleu` and `val_chrf` to each epoch's logs, and shows some translations.

    Put it before the callbacks that read those, such as `KeepBest` or Keras's `EarlyStopping`.

    Args:
        translator: wraps the model being trained, or its average.
        pairs: (source, reference) texts.
        beam: 1 is greedy search.
        samples: how many translations to show.
    """

    def __init__(self, translator: Translator, pairs: Iterable[Sequence[str]], beam: int = 1, samples: int = 2) -> None:
        require_tensorflow("TranslationScores")
        super().__init__()
        self.translator, self.beam, self.samples = translator, beam, samples
        self._pairs = list(pairs)
        if not self._pairs:
            raise DataError("TranslationScores needs at least one pair.")

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        sources, references = ([pair[side] for pair in self._pairs] for side in (0, 1))
        translations = [options[0].text for options in self.translator.search(sources, self.beam)]
        scores = score_translations(translations, references)
        logs.update(val_bleu=scores.bleu, val_chrf=scores.chrf)
        shown = min(self.samples, len(sources))
        for index in (number * len(sources) // shown for number in range(shown)):
            say(f"    {sources[index]}  →  {translations[index]}")


class ValidationLoss(keras.callbacks.Callback):
    """Adds `val_loss` to each epoch's logs. Unlike `fit`'s own validation, it can measure an averaged model."""

    def __init__(self, trainer: Trainer, batches: Batches) -> None:
        super().__init__()
        self._batches = batches
        self._measure = tf.function(
            lambda batch: tf.stack([trainer.summed_loss(batch), trainer.count_tokens(batch)]),
            input_signature=[SIGNATURE],
            autograph=False,
        )

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        batches = itertools.islice(self._batches.iterate(), len(self._batches))
        loss, tokens = tf.add_n([self._measure(batch) for batch in batches])
        logs["val_loss"] = float(loss / tokens)
