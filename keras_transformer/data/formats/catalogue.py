"""Gettext PO and XLIFF files as corpora. A message that is untranslated or awaits review has an empty target."""

from collections.abc import Iterator
from types import ModuleType

from keras_transformer.data.charsets import choose_encoding
from keras_transformer.data.columns import choose_columns, find_column, languages_of, names_among
from keras_transformer.data.files import InputFile
from keras_transformer.data.formats.reader import Reader, Record
from keras_transformer.data.options import ReadOptions
from keras_transformer.data.skipped import OnSkip


class CatalogueReader(Reader):
    def __init__(self, file: InputFile, options: ReadOptions, adapter: ModuleType) -> None:
        file.check_fits_in_memory("Split it, or export it as TMX.")
        self._file, self._adapter = file, adapter
        self._encoding = options.encoding and choose_encoding(file.head(), options.encoding)
        tags = adapter.languages(b"".join(file.chunks()), file.name, self._encoding)
        names = ["source", "target"]
        if not all(find_column(name, names) for name in names_among(options.columns)):
            names = [tags[0] or "en", tags[1] or "target"]  # By gettext's custom, sources are English.
        self._source, self._target = choose_columns(file.name, names, options.columns)
        self.languages = languages_of(tags[self._source] or "", tags[self._target] or "")

    def records(self, skip: OnSkip) -> Iterator[Record]:
        for line, *sides in self._adapter.pairs(b"".join(self._file.chunks()), self._file.name, self._encoding):
            yield sides[self._source], sides[self._target], self._file.name, line
