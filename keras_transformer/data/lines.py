"""Read text a line at a time. Lines end at LF or CRLF, or at CR in a file that starts with such lines."""

import io
import os
from collections.abc import Iterator
from itertools import chain, count, zip_longest
from typing import Any, BinaryIO

from keras_transformer.data.charsets import WIDE_ENCODINGS, open_text, refuse_bad_bytes
from keras_transformer.data.compression import CHUNK_BYTES, decompress
from keras_transformer.data.files import InputFile, PathLike
from keras_transformer.data.limits import MAX_LINE_CHARACTERS
from keras_transformer.errors import DataError

# One unbroken run, which no model can take or split into sentences.
TOO_LONG = "x" * 250_000


def read_lines(file: PathLike | BinaryIO, *, encoding: str | None = None, keep_invalid: bool = False) -> Iterator[str]:
    """Yield each line of a path or a binary stream, without its ending, as soon as it has arrived.

    With `keep_invalid`, a bad line raises no `DataError`: undecodable bytes become lone surrogates, and a line over
    the limit becomes `TOO_LONG`. Damaged UTF-16 or UTF-32 is always an error.
    """
    if isinstance(file, str | os.PathLike):
        opened = InputFile(file, once=True)
        return _lines(opened.chunks(), opened.name, encoding, keep_invalid)
    name = str(getattr(file, "name", "the input")).replace("<stdin>", "standard input")
    stream: Any = file
    buffered = stream if isinstance(stream, io.BufferedReader) else io.BufferedReader(stream, CHUNK_BYTES)
    return _lines(decompress(buffered, name), name, encoding, keep_invalid)


def read_aligned_lines(source: PathLike, target: PathLike, encoding: str | None = None) -> tuple[list[str], list[str]]:
    """Return the lines of two files that must have equally many, blank lines included."""
    pairs = list(zip_lines(InputFile(source), InputFile(target), encoding))
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def lines_of(file: InputFile, encoding: str | None) -> Iterator[str]:
    """Yield each line of a corpus file."""
    return _lines(file.chunks(), file.name, encoding, keep_invalid=False)


def blocks_of(file: InputFile, encoding: str | None) -> Iterator[str]:
    """Yield a file's text in pieces, for the formats whose lines may have any length."""
    text, line = open_text(file.chunks(), file.name, encoding), 1
    while block := text.read(CHUNK_BYTES):
        refuse_bad_bytes(block, text.encoding, file.name, line)
        line += block.count("\n")
        yield block


def zip_lines(source: InputFile, target: InputFile, encoding: str | None) -> Iterator[tuple[str, str]]:
    """Yield the lines of two files side by side. Only blank lines at the end of one may be left over."""
    pairs = zip_longest(lines_of(source, encoding), lines_of(target, encoding))
    for done, (left, right) in enumerate(pairs):
        if left is not None and right is not None:
            if "\r" in left and left.count("\r") == right.count("\r") > 1:
                raise DataError(
                    f"{source.name} and {target.name}, line {done + 1}: both hold several lines that end with CR, "
                    "though others end with LF. Save them with one ending."
                )
            yield left, right
            continue
        counts, has_text = [done, done], False
        for rest in chain([(left, right)], pairs):
            counts[left is None] += 1
            has_text = has_text or bool((rest[left is None] or "").strip())
        if has_text:
            raise DataError(
                f"{source.name} has {counts[0]} lines but {target.name} has {counts[1]}. Line N of one must "
                "translate line N of the other: find the line that is missing or split in two."
            )


def _lines(chunks: Iterator[bytes], name: str, encoding: str | None, keep_invalid: bool) -> Iterator[str]:
    text = open_text(chunks, name, encoding)
    # In UTF-16 and UTF-32, a lost byte garbles all that follows, so no line after it can be trusted.
    is_strict = not keep_invalid or text.encoding.startswith(WIDE_ENCODINGS)
    for number in count(1):
        raw = text.readline(MAX_LINE_CHARACTERS + len("\ufeff\r\n"))
        # Joined files keep their byte-order marks at the start of later lines, and DOS ends a file with Ctrl-Z.
        line = raw.lstrip("\ufeff")
        if not line.endswith("\n") and not (line := line.removesuffix("\x1a")):
            return
        line = line.rstrip("\r\n")
        if len(line) > MAX_LINE_CHARACTERS:
            if not keep_invalid:
                raise DataError(
                    f"{name}, line {number}: the line is longer than the limit of {MAX_LINE_CHARACTERS:,} characters. "
                    "Put one sentence or one pair on each line."
                )
            while raw and not raw.endswith("\n"):
                raw = text.readline(CHUNK_BYTES)
            line = TOO_LONG
        if is_strict and not line.isascii():
            refuse_bad_bytes(line, text.encoding, name, number)
        yield line
