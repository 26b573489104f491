"""The paper's optimizer (section 5.3)."""

import keras
import tensorflow as tf

from keras_transformer.layers.registry import Tensor, serializable


def adam(learning_rate: float | keras.optimizers.schedules.LearningRateSchedule) -> keras.optimizers.Adam:
    """Return Keras's Adam with the paper's β₁ = 0.9, β₂ = 0.98 and ε = 10⁻⁹."""
    return FusedAdam(learning_rate, beta_1=0.9, beta_2=0.98, epsilon=1e-9, name="adam")


@serializable
class FusedAdam(keras.optimizers.Adam):
    """Keras's update as one TensorFlow kernel a weight, where Keras has some thirty operations."""

    def update_step(self, gradient: Tensor, variable: Tensor, learning_rate: Tensor) -> None:
        if keras.backend.backend() != "tensorflow" or self.amsgrad:
            super().update_step(gradient, variable, learning_rate)
            return
        index, dtype = self._get_variable_index(variable), variable.dtype
        step = tf.cast(self.iterations.value, dtype) + 1
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].value.handle,
            v=self._velocities[index].value.handle,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=tf.cast(learning_rate, dtype),
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=tf.convert_to_tensor(gradient),
        )
