"""The residual connection with layer normalisation: "Add & Norm" in the paper's Figure 1."""

from typing import Any

import keras

from keras_transformer.layers.dropout import Dropout
from keras_transformer.layers.layer_norm import EPSILON, LayerNorm
from keras_transformer.layers.registry import Shape, Tensor, serializable


@serializable
class ResidualNorm(keras.layers.Layer):
    """LayerNorm(x + Dropout(Sublayer(x))) as in the paper, or x + Dropout(Sublayer(LayerNorm(x))).

    Both are written `residual(x, sublayer(residual.before(x)))`. With the paper's order, `before` changes nothing.

    Args:
        dropout: the rate of dropout on the sublayer's output.
        norm_first: normalise before the sublayer, not after the sum.
        epsilon: added to the variance.

    >>> x, residual = keras.ops.ones((2, 5, 8)), ResidualNorm(norm_first=True)
    >>> tuple(residual(x, keras.layers.Dense(8)(residual.before(x))).shape)
    (2, 5, 8)
    """

    def __init__(self, dropout: float = 0.0, norm_first: bool = False, epsilon: float = EPSILON, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.norm_first = norm_first
        self.dropout = Dropout(dropout, dtype=self.dtype_policy, name="dropout")
        self.norm = LayerNorm(epsilon, dtype=self.dtype_policy, name="norm")

    def build(self, inputs_shape: Shape) -> None:
        self.dropout.build(inputs_shape)
        self.norm.build(inputs_shape)

    def before(self, inputs: Tensor) -> Tensor:
        """Return what the sublayer takes."""
        return self(inputs) if self.norm_first else inputs

    def call(self, inputs: Tensor, update: Tensor | None = None, training: bool = False) -> Tensor:
        # `before` comes through here so that a functional model sees one layer, not its norm as a second one.
        if update is None:
            return self.norm(inputs, training=training)
        total = inputs + self.dropout(update, training=training)
        return total if self.norm_first else self.norm(total, training=training)

    def compute_output_shape(self, inputs_shape: Shape) -> Shape:
        return inputs_shape

    def get_config(self) -> dict[str, Any]:
        own = {"dropout": self.dropout.rate, "norm_first": self.norm_first, "epsilon": self.norm.epsilon}
        return {**super().get_config(), **own}
