"""The sinusoidal positional encoding (paper, section 3.5)."""

from typing import Any

import keras
import numpy as np
from keras import ops

from keras_transformer.layers.registry import Shape, Tensor, serializable


@serializable
class PositionalEncoding(keras.layers.Layer):
    """Add sin(position / 10000^(2i/width)) to dimension 2i, and the cosine to dimension 2i + 1.

    Call arguments:
        inputs: [batch, length, width], of any length.
        start: the position of the first token.

    >>> PositionalEncoding()(ops.zeros((1, 1, 4))).numpy().tolist()
    [[[0.0, 1.0, 0.0, 1.0]]]
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True

    def call(self, inputs: Tensor, start: int | Tensor = 0) -> Tensor:
        dimensions = np.arange(inputs.shape[-1])
        frequencies = (10000.0 ** -((dimensions - dimensions % 2) / len(dimensions))).astype("float32")
        # In float32 whatever the layer's precision: bfloat16 cannot tell position 257 from 256.
        positions = ops.cast(ops.arange(ops.shape(inputs)[-2], dtype="int32") + start, "float32")
        angles = ops.expand_dims(positions, 1) * frequencies  # [length, width]
        encoding = ops.where(dimensions % 2 == 0, ops.sin(angles), ops.cos(angles))
        return inputs + ops.cast(encoding, inputs.dtype)

    def compute_output_shape(self, inputs_shape: Shape) -> Shape:
        return inputs_shape
