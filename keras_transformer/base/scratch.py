"""The hidden folder in which a write is prepared, and the removal of those that killed writers left."""

import fcntl
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PREFIX = ".partial-"
# The name that a folder has in the scratch folder for the moment in which it makes way for its successor.
REPLACED = ".replaced"
# A writer holds a lock on this file. The system lifts it when the process dies, however it dies.
_LOCK = ".keras-transformer.lock"


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a new folder in `parent`, and remove it afterwards."""
    _remove_abandoned(parent)
    scratch = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent))
    try:
        # The file gets its name only once it is locked, so that no one takes a new folder for an abandoned one.
        with (unnamed := scratch / f"{_LOCK}.new").open("wb") as lock:
            with suppress(OSError):  # On a file system with no locks, the folder is never taken for abandoned.
                fcntl.flock(lock, fcntl.LOCK_EX)
                unnamed.rename(scratch / _LOCK)
            yield scratch
    finally:
        remove_scratch(scratch)


def remove_scratch(scratch: Path) -> None:
    """Delete a scratch folder. If its writer stopped with the old folder moved aside, put that back first."""
    with suppress(OSError):
        for replaced in scratch.glob(f"*{REPLACED}"):
            name = replaced.name.removesuffix(REPLACED)
            if (scratch / name).exists() and not (scratch.parent / name).exists():
                replaced.rename(scratch.parent / name)
        shutil.rmtree(scratch, ignore_errors=True)


def _remove_abandoned(parent: Path) -> None:
    for scratch in list(parent.glob(f"{PREFIX}*")):
        # A folder that has no such file, or whose writer lives, raises OSError and stays.
        with suppress(OSError), (scratch / _LOCK).open("r+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not scratch.is_symlink():
                remove_scratch(scratch)
