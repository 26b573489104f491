"""Tell a file's format from its first bytes, since names such as `.txt` or `/dev/fd/63` say nothing."""

import re

from keras_transformer.data.files import InputFile
from keras_transformer.data.formats.aligned import AlignedReader
from keras_transformer.data.formats.archive import corpus_in
from keras_transformer.data.formats.catalogue import CatalogueReader
from keras_transformer.data.formats.delimited import delimited_reader
from keras_transformer.data.formats.json import json_reader
from keras_transformer.data.formats.parquet import parquet_reader
from keras_transformer.data.formats.reader import Reader
from keras_transformer.data.formats.tmx import TmxReader
from keras_transformer.data.formats.xlsx import XlsxReader
from keras_transformer.data.options import ReadOptions

_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_XLIFF = re.compile(rb"(?:<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*>|\s)*+<(\w+:)?xliff\s", re.DOTALL)
_XML = re.compile(rb"<(\?xml\s|tmx[\s>]|!DOCTYPE\s)")
_PO = re.compile(rb'(?:#[^\r\n]*|\s)*+msg(id|ctxt) +"')
_JSON = re.compile(rb'(\[\s*)?\{\s*"(?:[^"\\]|\\.)*+"\s*:|\[\s*\[\s*"')


def open_reader(file: InputFile, options: ReadOptions) -> Reader:
    """Return the reader of the file's format, or of the corpus in it if it is a zip archive."""
    if file.head().startswith(_ZIP):
        file, *target = corpus_in(file, options.columns)
        if target:
            return AlignedReader(file, target[0], options.encoding)
    head = file.head()
    if head.startswith(_ZIP):
        return XlsxReader(file, options)
    if head.startswith(b"PAR1\x15"):
        return parquet_reader(file, options)
    # Without zero bytes and byte-order marks, the ASCII of any encoding looks the same.
    start = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if _XLIFF.match(start) or _PO.match(start):
        from keras_transformer.documents import po, xliff  # Slow to import, and most runs never need them.

        return CatalogueReader(file, options, xliff if start.startswith(b"<") else po)
    if _XML.match(start) or file.suffix == "tmx":
        return TmxReader(file, options)
    if _JSON.match(start) or file.suffix in ("json", "jsonl", "ndjson"):
        return json_reader(file, options)
    return delimited_reader(file, options)
