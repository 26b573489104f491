"""Checkpoint averaging (paper, section 6.1)."""

import math
import os
from pathlib import Path
from typing import Any

import keras

from keras_transformer.base.settings import check_value
from keras_transformer.base.terminal import say
from keras_transformer.models.adapter import ModelAdapter
from keras_transformer.models.copies import float32_copy
from keras_transformer.training.snapshots import DAMAGE, list_snapshots, read_snapshot, snapshot_path, write_snapshot


class AverageCheckpoints(keras.callbacks.Callback):
    """After each epoch, sets `averaged` to the mean of the weights after the last `count` epochs.

    `averaged` is a float32 copy of the model: validate and save that one. Training goes on from its own weights.
    Early weights are far behind, so no more than the last third of the epochs so far take part.

    Args:
        model: the model being trained.
        folder: where each epoch's weights are kept while they may be needed.
        count: the most epochs to average.
    """

    def __init__(self, model: keras.Model, folder: str | os.PathLike[str], count: int = 5) -> None:
        super().__init__()
        check_value("count", count, int, least=1)
        self.folder, self.count = Path(folder), count
        self.averaged = float32_copy(ModelAdapter(model))
        self._trained = model
        self._epochs = 0

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._epochs += 1
        total, found = self._trained.get_weights(), 1
        write_snapshot(snapshot_path(self.folder, self._epochs), total, {})
        for back in range(1, min(self.count, math.ceil(self._epochs / 3))):
            path = snapshot_path(self.folder, self._epochs - back)
            try:
                arrays = read_snapshot(path).arrays
            except DAMAGE as error:
                say(f"Warning: {path} is left out of the average ({error}).")
                continue
            total, found = [sum_ + array for sum_, array in zip(total, arrays, strict=True)], found + 1
        self.averaged.set_weights([sum_ / found for sum_ in total])
        # Two more than `count` stay, for a run that resumes from an earlier checkpoint.
        for path in list_snapshots(self.folder):
            if path < snapshot_path(self.folder, max(0, self._epochs - self.count - 1)):
                path.unlink()

    def get_state(self) -> dict[str, Any]:
        return {"epochs": self._epochs}

    def set_state(self, state: dict[str, Any]) -> None:
        self._epochs = state["epochs"]
