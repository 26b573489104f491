"""The bytes behind a path, as often as they are asked for."""

import os
import shutil
import stat
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from keras_transformer.data.compression import CHUNK_BYTES, decompress, refuse_bomb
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

    @property
    def suffix(self) -> str:
        """The last suffix that is not about compression, in lower case and without its dot."""
        name = Path(self.name.lower())
        return Path(name.stem if name.suffix in _COMPRESSED_SUFFIXES else name).suffix.removeprefix(".")

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Open the bytes as they are stored."""
        with self._explaining_errors():
            if self._is_pipe and not self._once:
                self._spool()
            with self._path.open("rb") as stream:
                yield stream

    def chunks(self) -> Iterator[bytes]:
        """Yield the content, unpacked."""
        with self.open() as stream:
            if not self._is_pipe:
                refuse_bomb(arriving_chunks(stream), self.name)
                stream.seek(0)
            yield from decompress(arriving_chunks(stream), self.name)

    def _spool(self) -> None:
        descriptor, name = tempfile.mkstemp(prefix="keras-transformer-pipe-")
        weakref.finalize(self, Path(name).unlink, missing_ok=True)
        with os.fdopen(descriptor, "wb") as copy, self._path.open("rb") as pipe:
            shutil.copyfileobj(pipe, copy)
        self._path, self._is_pipe = Path(name), False

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise DataError(f"{self.name} does not exist. Check the path.") from None
        except OSError as error:
            raise DataError(f"{self.name} cannot be read: {error.strerror or error}.") from None


def arriving_chunks(stream: BinaryIO) -> Iterator[bytes]:
    """Yield bytes as they come: unlike `read`, `read1` does not wait for a pipe to fill the buffer."""
    read = getattr(stream, "read1", stream.read)
    while chunk := read(CHUNK_BYTES):
        yield chunk
