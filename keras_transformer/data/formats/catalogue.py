"""Gettext PO and XLIFF files as corpora. A message that is untranslated or awaits review has an empty target."""

from collections.abc import Iterator
from functools import cached_property
from types import ModuleType

from keras_transformer.data.charsets import choose_encoding
from keras_transformer.data.columns import Languages, choose_columns, find_column, languages_of, names_among
from keras_transformer.data.files import InputFile
from keras_transformer.data.formats.reader import FileReader, Record
from keras_transformer.data.options import ReadOptions
from keras_transformer.data.skipped import OnSkip


class CatalogueReader(FileReader):
    def __init__(self, file: InputFile, options: ReadOptions, adapter: ModuleType) -> None:
        super().__init__(file, options)
        self._adapter = adapter

    @cached_property
    def languages(self) -> Languages | None:
        return languages_of(*(self._tags[place] or "" for place in self._places))

    def records(self, skip: OnSkip) -> Iterator[Record]:
        source, target = self._places
        for line, *sides in self._adapter.pairs(*self._document()):
            yield sides[source], sides[target], self.name, line

    @cached_property
    def _tags(self) -> tuple[str | None, str | None]:
        return self._adapter.languages(*self._document())

    @cached_property
    def _places(self) -> tuple[int, int]:
        names = ["source", "target"]
        if not all(find_column(name, names) for name in names_among(self._options.columns)):
            names = [self._tags[0] or "en", self._tags[1] or "target"]  # By gettext's custom, sources are English.
        return choose_columns(self.name, names, self._options.columns)

    def _document(self) -> tuple[bytes, str, str | None]:
        self._file.check_fits_in_memory("Split it, or export it as TMX.")
        content, given = b"".join(self._file.chunks()), self._options.encoding
        return content, self.name, given and choose_encoding(next(self._file.chunks(), b""), given)
