"""Excel workbooks, streamed with openpyxl.

calamine is quicker, but it builds each sheet as a dense grid, so one far-off cell can exhaust memory, and it hides
number formats, without which `50%` would be read as `0.5`.
"""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from itertools import combinations, islice
from typing import Any, BinaryIO

from keras_transformer.data import limits
from keras_transformer.data.column_choice import evident_columns
from keras_transformer.data.columns import Columns, Languages, are_names
from keras_transformer.data.formats.header import Cells, contradicts, find_header
from keras_transformer.data.formats.reader import FileReader, Note, Record
from keras_transformer.data.formats.table import Table, find_table, take_sample
from keras_transformer.data.labels import language_of_label, read_label
from keras_transformer.data.skipped import OnSkip, Skipped
from keras_transformer.errors import DataError

_NOT_TEXT = "\0"  # Stands for a cell whose shown text the file does not hold. XML cannot contain it.
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-Fa-f])_")
_FREELY_EXPANDED_BYTES = 16 << 20
_ROWS_AT_ONCE = 64
_COLUMNS_SEARCHED = 256


class XlsxReader(FileReader):
    @property
    def languages(self) -> Languages | None:
        return next((table.languages for table in self._tables.values() if table and table.languages), None)

    @property
    def notes(self) -> list[Note]:
        return [note for title, table in self._tables.items() if table for note in table.notes(self._place(title))]

    def records(self, skip: OnSkip) -> Iterator[Record]:
        with self._workbook() as workbook:
            for title, table in self._tables.items():
                file = self._place(title)
                if table is None:
                    skip(Skipped(file, 1, "a whole sheet that is hidden or lacks the columns"))
                    continue
                for record in table.records(self._rows(workbook[title], table.width), file, skip):
                    if _NOT_TEXT in record[:2]:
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
        columns: Columns | None = self._columns
        with self._workbook() as workbook:
            for sheet in workbook.worksheets:
                if not (sample := take_sample(self._rows(sheet))):
                    continue
                tables[sheet.title], sizes[sheet.title] = None, len(sample)
                if sheet.sheet_state != "visible":
                    continue
                try:
                    table = tables[sheet.title] = find_table(self.name, sample, columns, is_grid=True)
                except DataError as error:
                    errors.append((len(sample), error))
                    if columns and not self._columns and (languages := _own_languages(sample)):
                        headers.setdefault(languages, sheet.title)
                else:
                    if table.names and not are_names(self._columns):
                        headers.setdefault(table.names, sheet.title)
                    columns = columns or table.names  # Later sheets may order the same columns otherwise.
        self._refuse_different_headers(headers)
        found = {title: table for title, table in tables.items() if table}
        if named := {title: table for title, table in found.items() if table.header}:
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

    @contextmanager
    def _workbook(self) -> Iterator[Any]:
        import openpyxl  # Slow to import, and most runs never need it.

        with self._file.open() as stream:
            with self._explaining_damage():
                self._check_archive(stream)
                workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
            with closing(workbook):
                yield workbook

    def _check_archive(self, stream: BinaryIO) -> None:
        """Judge the sizes that the archive states: `zipfile` never unpacks more than those."""
        with zipfile.ZipFile(stream) as archive:
            parts = archive.infolist()
        if not any(part.filename.startswith("xl/") and part.filename.endswith(".xml") for part in parts):
            raise DataError(f"{self.name} is a zip archive but not an XLSX workbook. Unpack it, or save it as .xlsx.")
        held = sum(part.file_size for part in parts if not re.match(r"xl/(worksheets|media)/", part.filename))
        if (
            sum(part.file_size for part in parts) > limits.MAX_WORKBOOK_BYTES
            or held > limits.MAX_WORKBOOK_PART_BYTES
            or any(p.file_size > max(_FREELY_EXPANDED_BYTES, limits.MAX_EXPANSION * p.compress_size) for p in parts)
        ):
            raise DataError(
                f"{self.name} unpacks to more than the limit for a workbook ({limits.MAX_WORKBOOK_BYTES >> 20:,} MiB, "
                f"{limits.MAX_WORKBOOK_PART_BYTES >> 20} MiB of strings, {limits.MAX_EXPANSION} times its size). "
                "Save the pairs as CSV."
            )

    def _rows(self, sheet: Any, width: int = _COLUMNS_SEARCHED) -> Iterator[Cells]:
        sheet.reset_dimensions()  # Some writers state too small a size, and openpyxl would stop there.
        rows = enumerate(sheet.iter_rows(), 1)
        while True:
            with self._explaining_damage():
                batch = [(line, list(map(_shown_text, row[:width]))) for line, row in islice(rows, _ROWS_AT_ONCE)]
            if not batch:
                return
            for line, cells in batch:
                if line > limits.MAX_SHEET_ROWS or sum(map(len, cells)) > limits.MAX_LINE_CHARACTERS:
                    raise DataError(
                        f"{self.name}, row {line}: past the limit of {limits.MAX_SHEET_ROWS:,} rows, or of "
                        f"{limits.MAX_LINE_CHARACTERS:,} characters in a row. Save the workbook again from Excel."
                    )
                yield line, cells

    @contextmanager
    def _explaining_damage(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):  # About styles and extensions, which do not matter here.
                yield
        except DataError:
            raise
        except Exception as error:  # Damage surfaces as almost any error of zipfile, zlib, XML or openpyxl.
            cause = " ".join(str(error.__cause__ or error).split())[:120]
            raise DataError(f"{self.name} is damaged or cut short ({cause}). Save or download it again.") from None


def _own_languages(sample: list[Cells]) -> tuple[str, str] | None:
    """Return the names of the two columns that a sheet would give on its own, if they name languages."""
    header = find_header(sample, None)
    if header is None or (places := evident_columns(header[1])) is None:
        return None
    names = header[1][places[0]], header[1][places[1]]
    return names if all(map(language_of_label, names)) else None


def _shown_text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str) and cell.data_type != "e":
        return _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int) and cell.number_format in ("General", "@", "0"):
        return str(value)
    if isinstance(value, float) and cell.number_format in ("General", "@"):
        return f"{value:.15g}"  # Excel keeps 15 digits.
    return _NOT_TEXT
