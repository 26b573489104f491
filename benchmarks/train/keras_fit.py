"""What the two Keras workers share."""

import keras
import tensorflow as tf

from benchmarks.train.protocol import Batch
from keras_transformer.training.batching import SIGNATURE


def fit_on(model: keras.Model, batches: list[Batch]) -> None:
    items = [({"source": source, "target": target}, labels) for source, target, labels in batches]
    dataset = tf.data.Dataset.from_generator(lambda: items, output_signature=SIGNATURE).prefetch(4)
    model.fit(dataset, steps_per_epoch=len(items), shuffle=False, verbose=0)
