"""The position-wise feed-forward network (paper, section 3.3)."""

from typing import Any

import keras
from keras import ops

from keras_transformer.layers.activations import get_activation, serialize_activation
from keras_transformer.layers.dropout import Dropout
from keras_transformer.layers.registry import Shape, Tensor, serializable


@serializable
class FeedForward(keras.layers.Layer):
    """activation(x·W₁ + b₁)·W₂ + b₂ at each position of [batch, length, width] (paper, equation 2).

    Args:
        inner_width: the width between the two matmuls.
        activation: a Keras activation or its name, or "gelu_tanh" for GELU's approximation by tanh.
        dropout: the rate of dropout after the activation.
        gated: multiply the activation by a second projection, x·V + c (Shazeer 2020). With "swish" that is SwiGLU.
        use_bias: whether the projections have biases.

    >>> tuple(FeedForward(32)(ops.ones((2, 5, 8))).shape)
    (2, 5, 8)
    """

    def __init__(
        self,
        inner_width: int,
        activation: Any = "relu",
        dropout: float = 0.0,
        *,
        gated: bool = False,
        use_bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.gated = gated
        self.use_bias = use_bias
        self.inner_dense = self._dense("inner", inner_width, get_activation(activation))
        self.dropout = Dropout(dropout, dtype=self.dtype_policy, name="dropout")

    def build(self, input_shape: Shape) -> None:
        width = input_shape[-1]
        self.output_dense = self._dense("output", width)
        self.inner_dense.build((None, width))
        # "glu" halves its input.
        activated_width = self.inner_dense.units // (2 if self.inner_dense.activation is keras.activations.glu else 1)
        self.dropout.build((None, activated_width))
        self.output_dense.build((None, activated_width))
        if self.gated:
            self.linear_dense = self._dense("linear", activated_width)
            self.linear_dense.build((None, width))

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        rows = ops.reshape(inputs, (-1, inputs.shape[-1]))  # On a matrix, Dense is one fused kernel.
        inner = self.inner_dense(rows)
        if self.gated:
            inner = inner * self.linear_dense(rows)
        return ops.reshape(self.output_dense(self.dropout(inner, training=training)), ops.shape(inputs))

    def _dense(self, name: str, units: int | None, activation: Any = None) -> keras.layers.Dense:
        return keras.layers.Dense(units, activation, self.use_bias, dtype=self.dtype_policy, name=name)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "inner_width": self.inner_dense.units,
            "activation": serialize_activation(self.inner_dense.activation),
            "dropout": self.dropout.rate,
            "gated": self.gated,
            "use_bias": self.use_bias,
        }
