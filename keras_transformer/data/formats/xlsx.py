"""The pairs in the sheets of an Excel workbook."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from keras_transformer.data.columns import names_among
from keras_transformer.data.files import InputFile
from keras_transformer.data.formats.reader import Reader, Record
from keras_transformer.data.formats.table import Table, take_sample
from keras_transformer.data.formats.workbook import NOT_TEXT, open_workbook, sheet_rows
from keras_transformer.data.labels import meaning_of
from keras_transformer.data.options import ReadOptions
from keras_transformer.data.skipped import OnSkip, Skipped
from keras_transformer.errors import DataError


class XlsxReader(Reader):
    def __init__(self, file: InputFile, options: ReadOptions) -> None:
        self._file, self._tables = file, _find_tables(file, options)
        self.languages = next((table.languages for table in self._tables.values() if table and table.languages), None)
        self.notes = [note for table in self._tables.values() if table for note in table.notes]

    def records(self, skip: OnSkip) -> Iterator[Record]:
        with open_workbook(self._file) as workbook:
            for title, table in self._tables.items():
                place = self._file.name if len(self._tables) == 1 else f"{self._file.name}[{title}]"
                if table is None:
                    skip(Skipped(place, 1, "a whole sheet that is hidden or lacks the columns"))
                    continue
                for record in table.records(sheet_rows(workbook[title], self._file.name, table.width), place, skip):
                    if NOT_TEXT in record[:2]:
                        skip(Skipped(place, record[3], "a date, a formatted number or an error: store it as text"))
                    else:
                        yield record


def _find_tables(file: InputFile, given: ReadOptions) -> dict[str, Table | None]:
    """Map each sheet that is not empty to its table, or to None if it is not read."""
    with open_workbook(file) as workbook:
        samples = {sheet.title: take_sample(sheet_rows(sheet, file.name)) for sheet in workbook.worksheets}
        visible = [sheet.title for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    tables: dict[str, Table] = {}
    errors: dict[str, DataError] = {}
    options = given
    for title in filter(samples.get, visible):
        place = f"{file.name}[{title}]" if len(visible) > 1 else file.name
        try:
            tables[title] = Table(place, samples[title], options, is_grid=True)
        except DataError as error:
            errors[title] = error
            with suppress(DataError):  # A sheet in other languages is not passed over unless the user chose so.
                if (own := Table(place, samples[title], given, is_grid=True)).languages:
                    tables[title] = own
        else:  # Later sheets may order the same columns otherwise.
            options = replace(options, columns=options.columns or tables[title].names)
    largest = max([*tables, *errors], key=lambda title: len(samples[title]), default=None)
    if largest is None:
        raise DataError(f"{file.name} has no sentence pairs. Its visible sheets are empty.")
    if not tables:
        raise errors[largest]
    if headers := {title: table.names for title, table in tables.items() if table.names}:
        if not names_among(given.columns):
            _refuse_different_headers(file, headers)
    elif list(tables) != [largest]:
        raise DataError(
            f"{file.name} has several sheets, and no header shows which hold the pairs: {', '.join(visible)}. "
            "Give those a header row and pass its names with --columns."
        )
    read = headers or tables
    return {title: tables[title] if title in read else None for title, sample in samples.items() if sample}


def _refuse_different_headers(file: InputFile, headers: dict[str, tuple[str, str]]) -> None:
    for (title, names), (other_title, other_names) in pairwise(headers.items()):
        if list(map(meaning_of, names)) != list(map(meaning_of, other_names)):
            raise DataError(
                f'{file.name} has the columns {", ".join(names)} in the sheet "{title}", but '
                f'{", ".join(other_names)} in "{other_title}". Choose by name, such as --columns {",".join(names)}.'
            )
