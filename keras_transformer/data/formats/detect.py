"""Tell a file's format from its first bytes, since names such as `.txt` or `/dev/fd/63` say nothing."""

import re
from collections.abc import Iterator
from functools import cached_property

from keras_transformer.data.columns import Languages
from keras_transformer.data.files import InputFile
from keras_transformer.data.formats.aligned import AlignedReader
from keras_transformer.data.formats.archive import corpus_in
from keras_transformer.data.formats.catalogue import CatalogueReader
from keras_transformer.data.formats.delimited import DelimitedReader
from keras_transformer.data.formats.json import json_reader
from keras_transformer.data.formats.parquet import ParquetReader
from keras_transformer.data.formats.reader import FileReader, Note, Reader, Record
from keras_transformer.data.formats.tmx import TmxReader
from keras_transformer.data.formats.xlsx import XlsxReader
from keras_transformer.data.skipped import OnSkip

_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_XLIFF = re.compile(rb"(?:<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*>|\s)*+<(\w+:)?xliff\s", re.DOTALL)
_XML = re.compile(rb"<(\?xml\s|tmx[\s>]|!DOCTYPE\s)")
_PO = re.compile(rb'(?:#[^\r\n]*|\s)*+msg(id|ctxt) +"')
_JSON = re.compile(rb'(\[\s*)?\{\s*"(?:[^"\\]|\\.)*+"\s*:|\[\s*\[\s*"')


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
    def _reader(self) -> Reader:
        is_zip = next(self._file.chunks(), b"").startswith(_ZIP)
        files = corpus_in(self._file, self._options.columns) if is_zip else [self._file]
        return AlignedReader(files[0], files[1], self._options.encoding) if files[1:] else self._reader_of(files[0])

    def _reader_of(self, file: InputFile) -> Reader:
        head = next(file.chunks(), b"")
        if head.startswith(_ZIP):
            return XlsxReader(file, self._options)
        if head.startswith(b"PAR1\x15"):
            return ParquetReader(file, self._options)
        # Without zero bytes and byte-order marks, the ASCII of any encoding looks the same.
        start = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
        if _XLIFF.match(start) or _PO.match(start):
            from keras_transformer.documents import po, xliff  # Slow to import, and most runs never need them.

            return CatalogueReader(file, self._options, xliff if start.startswith(b"<") else po)
        if _XML.match(start) or file.suffix == "tmx":
            return TmxReader(file, self._options)
        if _JSON.match(start) or file.suffix in ("json", "jsonl", "ndjson"):
            return json_reader(file, self._options)
        return DelimitedReader(file, self._options)
