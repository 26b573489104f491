"""The JSON-lines log and the picture of the learning curves."""

import json
import math
import os
from pathlib import Path
from typing import Any

import keras
from matplotlib.figure import Figure

from keras_transformer.base.atomic import atomic_path

_PANELS = {
    "Loss": {"loss": "training", "val_loss": "validation"},
    "Validation scores": {"val_bleu": "BLEU", "val_chrf": "chrF"},
    "Learning rate": {"learning_rate": "learning rate"},
}


class TrainingLog(keras.callbacks.Callback):
    """Writes a JSON line for each epoch with its logs, `step` and `learning_rate`, and draws the curves.

    Args:
        path: the log. It is rewritten atomically, so a resumed run holds no epoch twice.
        plot: a `.png` or `.svg` file for the learning curves, or None.
    """

    def __init__(self, path: str | os.PathLike[str], plot: str | os.PathLike[str] | None = None) -> None:
        super().__init__()
        self.path, self.plot = Path(path), plot
        self.records: list[dict[str, Any]] = []

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        optimizer = self.model.optimizer
        values = {"learning_rate": keras.ops.convert_to_numpy(optimizer.learning_rate), **logs}
        finite = {name: float(value) if math.isfinite(value) else None for name, value in values.items()}
        self.records.append({"step": int(optimizer.iterations.numpy()), **finite})
        with atomic_path(self.path) as draft:
            draft.write_text("".join(json.dumps(record) + "\n" for record in self.records), encoding="utf-8")
        if self.plot is not None:
            with atomic_path(self.plot) as draft:
                self._figure().savefig(draft)

    def get_state(self) -> dict[str, Any]:
        return {"records": self.records}

    def set_state(self, state: dict[str, Any]) -> None:
        self.records = state["records"]

    def _figure(self) -> Figure:
        figure = Figure(figsize=(12, 3.6))
        figure.subplots_adjust(left=0.05, right=0.98, bottom=0.14, wspace=0.25)
        for axes, (title, curves) in zip(figure.subplots(1, len(_PANELS)), _PANELS.items(), strict=True):
            for name, label in curves.items():
                points = [(record["step"], record[name]) for record in self.records if record.get(name) is not None]
                if points:
                    axes.plot(*zip(*points, strict=True), marker=".", label=label)
            axes.set(title=title, xlabel="step")
            axes.grid(alpha=0.3)
            if len(axes.lines) > 1:
                axes.legend()
        return figure
