"""The folder of a run: its lock, and the record that tells whether a new start is the same run."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import filelock

from keras_transformer.base.atomic import atomic_path, is_partial_write, remove_partial_writes
from keras_transformer.base.format_version import check_format_version
from keras_transformer.base.model_paths import RUN_MODEL, RUN_RECORD
from keras_transformer.errors import TrainingError
from keras_transformer.models.config import TransformerConfig
from keras_transformer.training.settings import FREE, Settings
from keras_transformer.training.snapshots import snapshot_path

# Version 2 adds the settings of the model's variants, and version 3 those of the text stage, of replay, of
# mixed corpora and of the optimizer.
FORMAT_VERSION = 3
_LOCK = ".lock"


@dataclass(frozen=True)
class RunRecord:
    """What makes a run that run. `settings` has every value, and `given` names those that the user chose."""

    settings: dict[str, Any]
    given: list[str]
    inputs: dict[str, str]
    tokenizers: list[dict[str, Any]]

    def to_json(self) -> bytes:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=1).encode()

    @classmethod
    def from_json(cls, text: bytes) -> Self:
        fields = json.loads(text)
        check_format_version("The run", fields.pop("format_version"), FORMAT_VERSION, TrainingError)
        record = cls(**fields)
        Settings.from_values(record.settings)
        return record

    def differences(self, settings: Mapping[str, Any], given: Mapping[str, Any], inputs: Mapping[str, str]) -> str:
        """Name what a new start changes. Defaults are not compared, so that a later release can improve them."""
        chosen = [name for name in dict.fromkeys([*self.given, *given]) if name not in FREE]
        pairs = [(name, self.setting(name), settings[name]) for name in chosen]
        for name in {**inputs, **self.inputs}:
            pairs.append((f"the {name}", self.inputs.get(name, "none"), inputs.get(name, "none")))
        return "; ".join(f"{name} was {old} and is now {new}" for name, old, new in pairs if old != new)

    def setting(self, name: str) -> Any:
        """Return a setting's value. If the run's release did not have it yet, that is its class's default."""
        return self.settings.get(name, getattr(Settings, name, getattr(TransformerConfig, name, None)))


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.model = path / RUN_MODEL
        self.checkpoints = path / "checkpoints"
        self.averaging = path / "averaging"
        self.corpus = path / "corpus"
        self.left_out = path / "left-out.tsv"
        self.samples = path / "samples.txt"
        self.log = path / "log.jsonl"
        self.curves = path / "curves.png"
        self.tensorboard = path / "tensorboard"
        self.back_translation = path / "back-translation"
        self._record = path / RUN_RECORD

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Hold the folder for this process. The system lifts the lock when a process dies, so none goes stale."""
        if self.path.exists() and not self.path.is_dir():
            raise TrainingError(f"{self.path} is a file. Name a folder with --out.")
        if self.path.exists() and not self._record.exists():
            ours = (_LOCK, self.back_translation.name)  # Back-translation comes before the record.
            others = [
                entry.name for entry in self.path.iterdir() if entry.name not in ours and not is_partial_write(entry)
            ]
            if others:
                raise TrainingError(f"{self.path} holds {min(others)} but no run to resume. Choose another --out.")
        created = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / _LOCK).acquire(blocking=False)
        except filelock.Timeout:
            raise TrainingError(f"Another process is training in {self.path}. Stop it, or use another --out.") from None
        with lock:
            remove_partial_writes(self.path)
            try:
                yield
            finally:
                if created and not self._record.exists():  # The run never started.
                    (self.path / _LOCK).unlink(missing_ok=True)
                    with suppress(OSError):
                        self.path.rmdir()

    def has_trained(self) -> bool:
        return self.model.exists() or bool(set(self.checkpoints.glob("step-*")) - {snapshot_path(self.checkpoints, 0)})

    def discard_preparation(self) -> None:
        """Remove what was made from the data and the settings of a run that never took a step."""
        self.left_out.unlink(missing_ok=True)  # Without it, the ids count as unfinished.
        snapshot_path(self.checkpoints, 0).unlink(missing_ok=True)

    def read_record(self) -> RunRecord | None:
        if not self._record.exists():
            return None
        try:
            return RunRecord.from_json(self._record.read_bytes())
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise TrainingError(f"{self._record} is damaged ({error}). Restore it, or use another --out.") from error

    def write_record(self, record: RunRecord) -> None:
        with atomic_path(self._record) as draft:
            draft.write_bytes(record.to_json())
