"""Turn bytes into text. Unicode encodings are recognised; a legacy one is never guessed, only suggested."""

import codecs
import re
from collections.abc import Iterator

from keras_transformer.data.compression import peek
from keras_transformer.errors import DataError

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_NOT_TEXT = {
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a.{0,8}\x00": "an image, not text. Check the path",
    rb"%PDF-\d": "a PDF document, not text. Export its sentences as text",
    rb"PK\x03\x04": "a zip archive or a workbook, not plain text. Unpack it, or pass a workbook with --data",
    rb".{257}ustar(\x00|  \x00)": "a tar archive. Unpack it and pass the files in it",
    rb"\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|\x1f\x8b\x08": "packed in a way that is not supported. Unpack it first",
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as .xlsx without a password",
    rb"PAR1\x15|ARROW1\x00": "a Parquet or Arrow file. Convert it to JSON lines or TSV",
}
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\ufffe\uffff]")
_ESCAPED_BYTE = re.compile("[\udc00-\udcff]")
# ISO 2022 switches character sets with escapes, all of them valid ASCII. Terminal colours never use these.
_ISO_2022 = re.compile(r"\x1b(\$[@AB()]|\([IJ])")
_ISO_2022_SHIFTS = {0x1B: 0xDC1B, 0x0E: 0xDC0E}
_ESCAPE = "keras_transformer.escape"
_CHARACTERS_THAT_PROVE_UTF8 = 4


class UndecodableError(Exception):
    """Raised after the text before a bad byte has been yielded, so that the caller can name the line."""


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


def decode(chunks: Iterator[bytes], name: str, encoding: str | None, *, keep_invalid: bool = False) -> Iterator[str]:
    """Yield the text of `chunks`. With `keep_invalid`, a bad byte becomes a lone surrogate instead of an error."""
    check_encoding(encoding, f"{name}: ")
    head, chunks = peek(chunks, len(codecs.BOM_UTF32_LE))
    for signature, kind in _NOT_TEXT.items():
        if re.match(signature, head, re.DOTALL):
            raise DataError(f"{name} is {kind}.")
    chosen = _choose_encoding(head, encoding)
    if not keep_invalid and _is_binary(head.decode(chosen, _ESCAPE)):
        raise DataError(f"{name} holds binary data, not text. Check the path, or name its encoding with --encoding.")
    texts = _decode_chunks(chunks, chosen, keep_invalid)
    is_settled = chosen.startswith("iso2022") or (encoding and codecs.lookup(encoding).name.startswith("utf"))
    yield from texts if is_settled else _refuse_iso_2022(texts, keep_invalid)


def _decode_chunks(chunks: Iterator[bytes], chosen: str, keep_invalid: bool) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder(chosen)()
    final = False
    while not final:
        chunk = next(chunks, b"")
        final, state = not chunk, decoder.getstate()
        try:
            text = decoder.decode(chunk, final)
        except UnicodeError:
            decoder.setstate(state)
            decoder.errors = "surrogateescape" if chosen == "utf-8" else _ESCAPE  # The built-in one is far quicker.
            text = decoder.decode(chunk, final)
            decoder.errors = "strict"
            if not keep_invalid and (bad := _ESCAPED_BYTE.search(text)):
                yield text[: bad.start()]
                raise UndecodableError(_explain(ord(bad[0]) - 0xDC00, chosen, chunk)) from None
        yield text


def _refuse_iso_2022(texts: Iterator[str], keep_invalid: bool) -> Iterator[str]:
    """Treat the escapes of ISO 2022 as bad bytes. Korean announces itself once, and then only shifts."""
    tail, found = "", None
    for text in texts:
        joined = tail + text
        found = found or ("\x1b" in joined and _ISO_2022.search(joined)) or None
        if found and not keep_invalid:
            yield text[: max(0, found.start() - len(tail))]
            likely = "iso2022_kr" if found[1] == "$)" else "iso2022_jp"
            raise UndecodableError(
                f"the text has the escapes of ISO 2022. Pass --encoding {likely}, or --encoding utf-8 to keep them."
            )
        tail = joined[-2:]
        yield text.translate(_ISO_2022_SHIFTS) if found else text


def _choose_encoding(head: bytes, given: str | None) -> str:
    """Let the bytes overrule `given` where they prove a Unicode encoding: one --encoding serves every file of a run."""
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    given = given and codecs.lookup(given).name
    if given in ("utf-16", "utf-32"):  # With no mark, these decoders do not know the byte order.
        return _unmarked_wide_encoding(head) or (f"{given}-le" if b"\0" in head else "utf-8")
    if given and given.startswith("utf"):
        return given
    if wide := _unmarked_wide_encoding(head):
        return wide
    text = _try_decoding(head, "utf-8") or ""
    proves_utf8 = len(text) - len(text.encode("ascii", "ignore")) >= _CHARACTERS_THAT_PROVE_UTF8
    return given if given and not proves_utf8 else "utf-8"


def _unmarked_wide_encoding(head: bytes) -> str | None:
    """Recognise UTF-16 and UTF-32 by the zero bytes of their spaces and line endings."""
    zeros = head.count(0)
    if not zeros or (zeros <= head.count(b"\n") and _try_decoding(head, "utf-8") is not None):
        return None
    spaces = {}
    for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        text = _try_decoding(head, encoding)
        if text and not _CONTROL.search(text):
            spaces[encoding] = sum(map(text.count, " \t\r\n"))
    best = max(spaces, key=spaces.__getitem__, default=None)
    return best if best and spaces[best] * 1000 >= len(head) else None


def _try_decoding(head: bytes, encoding: str) -> str | None:
    try:
        return codecs.getincrementaldecoder(encoding)().decode(head)
    except UnicodeError:
        return None


def _is_binary(text: str) -> bool:
    """A stray control character is common in crawled text; one character in twenty is not."""
    return "\0" in text and len(_CONTROL.findall(text)) > max(2, len(text) // 20)


def _explain(byte: int, encoding: str, sample: bytes) -> str:
    problem = f"byte 0x{byte:02x} is not valid {encoding}. Repair the line, or name the file's encoding with --encoding"
    text = sample.decode("utf-8", _ESCAPE)
    bad = len(_ESCAPED_BYTE.findall(text))
    mostly_utf8 = bad * 2 < len(text) - len(text.encode("ascii", "ignore"))
    if encoding != "utf-8" or mostly_utf8:
        return f"{problem}."
    from charset_normalizer import from_bytes  # Only a failure pays for this import.

    common = ["cp1252", "gb18030", "big5", "cp932", "euc_jp", "cp949", "cp1250", "cp1251", "cp1253", "cp1256"]
    guesses = [match.encoding for match in from_bytes(sample[: sample.rfind(b"\n") + 1] or sample, cp_isolation=common)]
    return f"{problem} (it may be {' or '.join(guesses[:3])})." if guesses else f"{problem}, such as cp1252 or gb18030."
