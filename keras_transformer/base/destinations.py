"""Where results may not be written: over an input, a model or a training run."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from keras_transformer.base.model_paths import RUN_MODEL, RUN_RECORD
from keras_transformer.errors import SettingsError

File = Path | IO[Any]

_MODEL_SUFFIXES = (".keras", ".tflite", ".pb")
_RUN_FOLDERS = ("checkpoints", "averaging", "corpus", "tensorboard", "back-translation")
_RUN_FILES = (RUN_RECORD, RUN_MODEL, "left-out.tsv", "samples.txt", "log.jsonl", "curves.png")
# By the file that marks a folder: what the folder is, and which names in it are its own. Users keep others there too.
_OWNERS = {
    RUN_RECORD: ("training run", (*_RUN_FOLDERS, *_RUN_FILES)),
    "saved_model.pb": ("SavedModel", ("variables", "assets", "assets.extra")),
}


def check_output(output: Path, inputs: Iterable[File | None]) -> None:
    """Refuse a path for results if writing there would destroy something, under whatever name or link."""
    real = Path(os.path.realpath(output))
    if real.is_dir() or (real.exists() and {output.suffix, real.suffix} & set(_MODEL_SUFFIXES)):
        raise SettingsError(f"The output {output} is a folder or a model. Name a text file.")
    if is_among(output, inputs):
        raise SettingsError(f"The output {output} would replace the input. Name another file.")
    for entry in (real, *real.parents):
        for mark, (owner, names) in _OWNERS.items():
            if entry.name in names and (entry.parent / mark).is_file():
                raise SettingsError(f"The output {output} is part of the {owner} {entry.parent}. Name another file.")


def is_among(file: File, others: Iterable[File | None]) -> bool:
    """Tell whether a path or an open stream is the same file on disk as one of the others."""
    identity = _identity(file)
    return identity is not None and any(other is not None and _identity(other) == identity for other in others)


def _identity(file: File) -> tuple[int, int] | None:
    """A terminal or /dev/null may be both input and output, so only a regular file has one."""
    try:
        status = file.stat() if isinstance(file, Path) else os.fstat(file.fileno())
    except OSError:  # The file does not exist, or the stream is in memory.
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
