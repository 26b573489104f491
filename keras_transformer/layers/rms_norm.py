"""Root-mean-square normalisation (Zhang and Sennrich 2019)."""

from typing import Any

import keras
from keras import ops

from keras_transformer.layers.layer_norm import EPSILON
from keras_transformer.layers.registry import Shape, Tensor, serializable


@serializable
class RMSNorm(keras.layers.Layer):
    """gamma · x / √(mean(x²) + epsilon) over the last axis, in float32 at any precision."""

    def __init__(self, epsilon: float = EPSILON, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.epsilon = epsilon

    def build(self, input_shape: Shape) -> None:
        self.gamma = self.add_weight(input_shape[-1:], "ones", name="gamma", autocast=False)

    def call(self, inputs: Tensor) -> Tensor:
        x = ops.cast(inputs, self.variable_dtype)
        scale = ops.rsqrt(ops.mean(x * x, axis=-1, keepdims=True) + self.epsilon)
        return ops.cast(x * scale * self.gamma, self.compute_dtype)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "epsilon": self.epsilon}
