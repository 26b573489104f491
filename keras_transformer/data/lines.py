"""Read text a line at a time. Lines end at LF or CRLF, or at CR in a file with no LF before its end."""

import os
from collections.abc import Iterator
from itertools import chain, zip_longest
from typing import BinaryIO

from keras_transformer.data.charsets import UndecodableError, decode
from keras_transformer.data.compression import decompress
from keras_transformer.data.files import InputFile, PathLike, arriving_chunks
from keras_transformer.data.limits import MAX_LINE_CHARACTERS
from keras_transformer.errors import DataError

# One unbroken run, which no model can take or split into sentences.
TOO_LONG = "x" * 250_000
_PADDING = " \t\r\n\x1a"  # DOS tools end a file with Ctrl-Z.


def read_lines(file: PathLike | BinaryIO, *, encoding: str | None = None, keep_invalid: bool = False) -> Iterator[str]:
    """Yield each line of a path or a binary stream, without its ending, as soon as it has arrived.

    With `keep_invalid`, a bad line raises no `DataError`: undecodable bytes become lone surrogates, and a line over
    the limit becomes `TOO_LONG`.
    """
    if isinstance(file, str | os.PathLike):
        opened = InputFile(file, once=True)
        name, chunks = opened.name, opened.chunks()
    else:
        name = str(getattr(file, "name", "the input")).replace("<stdin>", "standard input")
        chunks = decompress(arriving_chunks(file), name)
    return chain.from_iterable(_split(decode(chunks, name, encoding, keep_invalid=keep_invalid), name, keep_invalid))


def read_aligned_lines(source: PathLike, target: PathLike, encoding: str | None = None) -> tuple[list[str], list[str]]:
    """Return the lines of two files that must have equally many, blank lines included."""
    pairs = list(zip_lines(InputFile(source), InputFile(target), encoding))
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def lines_of(file: InputFile, encoding: str | None) -> Iterator[str]:
    """Yield each line of a corpus file."""
    return chain.from_iterable(_split(decode(file.chunks(), file.name, encoding), file.name))


def zip_lines(source: InputFile, target: InputFile, encoding: str | None) -> Iterator[tuple[str, str]]:
    """Yield the lines of two files side by side. Only blank lines at the end of one may be left over."""
    pairs = zip_longest(lines_of(source, encoding), lines_of(target, encoding))
    for count, (left, right) in enumerate(pairs):
        if left is not None and right is not None:
            if "\r" in left and left.count("\r") == right.count("\r") > 1:
                raise DataError(
                    f"{source.name} and {target.name}, line {count + 1}: both hold several lines that end with CR, "
                    "though others end with LF. Save them with one ending."
                )
            yield left, right
            continue
        counts, has_text = [count, count], False
        for rest in chain([(left, right)], pairs):
            counts[left is None] += 1
            has_text = has_text or bool((rest[left is None] or "").strip())
        if has_text:
            raise DataError(
                f"{source.name} has {counts[0]} lines but {target.name} has {counts[1]}. Line N of one must "
                "translate line N of the other: find the line that is missing or split in two."
            )


def _split(texts: Iterator[str], name: str, keep_long: bool = False) -> Iterator[list[str]]:
    """Yield the lines that each piece of text completes. Working on whole pieces keeps the cost of a line low."""
    pending, ending, count = "", "", 0
    lost_start = False  # The line that `pending` starts with is over the limit, and only its end is kept.
    try:
        for text in texts:
            pending += text
            ending = ending or _find_ending(pending)
            if ending == "\r" and "\n" in pending.rstrip(_PADDING):
                raise DataError(
                    f"{name} ends its first {count} lines with CR and later ones with LF. Save it with one ending."
                )
            may_be_long = len(pending) > MAX_LINE_CHARACTERS
            if may_be_long and not keep_long:
                _refuse_long_lines(pending.split(ending or "\n"), name, count)
            lines = []
            if ending and ending in pending:
                finished, _, pending = pending.rpartition(ending)
                lines = _cut(finished, ending)
                if may_be_long:
                    lines = [TOO_LONG if len(line) > MAX_LINE_CHARACTERS else line for line in lines]
                if lost_start:
                    lines[0], lost_start = TOO_LONG, False
            if len(pending) > MAX_LINE_CHARACTERS:
                pending, lost_start = pending[-1], True  # The last character may be a CR that ends the line.
            count += len(lines)
            yield lines
    except UndecodableError as error:
        line = count + 1 + (0 if ending else pending.count("\r") + pending.count("\n") - pending.count("\r\n"))
        raise DataError(f"{name}, line {line}: {error}") from None
    lines = _cut(pending.removesuffix("\x1a"), ending or "\r")
    if lost_start:
        lines[0] = TOO_LONG
    yield lines if lines[-1] else lines[:-1]


def _find_ending(start: str) -> str:
    """Return the line ending of a file that starts so, or nothing while it may still be either."""
    first, found, rest = start.partition("\n")
    # Editors add one LF to the end of a file whose lines end with CR.
    if found and ("\r" not in first.strip("\r") or rest.strip(_PADDING)):
        return "\n"
    return "\r" if len(start) > MAX_LINE_CHARACTERS and "\r" in first[:-1] else ""


def _cut(text: str, ending: str) -> list[str]:
    lines = text.split(ending)
    if "\r" in text or ending == "\r":
        lines = [line.rstrip("\r\n") for line in lines]
    if "\ufeff" in text:  # Joined files keep their byte-order marks at the start of later lines.
        lines = [line.lstrip("\ufeff") for line in lines]
    return lines


def _refuse_long_lines(lines: list[str], name: str, lines_before: int) -> None:
    for number, line in enumerate(lines, lines_before + 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise DataError(
                f"{name}, line {number}: the line is longer than the limit of {MAX_LINE_CHARACTERS:,} characters. "
                "Put one sentence or one pair on each line."
            )
