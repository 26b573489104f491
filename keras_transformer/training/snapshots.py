"""Arrays and a JSON record in one file. It is a NumPy `.npz`: each part has a checksum, and none holds code."""

import json
import re
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from keras_transformer.base.atomic import atomic_path
from keras_transformer.base.format_version import check_format_version
from keras_transformer.errors import TrainingError

FORMAT_VERSION = 1
# What reading a missing, truncated or altered file raises.
DAMAGE = (
    OSError,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    NotImplementedError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
)


class Snapshot(NamedTuple):
    arrays: list[np.ndarray]
    record: dict[str, Any]


def snapshot_path(folder: Path, step: int) -> Path:
    return folder / f"step-{step:09d}.npz"


def list_snapshots(folder: Path) -> list[Path]:
    """Return the folder's snapshots, oldest first."""
    return sorted(path for path in folder.glob("step-*.npz") if re.fullmatch(r"step-\d{9}\.npz", path.name))


def write_snapshot(path: Path, arrays: Iterable[np.ndarray], record: dict[str, Any]) -> None:
    arrays = list(arrays)
    if not all(np.isfinite(array).all() for array in arrays):
        raise TrainingError(f"{path.name} was not written: the weights are NaN or infinite. Lower learning_rate.")
    text = json.dumps({"format_version": FORMAT_VERSION, "arrays": len(arrays), **record})
    with atomic_path(path) as draft:
        np.savez(draft, *arrays, record=np.frombuffer(text.encode(), np.uint8))


def read_snapshot(file: Path | IO[bytes]) -> Snapshot:
    """Raises one of `DAMAGE` if the file is not whole."""
    with zipfile.ZipFile(file) as archive:
        # NumPy would parse a header, and fail in ways of its own, before it reached the checksum.
        if (part := archive.testzip()) is not None:
            raise ValueError(f"{part} does not match its checksum")
        record = json.loads(np.load(archive.open("record.npy")).tobytes())
        check_format_version("A checkpoint", record["format_version"], FORMAT_VERSION, TrainingError)
        return Snapshot([np.load(archive.open(f"arr_{index}.npy")) for index in range(record["arrays"])], record)
