"""The paper's optimizer (section 5.3), and one that learns more from each step."""

import functools
from typing import Any

import keras
import tensorflow as tf

from keras_transformer.layers.registry import Tensor, serializable


def adam(learning_rate: float | keras.optimizers.schedules.LearningRateSchedule) -> keras.optimizers.Adam:
    """Return Keras's Adam with the paper's β₁ = 0.9, β₂ = 0.98 and ε = 10⁻⁹."""
    return FusedAdam(learning_rate, beta_1=0.9, beta_2=0.98, epsilon=1e-9, name="adam")


def muon(learning_rate: float | keras.optimizers.schedules.LearningRateSchedule) -> keras.optimizers.Muon:
    """Return Keras's Muon (Jordan et al. 2024) for the blocks' matrices, with the paper's Adam for all other weights.

    The scale of its updates and its weight decay are those of Liu et al. 2025, so Adam's learning rates suit it.
    """
    return keras.optimizers.Muon(
        learning_rate,
        adam_beta_2=0.98,
        epsilon=1e-9,
        weight_decay=0.1,
        adam_weight_decay=None,
        exclude_layers=["/table$"],  # Of embeddings, of an untied output and of positions.
    )


OPTIMIZERS = {"adam": adam, "muon": muon}


@serializable
class FusedAdam(keras.optimizers.Adam):
    """Keras's update as one TensorFlow kernel a weight, where Keras has some thirty operations."""

    def apply(self, grads: Any, trainable_variables: Any = None) -> None:
        # Computed for each weight, these would be a third of the graph of a training step.
        self._coefficients = _Coefficients(self)
        super().apply(grads, trainable_variables)

    def update_step(self, gradient: Tensor, variable: Tensor, learning_rate: Tensor) -> None:
        if keras.backend.backend() != "tensorflow" or self.amsgrad:
            super().update_step(gradient, variable, learning_rate)
            return
        index = self._get_variable_index(variable)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].value.handle,
            v=self._velocities[index].value.handle,
            lr=tf.cast(learning_rate, variable.dtype),
            grad=tf.convert_to_tensor(gradient),
            **self._coefficients.of_type(variable.dtype),
        )


class _Coefficients:
    """The kernel's inputs that are the same for all weights in one update."""

    def __init__(self, optimizer: keras.optimizers.Adam) -> None:
        self._optimizer, self.of_type = optimizer, functools.cache(self._compute)

    def _compute(self, dtype: Any) -> dict[str, tf.Tensor]:
        adam = self._optimizer
        step = tf.cast(adam.iterations.value, dtype) + 1
        beta1, beta2, epsilon = (
            tf.convert_to_tensor(value, dtype) for value in (adam.beta_1, adam.beta_2, adam.epsilon)
        )
        return {
            "beta1": beta1,
            "beta2": beta2,
            "beta1_power": beta1**step,
            "beta2_power": beta2**step,
            "epsilon": epsilon,
        }
