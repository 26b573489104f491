"""Stop the building of a stored model that outgrows its file, before the memory is taken.

Our own configurations can count their parameters. For a user's model, only building it shows its size.
"""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras

from keras_transformer.models.stored_weights import StoredWeights, mismatch

# A sound model may make weights that it does not store, as a layer does that is built and then replaced.
_FACTOR, _SPARE_ARRAYS, _SPARE_PARAMETERS = 2, 100, 1_000_000
_one_at_a_time = threading.RLock()


@contextmanager
def build_budget(stored: StoredWeights) -> Iterator[None]:
    """Raise ModelError once this thread asks for far more weights than are stored. Keras has no hook for that."""
    thread, arrays, parameters = threading.get_ident(), 0, 0
    most_arrays, most_parameters = (
        _FACTOR * len(stored) + _SPARE_ARRAYS,
        _FACTOR * stored.parameters + _SPARE_PARAMETERS,
    )

    def add_counted_weight(layer: keras.layers.Layer, *arguments: Any, **options: Any) -> keras.Variable:
        nonlocal arrays, parameters
        if threading.get_ident() == thread:
            shape = options.get("shape", arguments[0] if arguments else None)
            arrays, parameters = arrays + 1, parameters + math.prod(() if shape is None else map(int, shape))
            if arrays > most_arrays or parameters > most_parameters:
                raise mismatch(f"it describes far more than the {stored.parameters:,} parameters that are stored")
        return add_weight(layer, *arguments, **options)

    with _one_at_a_time:
        add_weight, keras.layers.Layer.add_weight = keras.layers.Layer.add_weight, add_counted_weight
        try:
            yield
        finally:
            keras.layers.Layer.add_weight = add_weight
