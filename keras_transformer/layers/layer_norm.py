"""Layer normalisation (Ba et al. 2016) in fewer operations than the stock layer, forward and backward."""

from typing import Any

import keras
from keras import ops

from keras_transformer.layers.registry import Shape, Tensor, serializable

EPSILON = 1e-5


@serializable
class LayerNorm(keras.layers.Layer):
    """gamma · (x - mean) / √(variance + epsilon) + beta over the last axis, in float32 at any precision."""

    def __init__(self, epsilon: float = EPSILON, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.epsilon = epsilon

    def build(self, input_shape: Shape) -> None:
        self.gamma = self.add_weight(input_shape[-1:], "ones", name="gamma", autocast=False)
        self.beta = self.add_weight(input_shape[-1:], "zeros", name="beta", autocast=False)

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        def with_gradient(x: Tensor) -> Any:
            normal, scale = self._standardize(x)

            def gradient(upstream: Tensor) -> Tensor:
                return (upstream - _mean(upstream) - normal * _mean(upstream * normal)) * scale

            return normal, gradient

        # A custom gradient would stay behind in exported graphs, so only training has it. It is tuned for
        # TensorFlow, and on JAX it would rule out forward-mode differentiation.
        by_hand = training and keras.backend.backend() == "tensorflow"
        x = ops.cast(inputs, self.variable_dtype)
        normal = ops.custom_gradient(with_gradient)(x) if by_hand else self._standardize(x)[0]
        return ops.cast(ops.add(normal * self.gamma, self.beta), self.compute_dtype)

    def _standardize(self, x: Tensor) -> tuple[Tensor, Tensor]:
        centred = x - _mean(x)
        scale = ops.rsqrt(_mean(centred * centred) + self.epsilon)
        return centred * scale, scale

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "epsilon": self.epsilon}


def _mean(x: Tensor) -> Tensor:
    return ops.mean(x, axis=-1, keepdims=True)
