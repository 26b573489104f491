"""The position-wise feed-forward network (paper, section 3.3)."""

from typing import Any

import keras
from keras import ops

from keras_transformer.layers.dropout import Dropout
from keras_transformer.layers.registry import Shape, Tensor, serializable


@serializable
class FeedForward(keras.layers.Layer):
    """activation(x·W₁ + b₁)·W₂ + b₂ at each position of [batch, length, width] (paper, equation 2).

    Args:
        inner_width: the width between the two products.
        activation: a Keras activation or its name.
        dropout: the rate of dropout after the activation.

    >>> tuple(FeedForward(32)(ops.ones((2, 5, 8))).shape)
    (2, 5, 8)
    """

    def __init__(self, inner_width: int, activation: Any = "relu", dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.inner_dense = keras.layers.Dense(inner_width, activation, dtype=self.dtype_policy, name="inner")
        self.dropout = Dropout(dropout, dtype=self.dtype_policy, name="dropout")

    def build(self, input_shape: Shape) -> None:
        self.output_dense = keras.layers.Dense(input_shape[-1], dtype=self.dtype_policy, name="output")
        self.inner_dense.build((None, input_shape[-1]))
        self.dropout.build((None, self.inner_dense.units))
        self.output_dense.build((None, self.inner_dense.units))

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        # On a matrix, Dense is one fused kernel.
        inner = self.inner_dense(ops.reshape(inputs, (-1, inputs.shape[-1])))
        return ops.reshape(self.output_dense(self.dropout(inner, training=training)), ops.shape(inputs))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "inner_width": self.inner_dense.units,
            "activation": keras.activations.serialize(self.inner_dense.activation),
            "dropout": self.dropout.rate,
        }
