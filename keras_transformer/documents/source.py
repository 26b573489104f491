"""A document's text, and the way from a place in it to an error that names the line."""

import bisect
import io
import re
import warnings
from typing import NoReturn

from babel.core import get_global
from charset_normalizer.utils import identify_sig_or_bom

from keras_transformer.errors import DataError

# What files that declare these really are, by the web's Encoding Standard. Real UTF-16 has a byte-order mark.
_DECLARED_AS = {"iso-8859-1": "cp1252", "us-ascii": "cp1252", "gb2312": "gb18030", "utf-16": "utf-8"}


class Source:
    """The decoded file. In `text`, every line ends with LF.

    `declaration` finds the place where the format names its encoding, as its first group. A byte-order mark
    overrules `encoding`, which overrules the declaration. With none of them, the file is UTF-8.
    """

    def __init__(
        self, content: bytes, name: str, encoding: str | None = None, declaration: re.Pattern[str] | None = None
    ) -> None:
        self.name = name
        marked, mark = identify_sig_or_bom(content)
        match = declaration.search(content.decode("latin-1")) if declaration else None
        declared = match[1].lower() if match else "utf-8"
        text = _decode(content, name, marked or encoding or _DECLARED_AS.get(declared, declared))
        self.has_byte_order_mark = bool(mark)
        self.line_ending = first[0] if (first := re.search(r"\r\n|\r|\n", text)) else "\n"
        self.text = io.StringIO(text.removeprefix("\ufeff"), newline=None).read()
        self.line_starts = [0, *(match.end() for match in re.finditer("\n", self.text))]
        if "\0" in self.text:
            problem = "it holds zero bytes, so it is not text or is UTF-16. Check the path, or pass --encoding"
            self.refuse(self.line_at(self.text.index("\0")), problem)

    def line_at(self, offset: int) -> int:
        """Lines count from 1, so line n starts at `line_starts[n - 1]`."""
        return bisect.bisect_right(self.line_starts, offset)

    def check_language(self, declared: str | None, produced: str | None) -> None:
        """Warn if a catalogue is for another language than the model's."""
        if declared and produced and _primary(declared) != _primary(produced):
            message = f'{self.name} is for the language "{declared}", but the model translates into "{produced}".'
            warnings.warn(message, stacklevel=2)

    def refuse(self, line: int, problem: str) -> NoReturn:
        raise DataError(f"{self.name}, line {line}: {problem}.") from None


def _decode(content: bytes, name: str, encoding: str) -> str:
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(encoding, "replace").count("\n") + 1
        raise DataError(
            f"{name}, line {line}: byte 0x{content[error.start]:02x} is not valid {encoding}. "
            "Repair the line, or name the file's encoding with --encoding."
        ) from None
    except (LookupError, ValueError):
        raise DataError(f'{name}: "{encoding}" is not an encoding. Pass --encoding a name such as cp1252.') from None


def _primary(tag: str) -> str:
    """`de_AT`, `de-DE` and `deu` all give `de`."""
    code = re.split("[-_@]", tag.lower())[0]
    return get_global("language_aliases").get(code, code).partition("_")[0]
