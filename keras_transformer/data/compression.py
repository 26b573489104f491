"""Unpack gzip, bzip2 and xz, told by their first bytes, a bounded piece at a time.

The standard library's file classes are not used because they take a damaged later stream of a bzip2 or xz
file for trailing junk and stop without an error, which would give a shorter corpus.
"""

import bz2
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from itertools import chain

from keras_transformer.data import limits
from keras_transformer.errors import DataError

CHUNK_BYTES = 1 << 16


class _GzipDecompressor:
    """zlib behind the interface that the other two decompressors share."""

    def __init__(self) -> None:
        self._zlib = zlib.decompressobj(wbits=16 + zlib.MAX_WBITS)
        self.eof, self.needs_input, self.unused_data = False, True, b""

    def decompress(self, data: bytes, max_length: int) -> bytes:
        output = self._zlib.decompress(self._zlib.unconsumed_tail + data, max_length)
        self.eof, self.unused_data = self._zlib.eof, self._zlib.unused_data
        self.needs_input = len(output) < max_length
        return output


_Decompressor = _GzipDecompressor | bz2.BZ2Decompressor | lzma.LZMADecompressor
_FORMATS: list[tuple[bytes, Callable[[], _Decompressor]]] = [
    (rb"\x1f\x8b\x08", _GzipDecompressor),
    (rb"BZh[1-9](1|\x17|\Z)", bz2.BZ2Decompressor),
    (rb"\xfd7zXZ\x00", lambda: lzma.LZMADecompressor(memlimit=limits.MAX_XZ_MEMORY_BYTES)),
]
_SIGNATURE_BYTES = 6


def peek(chunks: Iterator[bytes], size: int) -> tuple[bytes, Iterator[bytes]]:
    """Return at least `size` first bytes and all the chunks again. Never waits for more than a first line."""
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) >= size or b"\n" in head:
            break
    return head, chain([head], chunks)


def decompress(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Yield the content of `chunks`, which is `chunks` itself unless it is compressed."""
    read_ahead = _refuse_bomb(chunks, name)
    for chunk, _ in _unpack(chain(read_ahead, chunks), name):
        yield chunk


def _refuse_bomb(chunks: Iterator[bytes], name: str) -> list[bytes]:
    """Run ahead through content that expands suspiciously, so the limit is met before millions of rows are parsed.

    Return the chunks that this used up. They are few: under the limit, and 200 times smaller than their content.
    """
    used: list[bytes] = []

    def keeping() -> Iterator[bytes]:
        for chunk in chunks:
            used.append(chunk)
            yield chunk

    for _, suspicious in _unpack(keeping(), name):
        if not suspicious:
            break
    return used


def _unpack(chunks: Iterator[bytes], name: str) -> Iterator[tuple[bytes, bool]]:
    """Yield each piece of the content, and whether the content may be expanding faster than the limit."""
    head, chunks = peek(chunks, _SIGNATURE_BYTES)
    start = next((start for signature, start in _FORMATS if re.match(signature, head)), None)
    if start is None:
        yield from ((chunk, False) for chunk in chunks)
        return
    packed = unpacked = 0
    decompressor = start()
    for data in chunks:
        packed += len(data)
        while data or not (decompressor.eof or decompressor.needs_input):
            if decompressor.eof:
                if not (data := data.lstrip(b"\0")):  # Streams may be padded with zeros.
                    break
                decompressor = start()
            try:
                output = decompressor.decompress(data, CHUNK_BYTES)
            except (OSError, zlib.error, lzma.LZMAError) as error:
                raise DataError(f"{name} cannot be unpacked ({error}). Download or compress it again.") from None
            data = decompressor.unused_data if decompressor.eof else b""
            unpacked += len(output)
            too_fast = unpacked > limits.MAX_EXPANSION * packed
            if too_fast and unpacked > limits.FREELY_EXPANDED_BYTES:
                raise DataError(
                    f"{name} unpacks to over {limits.FREELY_EXPANDED_BYTES >> 20} MiB and over {limits.MAX_EXPANSION} "
                    "times its size, which is the limit. If you trust the file, unpack it first."
                )
            if output:
                yield output, too_fast or packed <= CHUNK_BYTES
    if not decompressor.eof:
        raise DataError(f"{name} is cut short: the archive ends in the middle. Download or compress it again.")
