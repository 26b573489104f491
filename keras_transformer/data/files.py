"""The bytes behind a path, as often as they are asked for."""

import io
import os
import shutil
import stat
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from keras_transformer.base.full_disk import NO_SPACE, writing_temporary_files
from keras_transformer.data.compression import CHUNK_BYTES, decompress
from keras_transformer.data.limits import MAX_WHOLE_FILE_BYTES
from keras_transformer.errors import DataError

PathLike = str | os.PathLike[str]

_COMPRESSED_SUFFIXES = {".gz", ".gzip", ".bz2", ".xz", ".zst"}


class InputFile:
    """A file that exists. A pipe is copied to a temporary file when first read, unless it is read only `once`."""

    def __init__(self, path: PathLike, *, once: bool = False) -> None:
        self.name = os.fspath(path)
        self._path = Path(path).absolute()
        with self._explaining_errors():
            mode = self._path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise DataError(f"{self.name} is a folder. Name a file in it.")
        self._needs_copy = not stat.S_ISREG(mode) and not once
        self._copy: IO[bytes] | None = None

    @property
    def suffix(self) -> str:
        """The last suffix that is not about compression, in lower case and without its dot."""
        name = Path(self.name.lower())
        return Path(name.stem if name.suffix in _COMPRESSED_SUFFIXES else name).suffix.removeprefix(".")

    @contextmanager
    def open(self) -> Iterator[Any]:
        """Open the bytes as they are stored."""
        with self._explaining_errors():
            if self._needs_copy and self._copy is None:
                self._copy = self._copy_pipe()
            with io.BufferedReader(_Cursor(self._copy) if self._copy else io.FileIO(self._path), CHUNK_BYTES) as stream:
                yield stream

    def chunks(self) -> Iterator[bytes]:
        """Yield the content, unpacked."""
        with self.open() as stream:
            yield from decompress(stream, self.name)

    def head(self) -> bytes:
        """Return the start of the content."""
        return next(self.chunks(), b"")

    def check_fits_in_memory(self, advice: str) -> None:
        size = 0
        for chunk in self.chunks():
            if (size := size + len(chunk)) > MAX_WHOLE_FILE_BYTES:
                raise DataError(f"{self.name} is larger than the limit of {MAX_WHOLE_FILE_BYTES >> 20} MiB. {advice}")

    def _copy_pipe(self) -> IO[bytes]:
        """Copy to a file with no name, which the system frees however the process ends."""
        copy = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, copy.close)
        with self._path.open("rb") as pipe, writing_temporary_files():
            shutil.copyfileobj(pipe, copy)
            copy.flush()
        return copy

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise DataError(f"{self.name} does not exist. Check the path.") from None
        except OSError as error:
            if error.errno in NO_SPACE:
                raise
            raise DataError(f"{self.name} cannot be read: {error.strerror or error}.") from None


class _Cursor(io.RawIOBase):
    """A position of its own in an open file, since a reader may scan ahead while it is also reading."""

    def __init__(self, file: IO[bytes]) -> None:
        self._descriptor, self._position = file.fileno(), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        os.lseek(self._descriptor, self._position, os.SEEK_SET)
        self._position = os.lseek(self._descriptor, offset, whence)
        return self._position

    def readinto(self, buffer: Any) -> int:
        size = os.preadv(self._descriptor, [buffer], self._position)
        self._position += size
        return size
