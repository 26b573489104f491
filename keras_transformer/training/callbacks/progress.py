"""The progress display."""

import time
from collections.abc import Callable
from typing import Any

import keras
from rich import progress as bars

from keras_transformer.base.terminal import console, say

# Where standard error is a file, a line this often shows that the run is alive.
_QUIET_SECONDS = 60
_FORMATS = {
    "loss": "loss {:.3f}",
    "val_loss": "validation loss {:.3f}",
    "val_bleu": "BLEU {:.1f}",
    "val_chrf": "chrF {:.1f}",
    "tokens_per_second": "{:,.0f} tokens/s",
}


class Progress(keras.callbacks.Callback):
    """Shows the step, the loss and a `Trainer`'s target tokens a second on standard error, and a line an epoch.

    It adds `tokens_per_second` to each epoch's logs. Use it with `verbose=0`, after the callbacks that validate.

    Args:
        fraction: returns how much of the training is done. The default follows `fit`'s epochs and steps.
    """

    def __init__(self, fraction: Callable[[], float] | None = None) -> None:
        super().__init__()
        self._fraction = fraction
        self._bar = bars.Progress(
            bars.BarColumn(20),
            bars.TaskProgressColumn(),
            bars.TimeRemainingColumn(),
            bars.TextColumn("{task.description}", markup=False),
            console=console(),
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            disable=not console().is_terminal,
        )
        self._task = self._bar.add_task("starting", total=1)
        self._warm = False

    def on_train_begin(self, logs: Any = None) -> None:
        self._bar.start()
        self._shown_at = time.monotonic()

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._epoch, self._speed = epoch, 0.0
        self._since = (time.monotonic(), 0.0)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        now, tokens = time.monotonic(), logs.get("tokens", 0.0)
        self._speed = (tokens - self._since[1]) / (now - self._since[0])
        if not self._warm:  # The first step builds the graph, and would drag the first epoch's rate down.
            self._warm, self._since = True, (now, tokens)
        if now - self._shown_at < (0.25 if console().is_terminal else _QUIET_SECONDS):
            return
        self._shown_at = now
        line = self._describe({"loss": logs["loss"], "tokens_per_second": self._speed or None})
        if console().is_terminal:
            self._bar.update(self._task, description=line, completed=self._done(batch), refresh=True)
        else:
            say(line)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if self._speed:
            logs["tokens_per_second"] = self._speed
        say(self._describe(logs))
        self._shown_at = time.monotonic()

    def on_train_end(self, logs: Any = None) -> None:
        if console().is_terminal:
            self._bar.stop()

    def _done(self, batch: int) -> float:
        if self._fraction is not None:
            return self._fraction()
        return (self._epoch + (batch + 1) / (self.params["steps"] or float("inf"))) / self.params["epochs"]

    def _describe(self, logs: dict[str, Any]) -> str:
        values = [form.format(logs[name]) for name, form in _FORMATS.items() if logs.get(name) is not None]
        return "  ".join([f"step {int(self.model.optimizer.iterations.numpy()):,}", *values])
