"""Layers and models run on any Keras backend. This refuses, in words, the work that needs TensorFlow."""

import keras

from keras_transformer.errors import SettingsError


def require_tensorflow(work: str) -> None:
    """Raise unless Keras runs on TensorFlow. `work` starts the sentence, as in "Export"."""
    backend = keras.backend.backend()
    if backend != "tensorflow":
        raise SettingsError(
            f"{work} needs Keras's TensorFlow backend, and this process uses {backend}. Set KERAS_BACKEND=tensorflow "
            "before Keras is imported, or use the keras-transformer command. A model saved on one backend loads on "
            "another."
        )
