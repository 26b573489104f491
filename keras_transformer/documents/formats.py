"""The formats of documents, and which of them a file has."""

import importlib
import re
from pathlib import Path
from types import ModuleType

from keras_transformer.errors import SettingsError

_SUFFIXES = {
    "html": (".html", ".htm", ".xhtml"),
    "markdown": (".md", ".markdown"),
    "srt": (".srt",),
    "vtt": (".vtt",),
    "po": (".po", ".pot"),
    "xliff": (".xlf", ".xliff"),
    "android": (),
}
FORMATS = tuple(_SUFFIXES)

_COMMENT_OR_TAG = re.compile(rb"<!--.*?(?:-->|\Z)|<(\w[\w:.-]*)", re.DOTALL)
_BYTES_BEFORE_THE_ROOT = 1 << 16


def format_of(path: Path) -> str | None:
    """Return the format that a file's suffix names. `.xml` means Android only with a <resources> root."""
    suffix = path.suffix.lower()
    if suffix == ".xml" and path.is_file():
        with path.open("rb") as file:
            start = file.read(_BYTES_BEFORE_THE_ROOT).replace(b"\0", b"")  # UTF-16 has a zero beside each letter.
        return "android" if next(filter(None, _COMMENT_OR_TAG.findall(start)), None) == b"resources" else None
    return next((name for name, suffixes in _SUFFIXES.items() if suffix in suffixes), None)


def adapter(format: str) -> ModuleType:
    """Import a format's module, which has `passages(source, language)` and the `DECLARATION` of its encoding."""
    if format not in FORMATS:
        raise SettingsError(f'"{format}" is not a format of documents. The choices are: {", ".join(FORMATS)}.')
    return importlib.import_module(f"{__package__}.{format}")
