"""Turn bytes into text. Unicode is recognised; any other encoding has to be named."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain

from charset_normalizer import from_bytes
from charset_normalizer.utils import identify_sig_or_bom

from keras_transformer.errors import DataError

WIDE_ENCODINGS = ("utf-16", "utf-32")

_UNICODE = ["utf_8", "utf_16_le", "utf_16_be", "utf_32_le", "utf_32_be"]
_SAMPLE_BYTES = 4_096
_CHARACTERS_THAT_PROVE_UTF8 = 4
_CONTROL = re.compile("[\x00-\x08\x0e-\x19]")
_ESCAPE = "keras_transformer.escape"


def _escape(error: UnicodeError) -> tuple[str, int]:
    """Act as `surrogateescape`, which refuses the bytes below 128 that damage in UTF-16 or GBK involves."""
    assert isinstance(error, UnicodeDecodeError)
    return "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error(_ESCAPE, _escape)


def check_encoding(encoding: str | None, place: str = "") -> None:
    """Refuse a name that is not a text encoding."""
    try:
        if encoding is not None:
            b"\n".decode(encoding, _ESCAPE)
    except (LookupError, ValueError):
        message = f'{place}"{encoding}" is not an encoding. Pass --encoding a name such as gb18030 or cp1252.'
        raise DataError(message) from None


def choose_encoding(head: bytes, given: str | None) -> str:
    """Return `given`, unless the first bytes are plainly Unicode: one --encoding serves every file of a run."""
    if marked := identify_sig_or_bom(head)[0]:
        return marked
    if b"\0" in head:  # As in the spaces and line endings of UTF-16 and UTF-32.
        sample = head[: min(len(head) // 2 * 2, _SAMPLE_BYTES)]
        best = from_bytes(sample, cp_isolation=_UNICODE, threshold=10, preemptive_behaviour=False).best()
        if best and re.search("[ \t\r\n]", str(best)):
            return best.encoding
    if given is None or codecs.lookup(given).name in WIDE_ENCODINGS:  # These two need their mark.
        return "utf-8"
    as_utf8 = head.decode("utf-8", "replace").removesuffix("\ufffd")  # The last character may be cut.
    is_utf8 = sum(not character.isascii() for character in as_utf8) >= _CHARACTERS_THAT_PROVE_UTF8
    return "utf-8" if is_utf8 and "\ufffd" not in as_utf8 else given


def open_text(chunks: Iterator[bytes], name: str, encoding: str | None) -> io.TextIOWrapper:
    """Open bytes as text, in which a bad byte is a lone surrogate. `refuse_bad_bytes` finds those."""
    check_encoding(encoding, f"{name}: ")
    head = next(chunks, b"")
    chosen = codecs.lookup(choose_encoding(head, encoding)).name
    start = head.decode(chosen, "replace")
    if encoding is None and "\x1b$" in start and "\0" not in start:  # These escapes are valid ASCII.
        raise DataError(f"{name} has the escapes of ISO 2022. Pass --encoding iso2022_jp, iso2022_kr or utf-8.")
    # A stray control character is common in crawled text; one in twenty is not.
    if "\0" in start and len(_CONTROL.findall(start)) > max(8, len(start) // 20):
        raise DataError(
            f"{name} is not text in a known encoding. Check the path. If it is an archive, unpack it; if it is a "
            "document or an old workbook, save it as text or .xlsx; if it is text, pass --encoding."
        )
    # A CR inside a sentence ends no line, unless the file has no LF before its end.
    first_lines = start.rstrip(" \t\r\n\x1a")
    newline = None if "\r" in first_lines and "\n" not in first_lines else "\n"
    errors = "surrogateescape" if chosen == "utf-8" else _ESCAPE  # The built-in one is far quicker.
    return io.TextIOWrapper(_ChunkStream(chain([head], chunks)), chosen, errors, newline)


def refuse_bad_bytes(text: str, encoding: str, name: str, first_line: int) -> None:
    try:
        text.encode()  # This fails at a lone surrogate, and is far quicker than a search for one.
    except UnicodeEncodeError as error:
        line, byte = first_line + text.count("\n", 0, error.start), ord(text[error.start]) & 0xFF
        advice = "Repair the line, or name the file's encoding with --encoding, such as cp1252 or gb18030"
        if encoding.startswith(WIDE_ENCODINGS):
            advice = "The file is damaged or cut short. Copy or save it again"
        raise DataError(f"{name}, line {line}: byte 0x{byte:02x} is not valid {encoding}. {advice}.") from None


class _ChunkStream(io.BufferedIOBase):
    name = ""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks

    def readable(self) -> bool:
        return True

    def read1(self, size: int = -1) -> bytes:
        return next(self._chunks, b"")
