"""The learning rate (paper, section 5.3)."""

from typing import Any, Self

import keras
from keras import ops

from keras_transformer.base.settings import check_value
from keras_transformer.layers.registry import Tensor, serializable


@serializable
class WarmupSchedule(keras.optimizers.schedules.LearningRateSchedule):
    """Rise in a line to `peak` at `warmup_steps`, then fall with the inverse square root of the step."""

    def __init__(self, peak: float, warmup_steps: int) -> None:
        check_value("peak", peak, float, least=0)
        check_value("warmup_steps", warmup_steps, int, least=1)
        self.peak = peak
        self.warmup_steps = warmup_steps

    @classmethod
    def from_width(cls, width: int, warmup_steps: int = 4000) -> Self:
        """The paper's equation 3: width^-0.5 · min(step^-0.5, step · warmup_steps^-1.5)."""
        return cls((width * warmup_steps) ** -0.5, warmup_steps)

    def __call__(self, step: Tensor) -> Tensor:
        # Keras counts steps from 0 and the paper from 1.
        progress = (ops.cast(step, "float32") + 1) / self.warmup_steps
        return self.peak * ops.minimum(progress, ops.rsqrt(progress))

    def get_config(self) -> dict[str, Any]:
        return {"peak": self.peak, "warmup_steps": self.warmup_steps}
