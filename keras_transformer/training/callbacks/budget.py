"""When a run validates and when it ends."""

import math
import time
from collections.abc import Callable
from typing import Any

import keras

from keras_transformer.training.cluster import Cluster


class Budget(keras.callbacks.Callback):
    """Ends a Keras epoch at each multiple of `epoch_steps`, and training when the steps or minutes are spent.

    Both count over all starts of a run. The chief's `gave_up` ends it early. Put this after whatever decides that.
    """

    def __init__(
        self, cluster: Cluster, epoch_steps: int, steps: int | None, minutes: float | None, gave_up: Callable[[], bool]
    ) -> None:
        super().__init__()
        self._cluster, self._epoch_steps, self._gave_up = cluster, epoch_steps, gave_up
        self._steps, self._seconds = steps or math.inf, 60 * (minutes or math.inf)
        self.step = 0
        self.validated = False
        self._earlier_seconds = 0.0
        self._started: float | None = None

    @property
    def seconds(self) -> float:
        return self._earlier_seconds + (0.0 if self._started is None else time.monotonic() - self._started)

    @property
    def fraction(self) -> float:
        return max(self.step / self._steps, self.seconds / self._seconds)

    def is_over(self) -> bool:
        return self._cluster.any(self.fraction >= 1 or self._gave_up())

    def on_train_begin(self, logs: Any = None) -> None:
        self._started = time.monotonic()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.step += 1
        self.validated = False
        # A resumed run starts in the middle of an epoch. Keras can end one early only by way of stopping,
        # which `on_epoch_end` takes back.
        self.model.stop_training = self.is_over() or self.step % self._epoch_steps == 0

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.validated = True
        self.model.stop_training = self.is_over()

    def get_state(self) -> dict[str, Any]:
        return {"step": self.step, "seconds": self.seconds, "validated": self.validated}

    def set_state(self, state: dict[str, Any]) -> None:
        self.step, self._earlier_seconds, self.validated = state["step"], state["seconds"], state["validated"]
