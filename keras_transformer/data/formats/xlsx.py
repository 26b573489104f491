"""The pairs in the sheets of an Excel workbook."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from keras_transformer.data.columns import Languages
from keras_transformer.data.formats.reader import FileReader, Note, Record
from keras_transformer.data.formats.table import Table, take_sample
from keras_transformer.data.formats.workbook import NOT_TEXT, open_workbook, sheet_rows
from keras_transformer.data.labels import meaning_of
from keras_transformer.data.skipped import OnSkip, Skipped
from keras_transformer.errors import DataError


class XlsxReader(FileReader):
    @property
    def languages(self) -> Languages | None:
        return next((table.languages for table in self._tables.values() if table and table.languages), None)

    @property
    def notes(self) -> list[Note]:
        return [note for table in self._tables.values() if table for note in table.notes]

    def records(self, skip: OnSkip) -> Iterator[Record]:
        with open_workbook(self._file) as workbook:
            for title, table in self._tables.items():
                file = self._place(title)
                if table is None:
                    skip(Skipped(file, 1, "a whole sheet that is hidden or lacks the columns"))
                    continue
                for record in table.records(sheet_rows(workbook[title], self.name, table.width), file, skip):
                    if NOT_TEXT in record[:2]:
                        skip(Skipped(file, record[3], "a date, a formatted number or an error: store it as text"))
                    else:
                        yield record

    def _place(self, title: str) -> str:
        return self.name if len(self._tables) == 1 else f"{self.name}[{title}]"

    @cached_property
    def _tables(self) -> dict[str, Table | None]:
        """Map each sheet that is not empty to its table, or to None if it is not read."""
        with open_workbook(self._file) as workbook:
            samples = {sheet.title: take_sample(sheet_rows(sheet, self.name)) for sheet in workbook.worksheets}
            visible = [sheet.title for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        tables: dict[str, Table] = {}
        errors: dict[str, DataError] = {}
        options = self._options
        for title in filter(samples.get, visible):
            place = f"{self.name}[{title}]" if len(visible) > 1 else self.name
            try:
                tables[title] = Table(place, samples[title], options, is_grid=True)
            except DataError as error:
                errors[title] = error
                with suppress(DataError):  # A sheet in other languages is not passed over unless the user chose so.
                    if (own := Table(place, samples[title], self._options, is_grid=True)).languages:
                        tables[title] = own
            else:  # Later sheets may order the same columns otherwise.
                options = replace(options, columns=options.columns or tables[title].names)
        largest = max([*tables, *errors], key=lambda title: len(samples[title]), default=None)
        if largest is None:
            raise DataError(f"{self.name} has no sentence pairs. Its visible sheets are empty.")
        if not tables:
            raise errors[largest]
        if headers := {title: table.names for title, table in tables.items() if table.names}:
            if not self.direction_is_given:
                self._refuse_different_headers(headers)
        elif list(tables) != [largest]:
            raise DataError(
                f"{self.name} has several sheets, and no header shows which hold the pairs: {', '.join(visible)}. "
                "Give those a header row and pass its names with --columns."
            )
        read = headers or tables
        return {title: tables[title] if title in read else None for title, sample in samples.items() if sample}

    def _refuse_different_headers(self, headers: dict[str, tuple[str, str]]) -> None:
        for (title, names), (other_title, other_names) in pairwise(headers.items()):
            if list(map(meaning_of, names)) != list(map(meaning_of, other_names)):
                raise DataError(
                    f'{self.name} has the columns {", ".join(names)} in the sheet "{title}", but '
                    f'{", ".join(other_names)} in "{other_title}". Choose by name, such as --columns {",".join(names)}.'
                )
