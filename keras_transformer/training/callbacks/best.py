"""Best-model selection and early stopping."""

import math
import os
from pathlib import Path
from typing import Any, Literal

import keras

from keras_transformer.base.settings import check_value
from keras_transformer.errors import SettingsError
from keras_transformer.translator.translator import Translator


class KeepBest(keras.callbacks.Callback):
    """Saves a translator whenever an epoch's `monitor` is the best so far, and stops when it no longer improves.

    Args:
        translator: what to save.
        path: the `.keras` file, which is replaced atomically.
        monitor: a name in the logs.
        patience: stop after this many epochs in a row without a gain. None never stops.
        mode: "min" or "max". By default a name that ends in "loss" should fall, and any other rise.
    """

    def __init__(
        self,
        translator: Translator,
        path: str | os.PathLike[str],
        monitor: str = "val_chrf",
        patience: int | None = None,
        mode: Literal["min", "max"] | None = None,
    ) -> None:
        super().__init__()
        self.translator, self.path, self.monitor, self.patience = translator, Path(path), monitor, patience
        self.mode = mode or ("min" if monitor.endswith("loss") else "max")
        check_value("mode", self.mode, Literal["min", "max"])
        if not translator.has_only_our_layers:
            translator.for_saving()  # If it cannot be saved, say so now, not after an epoch.
        self.best: float | None = None
        self._stalled = 0
        self._best_scores: dict[str, float] = {}

    @property
    def gave_up(self) -> bool:
        return self.patience is not None and self._stalled >= self.patience

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if self.monitor not in logs:
            raise SettingsError(f"The logs have no {self.monitor}, only {', '.join(logs)}. Put KeepBest later.")
        value = float(logs[self.monitor])
        if not math.isfinite(value):
            gain = -1.0
        elif self.best is None or not self.path.exists():
            gain = 1.0
        else:
            gain = value - self.best if self.mode == "max" else self.best - value
        # Of equals the later one is kept: BLEU stays at 0 for a while, though the model improves.
        if gain >= 0:
            self.translator.save(self.path)
            self.best = value
            self._best_scores = {name: float(logs[name]) for name in ("val_bleu", "val_chrf") if name in logs}
        self._stalled = 0 if gain > 0 else self._stalled + 1
        if self.gave_up:
            self.model.stop_training = True

    def get_state(self) -> dict[str, Any]:
        return {"best": self.best, "stalled": self._stalled, "scores": self._best_scores}

    def set_state(self, state: dict[str, Any]) -> None:
        self.best, self._stalled = state["best"], state["stalled"]
        self._best_scores = state.get("scores", {})  # Earlier checkpoints lack them.
