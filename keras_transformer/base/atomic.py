"""Write a file or a folder so that a reader, or a restart after a crash, sees all of it or none."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_PREFIX = ".partial-"
_STREAM_FOLDERS = ("/dev", "/dev/fd", "/proc/self/fd")


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path of the same name. What the block leaves there replaces `path` on success."""
    path = Path(path)
    if str(path.absolute().parent) in _STREAM_FOLDERS or (path.exists() and not (path.is_file() or path.is_dir())):
        yield path  # A device, a pipe, or the file behind /dev/stdout must not be replaced.
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=path.parent))
    try:
        draft, replaced = scratch / path.name, scratch / f"{path.name}.replaced"
        yield draft
        for written in [draft, *draft.rglob("*")]:
            _flush(written)
        if path.exists():
            shutil.copymode(path, draft)
        if draft.is_dir() and path.is_dir():
            path.rename(replaced)  # A rename cannot replace a folder that has files.
        try:
            draft.replace(path)
        except OSError:
            if replaced.exists():
                replaced.rename(path)
            raise
        _flush(path.parent)
    except OSError as error:
        if error.errno and (error.filename is None or _PREFIX in str(error.filename)):
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from error
        raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def is_partial_write(path: Path) -> bool:
    return path.name.startswith(_PREFIX)


def remove_partial_writes(folder: Path) -> None:
    """Delete what killed writers left below `folder`. Call it only while no one else writes there."""
    for scratch in list(folder.rglob(f"{_PREFIX}*")):
        shutil.rmtree(scratch, ignore_errors=True)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
