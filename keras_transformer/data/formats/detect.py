"""Tell a file's format from its first bytes, since names such as `.txt` or `/dev/fd/63` say nothing."""

import re
from collections.abc import Iterator
from functools import cached_property

from keras_transformer.data.columns import Languages
from keras_transformer.data.formats.delimited import DelimitedReader
from keras_transformer.data.formats.jsonl import JsonLinesReader
from keras_transformer.data.formats.reader import FileReader, Note, Record
from keras_transformer.data.formats.tmx import TmxReader
from keras_transformer.data.formats.xlsx import XlsxReader
from keras_transformer.data.skipped import OnSkip

_XML = re.compile(rb"<(\?xml\s|tmx[\s>]|!DOCTYPE\s)")
_JSON = re.compile(rb'(\[\s*)?\{\s*"(?:[^"\\]|\\.)*+"\s*:')
_BY_SUFFIX: dict[str, type[FileReader]] = {
    "tmx": TmxReader,
    "json": JsonLinesReader,
    "jsonl": JsonLinesReader,
    "ndjson": JsonLinesReader,
}


class DetectingReader(FileReader):
    """Hands over to the reader of the file's format when the file is first needed."""

    @property
    def languages(self) -> Languages | None:
        return self._reader.languages

    @property
    def notes(self) -> list[Note]:
        return self._reader.notes

    def records(self, skip: OnSkip) -> Iterator[Record]:
        return self._reader.records(skip)

    @cached_property
    def _reader(self) -> FileReader:
        return self._format()(self._file, self._columns, self._encoding)

    def _format(self) -> type[FileReader]:
        head = next(self._file.chunks(), b"")
        if head.startswith(b"PK\x03\x04"):
            return XlsxReader
        # Without zero bytes and byte-order marks, the ASCII of any encoding looks the same.
        start = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
        if _XML.match(start):
            return TmxReader
        if _JSON.match(start):
            return JsonLinesReader
        return _BY_SUFFIX.get(self._file.suffix, DelimitedReader)
