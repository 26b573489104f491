"""Report a full disk as an OSError that names the place. TensorFlow and HDF5 bury it in errors of their own."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from keras_transformer.base.scratch import scratch_folder

NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def writing_to(place: object) -> Iterator[None]:
    """Blame `place` if the block runs out of disk space, unless the error names a place already."""
    try:
        yield
    except Exception as error:
        if (isinstance(error, OSError) and error.errno and error.filename) or (code := _lack_of_space(error)) is None:
            raise
        raise OSError(code, os.strerror(code), str(place)) from error


@contextmanager
def writing_temporary_files() -> Iterator[None]:
    """Blame the system's temporary folder if the block runs out of disk space."""
    try:
        with writing_to(tempfile.gettempdir()):
            yield
    except OSError as error:
        if error.errno not in NO_SPACE:
            raise
        raise OSError(error.errno, error.strerror, f"The temporary folder {tempfile.gettempdir()} (TMPDIR)") from error


@contextmanager
def temporary_folder() -> Iterator[str]:
    """Yield a new folder in the system's temporary one.

    It may hold a whole model, so one that a killed process left is removed by the next.
    """
    with writing_temporary_files(), scratch_folder(Path(tempfile.gettempdir())) as folder:
        yield str(folder)


def _lack_of_space(error: BaseException | None) -> int | None:
    """Return the code that an error, or one that led to it, has or quotes."""
    while error is not None:
        for code in NO_SPACE:
            if getattr(error, "errno", None) == code or os.strerror(code) in str(error):
                return code
        error = error.__cause__ or error.__context__
    return None
