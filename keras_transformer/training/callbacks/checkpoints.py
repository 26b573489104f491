"""Save everything that training needs to go on exactly, and restore it."""

import io
import math
import os
import signal
import threading
import time
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras

from keras_transformer.base.backend import require_tensorflow
from keras_transformer.base.settings import check_value
from keras_transformer.base.terminal import say
from keras_transformer.errors import TrainingError, TrainingInterrupted
from keras_transformer.training.cluster import Cluster
from keras_transformer.training.snapshots import (
    DAMAGE,
    Snapshot,
    list_snapshots,
    read_snapshot,
    snapshot_path,
    write_snapshot,
)

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Checkpoints(keras.callbacks.Callback):
    """Saves weights, optimizer, dropout seeds and step after each epoch, now and then, and on Ctrl-C or SIGTERM.

    Call `restore(model)` before `fit`, and put this callback last. A NaN loss raises an error and saves nothing.
    Among several machines only the chief reads and writes.

    Args:
        folder: where the checkpoints go.
        keep: how many to keep. The one before the newest stands in if that is damaged.
        minutes: also save when this much time has passed since the last save.
        callbacks: other callbacks, whose `get_state()` is saved too where they have one.
    """

    def __init__(
        self, folder: str | os.PathLike[str], keep: int = 2, minutes: float = 10, callbacks: Sequence[Any] = ()
    ) -> None:
        require_tensorflow("Checkpoints")
        super().__init__()
        check_value("keep", keep, int, least=1)
        self.folder, self.keep, self.minutes = Path(folder), keep, minutes
        self.step = 0
        self.resumed = False
        self._stateful: dict[str, Any] = {}
        for callback in (item for item in callbacks if hasattr(item, "get_state")):
            name = type(callback).__name__
            while name in self._stateful:  # The second of a class is "Name+", and so on.
                name += "+"
            self._stateful[name] = callback
        self._saved_at = time.monotonic()
        self._signal = 0
        self._handlers: dict[int, Any] = {}

    def restore(self, model: keras.Model) -> int:
        """Load the newest whole checkpoint, if any, into a compiled model. Returns the steps already taken."""
        self.set_model(model)
        cluster = Cluster(model.distribute_strategy)
        path, snapshot = self._newest() if cluster.is_chief else (None, None)
        if not cluster.alone and (content := cluster.broadcast(path.read_bytes() if path else b"")):
            snapshot = read_snapshot(io.BytesIO(content))
        if snapshot is None:
            return 0
        variables = self._variables()
        if [tuple(variable.shape) for variable in variables] != [array.shape for array in snapshot.arrays]:
            raise TrainingError(f"The checkpoints in {self.folder} are of another model or optimizer.")
        for variable, array in zip(variables, snapshot.arrays, strict=True):
            variable.assign(array)
        for name in self._stateful.keys() & snapshot.record["callbacks"].keys():
            self._stateful[name].set_state(snapshot.record["callbacks"][name])
        self.step, self.resumed = snapshot.record["step"], True
        return self.step

    def on_train_begin(self, logs: Any = None) -> None:
        self._cluster = Cluster(self.model.distribute_strategy)
        self._signal = 0
        if not self.resumed and self.step == 0:
            if self._cluster.is_chief and list_snapshots(self.folder):
                raise TrainingError(f"{self.folder} holds checkpoints. Call restore(model) first, or use another one.")
            # From here on, a folder without a checkpoint has lost it. A full disk shows at once, too.
            self._save()
        if threading.current_thread() is threading.main_thread():
            self._handlers = {number: signal.signal(number, self._on_signal) for number in _SIGNALS}

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        # Before a step, not after: by now every callback has finished with the step or the epoch before.
        if self._cluster.any(bool(self._signal)):
            self._save()
            self._release_signals()
            raise TrainingInterrupted(f"Stopped and saved at step {self.step:,}.", self._signal or signal.SIGTERM)
        if time.monotonic() - self._saved_at > 60 * self.minutes:
            self._save()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.step += 1
        if not math.isfinite(logs["loss"]):
            self._release_signals()
            raise TrainingError(
                f"The loss is {logs['loss']} at step {self.step:,}. The last good checkpoint is untouched. "
                "Start a new run with a lower learning_rate, or with clip_norm."
            )

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._save()

    def on_train_end(self, logs: Any = None) -> None:
        self._release_signals()

    def _on_signal(self, number: int, frame: Any) -> None:
        # Keras tells no callback when `fit` ends by an error, so this handler can outlive it.
        fitting = any(caller.f_code.co_name == "fit" for caller, _ in traceback.walk_stack(frame))
        second_ctrl_c = self._signal == number == signal.SIGINT
        if fitting and not second_ctrl_c:
            self._signal = number
        else:
            self._release_signals()
            signal.raise_signal(number)

    def _release_signals(self) -> None:
        while self._handlers:
            signal.signal(*self._handlers.popitem())

    def _variables(self) -> list[keras.Variable]:
        if not self.model.optimizer.built:
            with self.model.distribute_strategy.scope():
                self.model.optimizer.build(self.model.trainable_variables)
        return [*self.model.trainable_variables, *self.model.non_trainable_variables, *self.model.optimizer.variables]

    def _newest(self) -> tuple[Path | None, Snapshot | None]:
        paths = list_snapshots(self.folder)
        for index in reversed(range(len(paths))):
            try:
                snapshot = read_snapshot(paths[index])
            except DAMAGE as error:
                say(f"Warning: {paths[index]} is damaged ({error}). Trying the checkpoint before it.")
                continue
            for damaged in paths[index + 1 :]:  # Left in place, they would push whole ones out of `keep`.
                damaged.replace(damaged.with_suffix(".damaged"))
            return paths[index], snapshot
        if paths:
            raise TrainingError(
                f"Every checkpoint in {self.folder} is damaged. Train in another folder, from the best model."
            )
        return None, None

    def _save(self) -> None:
        variables = self._variables()  # In every process, since all must build the optimizer together.
        if self._cluster.is_chief:
            record = {"step": self.step, "callbacks": {name: c.get_state() for name, c in self._stateful.items()}}
            write_snapshot(snapshot_path(self.folder, self.step), (v.numpy() for v in variables), record)
            for old in list_snapshots(self.folder)[: -self.keep]:
                old.unlink()
        self._saved_at = time.monotonic()
