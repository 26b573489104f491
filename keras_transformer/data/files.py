"""The bytes behind a path, as often as they are asked for."""

import io
import os
import shutil
import stat
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from keras_transformer.data.compression import CHUNK_BYTES, decompress
from keras_transformer.errors import DataError

PathLike = str | os.PathLike[str]

_COMPRESSED_SUFFIXES = {".gz", ".gzip", ".bz2", ".xz"}


class InputFile:
    """A file that exists. A pipe is copied to a temporary file when first read, unless it is read only `once`."""

    def __init__(self, path: PathLike, *, once: bool = False) -> None:
        self.name = os.fspath(path)
        self._path = Path(path).absolute()
        with self._explaining_errors():
            mode = self._path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise DataError(f"{self.name} is a folder. Name a file in it.")
        self._is_pipe = not stat.S_ISREG(mode)
        self._once = once
        self._copy: _Copy | None = None

    @property
    def suffix(self) -> str:
        """The last suffix that is not about compression, in lower case and without its dot."""
        name = Path(self.name.lower())
        return Path(name.stem if name.suffix in _COMPRESSED_SUFFIXES else name).suffix.removeprefix(".")

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Open the bytes as they are stored."""
        with self._explaining_errors():
            if self._is_pipe and not self._once and self._copy is None:
                self._copy = _Copy(self._path)
            with io.BufferedReader(_Cursor(self._copy)) if self._copy else self._path.open("rb") as stream:
                yield stream

    def chunks(self) -> Iterator[bytes]:
        """Yield the content, unpacked."""
        with self.open() as stream:
            yield from decompress(arriving_chunks(stream), self.name)

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise DataError(f"{self.name} does not exist. Check the path.") from None
        except OSError as error:
            raise DataError(f"{self.name} cannot be read: {error.strerror or error}.") from None


class _Copy:
    """A pipe's bytes in a file with no name, which the system frees however the process ends."""

    def __init__(self, pipe: Path) -> None:
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        with pipe.open("rb") as stream:
            shutil.copyfileobj(stream, self._file)
        self.size = self._file.tell()

    def read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)


class _Cursor(io.RawIOBase):
    """A position of its own in a copy, since a reader may scan ahead while it is also reading."""

    def __init__(self, copy: _Copy) -> None:
        self._copy, self._position = copy, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._copy.size}[whence]
        if position < 0:
            raise OSError("a position before the start")  # As from a real file, which `zipfile` relies on.
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        data = self._copy.read(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def arriving_chunks(stream: BinaryIO) -> Iterator[bytes]:
    """Yield bytes as they come: unlike `read`, `read1` does not wait for a pipe to fill the buffer."""
    read = getattr(stream, "read1", stream.read)
    while chunk := read(CHUNK_BYTES):
        yield chunk
