"""Unpack gzip, bzip2, xz and Zstandard with xopen, and refuse what expands past the limit."""

import io
import lzma
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from xopen import xopen

from keras_transformer.base.full_disk import NO_SPACE
from keras_transformer.data import limits
from keras_transformer.errors import DataError, first_line

CHUNK_BYTES = 1 << 16
_PACKED_CHUNK_BYTES = 1 << 13  # Small, so that the count of packed bytes keeps pace with what they unpack to.
_TAIL_BYTES = 8


def decompress(stream: io.BufferedReader, name: str) -> Iterator[bytes]:
    """Yield the content of `stream`, packed or not, as it arrives."""
    packed: Any = _CountedStream(stream)
    # Content that expands suspiciously is held back, so that the limit is met before millions of rows are parsed.
    held_back, size = [], 0
    with explaining_damage(name):
        if (head := stream.peek()).startswith(b"\xfd7zXZ"):  # xopen has no limit on memory, so try the header.
            lzma.LZMADecompressor(memlimit=limits.MAX_XZ_MEMORY_BYTES).decompress(head, 1)
        content = xopen(packed, "rb", threads=0)
        if content is packed:
            yield from iter(lambda: stream.read1(CHUNK_BYTES), b"")
            return
        for chunk in _unpacked(content, packed):
            held_back.append(chunk)
            size += len(chunk)
            check_expansion(name, packed.count, size)
            if size <= limits.MAX_EXPANSION * (packed.count - _PACKED_CHUNK_BYTES):  # The last chunk may be unused.
                yield from held_back
                held_back.clear()
        if any(rest.strip(b"\0") for rest in iter(lambda: stream.read(CHUNK_BYTES), b"")):
            raise EOFError("a later part does not unpack")
    yield from held_back


def _unpacked(content: Any, packed: "_CountedStream") -> Iterator[bytes]:
    chunk = b""
    try:
        while part := content.read1(CHUNK_BYTES - len(chunk)):
            if len(chunk := chunk + part) == CHUNK_BYTES:
                yield chunk
                chunk = b""
    except EOFError:
        # xz allows zeros after its last two bytes, and `lzma` takes those for a further part that is cut short.
        if not packed.tail.endswith(b"YZ\0"):
            raise
    if chunk:
        yield chunk


def check_expansion(name: str, packed_bytes: int, unpacked_bytes: int) -> None:
    if unpacked_bytes > max(limits.FREELY_EXPANDED_BYTES, limits.MAX_EXPANSION * packed_bytes):
        raise DataError(
            f"{name} unpacks to over {limits.FREELY_EXPANDED_BYTES >> 20} MiB and over {limits.MAX_EXPANSION} "
            "times its size, which is the limit. If you trust the file, unpack it first."
        )


@contextmanager
def explaining_damage(name: str) -> Iterator[None]:
    """Report any error as damage: each library that unpacks a file has its own ways to fail."""
    try:
        yield
    except Exception as error:
        if isinstance(error, DataError) or getattr(error, "errno", None) in NO_SPACE:
            raise
        cause = first_line(error.__cause__ or error)
        raise DataError(f"{name} is damaged or cut short ({cause}). Save or download it again.") from None


class _CountedStream(io.RawIOBase):
    """Counts the bytes that are read. It has no name, so xopen goes by the content and not by a suffix."""

    def __init__(self, stream: io.BufferedReader) -> None:
        self._stream, self.peek, self.count = stream, stream.peek, 0
        self.tail = b""
        """The last bytes so far, with one zero for a run of them."""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        # bz2 and lzma take a damaged later part for junk, and stop. The tail that is then left unread shows it.
        waiting = len(self._stream.peek())
        size = min(len(buffer), _PACKED_CHUNK_BYTES, waiting - _TAIL_BYTES if waiting > _TAIL_BYTES else waiting)
        buffer[:size] = data = self._stream.read(size)
        self.count += size
        self.tail = (self.tail + data).rstrip(b"\0")[-2:] + b"\0" * (self.tail + data).endswith(b"\0")
        return size
