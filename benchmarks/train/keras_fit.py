"""What the two Keras workers share."""

import keras

from benchmarks.train.protocol import Batch
from keras_transformer.training.batching import dataset_of


def fit_on(model: keras.Model, batches: list[Batch]) -> None:
    items = [({"source": source, "target": target}, labels) for source, target, labels in batches]
    model.fit(dataset_of(lambda: items), steps_per_epoch=len(items), shuffle=False, verbose=0)
