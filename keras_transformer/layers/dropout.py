"""Dropout that needs half of the random bits of the stock layer, whose generator dominates its cost on a CPU."""

from typing import Any

import keras
from keras import ops

from keras_transformer.layers.registry import Shape, Tensor, serializable

_LEVELS = 2**16


@serializable
class Dropout(keras.layers.Layer):
    """Inverted dropout. Each random 32-bit word decides two values, so the rate is rounded to 1/65,536."""

    def __init__(self, rate: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not 0 <= rate < 1:
            raise ValueError(f"A dropout rate is at least 0 and below 1, not {rate}.")
        self.rate = rate
        self.supports_masking = True
        if rate > 0:
            self.seed_generator = keras.random.SeedGenerator()

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if not training or self.rate == 0:
            return inputs
        width = inputs.shape[-1]
        if width is None or width % 2:
            return keras.random.dropout(inputs, self.rate, seed=self.seed_generator)
        dropped = min(round(self.rate * _LEVELS), _LEVELS - 1)
        shape = (*ops.shape(inputs)[:-1], width // 2)
        words = keras.random.randint(shape, -(2**31), 2**31 - 1, seed=self.seed_generator)
        keep = ops.greater_equal(ops.view(words, "int16"), dropped - _LEVELS // 2)
        return inputs * (ops.cast(keep, inputs.dtype) * (_LEVELS / (_LEVELS - dropped)))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "rate": self.rate}
