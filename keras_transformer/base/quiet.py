"""Keep the chatter of TensorFlow's and LiteRT's native code off the user's terminal."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from keras_transformer.base.full_disk import temporary_folder
from keras_transformer.base.garbage import collect_garbage_rarely

# Set this variable to see everything, tracebacks included.
DEBUG = bool(os.environ.get("KERAS_TRANSFORMER_DEBUG"))


@contextmanager
def native_output_hidden() -> Iterator[None]:
    """Hold back file descriptor 2. Some lines are printed before any log level applies."""
    if DEBUG:
        yield
        return
    sys.stderr.flush()
    original = os.dup(2)
    with Path(os.devnull).open("wb") as sink:
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            sys.stderr.flush()
            os.dup2(original, 2)
            os.close(original)


@contextmanager
def _keras_defaults() -> Iterator[None]:
    """Let Keras start on TensorFlow in float32, whatever the user has chosen for their own programs."""
    # No variable overrides the floatx of keras.json, so Keras gets an empty home. It reads there only on import.
    with temporary_folder() as home:
        os.environ.update(KERAS_BACKEND="tensorflow", KERAS_NNX_ENABLED="false", KERAS_HOME=home)
        try:
            yield
        finally:
            del os.environ["KERAS_HOME"]


def import_tensorflow() -> None:
    """Import TensorFlow and Keras without their start-up messages. This is for our own process, not a user's."""
    if not DEBUG:
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if "tensorflow" not in sys.modules:
        # oneDNN compiles a kernel for each new shape, and a search meets one at every step. Training has turned it on.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    collect_garbage_rarely()
    with native_output_hidden(), _keras_defaults():
        import keras  # noqa: F401
        import tensorflow as tf

        tf.config.list_physical_devices()
    if not DEBUG:
        for name in ("tensorflow", "absl"):
            logging.getLogger(name).setLevel(logging.ERROR)
