"""The residual connection with layer normalisation: "Add & Norm" in the paper's Figure 1."""

from typing import Any, Literal

import keras

from keras_transformer.base.settings import check_value
from keras_transformer.layers.dropout import Dropout
from keras_transformer.layers.layer_norm import EPSILON, LayerNorm
from keras_transformer.layers.registry import Shape, Tensor, serializable
from keras_transformer.layers.rms_norm import RMSNorm
from keras_transformer.layers.template import LayerTemplate

Norm = Literal["layer", "rms"]


def make_norm(kind: Norm, epsilon: float, own: LayerTemplate | None, dtype: Any, shape: Shape) -> keras.layers.Layer:
    """Return a built normalisation layer: a copy of the user's `own`, or else one of this kind."""
    if own is not None:
        return own.make("norm", dtype, shape)
    layer = (RMSNorm if kind == "rms" else LayerNorm)(epsilon, dtype=dtype, name="norm")
    layer.build(shape)
    return layer


@serializable
class ResidualNorm(keras.layers.Layer):
    """LayerNorm(x + Dropout(Sublayer(x))) as in the paper, or x + Dropout(Sublayer(LayerNorm(x))).

    Both are written `residual(x, sublayer(residual.before(x)))`. With the paper's order, `before` changes nothing.

    Args:
        dropout: the rate of dropout on the sublayer's output.
        norm_first: normalise before the sublayer, not after the sum.
        epsilon: added to the variance.
        norm: "layer" as in the paper, or "rms", which subtracts no mean and adds no offset.
        norm_layer: your own layer to normalise with, in place of `norm`. It is copied.

    >>> x, residual = keras.ops.ones((2, 5, 8)), ResidualNorm(norm_first=True)
    >>> tuple(residual(x, keras.layers.Dense(8)(residual.before(x))).shape)
    (2, 5, 8)
    """

    def __init__(
        self,
        dropout: float = 0.0,
        norm_first: bool = False,
        epsilon: float = EPSILON,
        *,
        norm: Norm = "layer",
        norm_layer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_value("norm", norm, Norm)
        self.supports_masking = True
        self.norm_first = norm_first
        self.epsilon = epsilon
        self.norm_kind = norm
        self.norm_layer = LayerTemplate.of("norm_layer", norm_layer)
        self.dropout = Dropout(dropout, dtype=self.dtype_policy, name="dropout")

    def build(self, inputs_shape: Shape) -> None:
        self.dropout.build(inputs_shape)
        self.norm = make_norm(self.norm_kind, self.epsilon, self.norm_layer, self.dtype_policy, inputs_shape)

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
        return {
            **super().get_config(),
            "dropout": self.dropout.rate,
            "norm_first": self.norm_first,
            "epsilon": self.epsilon,
            "norm": self.norm_kind,
            "norm_layer": self.norm_layer and self.norm_layer.serialize(),
        }
