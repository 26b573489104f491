"""Write a file or a folder so that a reader, or a restart after a crash, sees all of it or none."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from keras_transformer.base.full_disk import writing_to
from keras_transformer.base.scratch import PREFIX, REPLACED, remove_scratch, scratch_folder

_STREAM_FOLDERS = ("/dev", "/dev/fd", "/proc/self/fd")


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path of the same name. What the block leaves there replaces `path` on success."""
    path = Path(path)
    if str(path.absolute().parent) in _STREAM_FOLDERS or (path.exists() and not (path.is_file() or path.is_dir())):
        with writing_to(path):
            yield path  # A device, a pipe, or the file behind /dev/stdout must not be replaced.
        return
    path = path.resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except FileExistsError as error:  # "File exists" would read as if the output did.
        raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), error.filename) from error
    try:
        with writing_to(path), scratch_folder(path.parent) as scratch:
            draft = scratch / path.name
            yield draft
            _publish(draft, path)
    except OSError as error:
        if error.errno and (error.filename is None or PREFIX in str(error.filename)):
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from error
        raise


def is_partial_write(path: Path) -> bool:
    return path.name.startswith(PREFIX)


def remove_partial_writes(folder: Path) -> None:
    """Delete what killed writers left below `folder`. Call it only while no one else writes there."""
    for scratch in list(folder.rglob(f"{PREFIX}*")):
        remove_scratch(scratch)


def _publish(draft: Path, path: Path) -> None:
    for written in [draft, *draft.rglob("*")]:
        _flush(written)
    if path.exists():
        shutil.copymode(path, draft)
    if draft.is_dir() and path.is_dir():
        # A rename cannot replace a folder that has files. If the next step fails, `remove_scratch` undoes this one.
        path.rename(draft.with_name(path.name + REPLACED))
    draft.replace(path)
    _flush(path.parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
