"""The pairs in the sheets of an Excel workbook."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import combinations

from keras_transformer.data.column_choice import evident_columns
from keras_transformer.data.columns import Languages, names_among
from keras_transformer.data.formats.header import Cells, contradicts, find_header
from keras_transformer.data.formats.reader import FileReader, Note, Record
from keras_transformer.data.formats.table import Table, take_sample
from keras_transformer.data.formats.workbook import NOT_TEXT, open_workbook, sheet_rows
from keras_transformer.data.labels import language_of_label, read_label
from keras_transformer.data.options import ReadOptions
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
        tables: dict[str, Table | None] = {}
        sizes, errors = {}, []
        headers: dict[tuple[str, str], str] = {}  # The first sheet with each, where the user named no columns.
        columns = self._options.columns
        with open_workbook(self._file) as workbook:
            for sheet in workbook.worksheets:
                if not (sample := take_sample(sheet_rows(sheet, self.name))):
                    continue
                tables[sheet.title], sizes[sheet.title] = None, len(sample)
                if sheet.sheet_state != "visible":
                    continue
                try:
                    place = f"{self.name}[{sheet.title}]" if len(workbook.worksheets) > 1 else self.name
                    table = tables[sheet.title] = Table(
                        place, sample, replace(self._options, columns=columns), is_grid=True
                    )
                except DataError as error:
                    errors.append((len(sample), error))
                    if columns and not self._options.columns and (languages := _own_languages(sample)):
                        headers.setdefault(languages, sheet.title)
                else:
                    if table.names and not names_among(self._options.columns):
                        headers.setdefault(table.names, sheet.title)
                    columns = columns or table.names  # Later sheets may order the same columns otherwise.
        self._refuse_different_headers(headers)
        found = {title: table for title, table in tables.items() if table}
        if named := {title: table for title, table in found.items() if table.names}:
            return {title: named.get(title) for title in tables}
        if not found and errors:
            raise max(errors, key=lambda error: error[0])[1]
        if not found:
            raise DataError(f"{self.name} has no sentence pairs. Its visible sheets are empty.")
        if len(found) > 1 or any(rows > sizes[title] for rows, _ in errors for title in found):
            raise DataError(
                f"{self.name} has several sheets, and no header shows which hold the pairs: {', '.join(tables)}. "
                "Give those a header row and pass its names with --columns."
            )
        return tables

    def _refuse_different_headers(self, headers: dict[tuple[str, str], str]) -> None:
        for one, other in combinations(headers, 2):
            one_names_no_text = any(bool(read_label(a)) != bool(read_label(b)) for a, b in zip(one, other, strict=True))
            if contradicts(one, other) or one_names_no_text:
                raise DataError(
                    f'{self.name} has the columns {", ".join(one)} in the sheet "{headers[one]}", but '
                    f'{", ".join(other)} in "{headers[other]}". Choose by name, such as --columns {",".join(one)}.'
                )


def _own_languages(sample: list[Cells]) -> tuple[str, str] | None:
    """Return the names of the two columns that a sheet would give on its own, if they name languages."""
    header = find_header(sample, ReadOptions())
    if header is None or (places := evident_columns(header[1])) is None:
        return None
    names = header[1][places[0]], header[1][places[1]]
    return names if all(map(language_of_label, names)) else None
