"""Learned positions: the alternative to sinusoids that the paper tries in Table 3, and that BERT uses."""

from typing import Any

import keras
from keras import ops

from keras_transformer.errors import DataError
from keras_transformer.layers.registry import Shape, Tensor, serializable


@serializable
class LearnedPositions(keras.layers.Layer):
    """Add a learned vector to each position of [batch, length, width].

    Args:
        max_length: the number of positions. A longer input is an error.

    Call arguments:
        inputs: [batch, length, width].
        start: the position of the first token.

    >>> tuple(LearnedPositions(max_length=16)(ops.zeros((2, 5, 8))).shape)
    (2, 5, 8)
    """

    def __init__(self, max_length: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.max_length = max_length

    def build(self, input_shape: Shape) -> None:
        initializer = keras.initializers.TruncatedNormal(stddev=0.02)
        self.table = self.add_weight((self.max_length, input_shape[-1]), initializer, name="table")

    def call(self, inputs: Tensor, start: int | Tensor = 0) -> Tensor:
        length, width = ops.shape(inputs)[-2:]
        if isinstance(length, int) and isinstance(start, int) and start + length > self.max_length:
            raise DataError(
                f"The input has {start + length} tokens, but only {self.max_length} positions are learned. "
                "Split or cut it."
            )
        # Where a graph does not know the length, this slice is what fails. `table[:length]` would stop short.
        return inputs + ops.slice(ops.cast(self.table, inputs.dtype), (start, 0), (length, width))

    def compute_output_shape(self, inputs_shape: Shape) -> Shape:
        return inputs_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "max_length": self.max_length}
