"""TSV, CSV and their kin. The content, not the file's name, tells the separator and the quoting."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property

from keras_transformer.data.columns import Languages
from keras_transformer.data.formats.header import Cells, find_header
from keras_transformer.data.formats.quoting import quotes_are_syntax, split_quoted
from keras_transformer.data.formats.reader import FileReader, Note, Record
from keras_transformer.data.formats.table import Table, find_table, take_sample
from keras_transformer.data.lines import lines_of
from keras_transformer.data.skipped import OnSkip
from keras_transformer.errors import DataError

_SEPARATORS = ("\t", "|||", ",", ";", "|")
_ALWAYS_QUOTED = (",", ";")
_QUOTED_CELL = re.compile(r'(?:^|(?<=[,;]))"(?:[^"]++|"")*+"(?=[,;]|$)')
_DECLARATION = re.compile(r'"?sep=([^\w" ])"?[,;\t]*', re.IGNORECASE)  # Excel's own way to name the separator.


class DelimitedReader(FileReader):
    @property
    def languages(self) -> Languages | None:
        return self._table.languages

    @property
    def notes(self) -> list[Note]:
        return self._table.notes(self.name)

    def records(self, skip: OnSkip) -> Iterator[Record]:
        return self._table.records(self._rows(), self.name, skip)

    @cached_property
    def _table(self) -> Table:
        return find_table(self.name, take_sample(self._rows()), self._columns)

    def _rows(self) -> Iterator[Cells]:
        lines = enumerate(lines_of(self._file, self._encoding), 1)
        if self._declared:
            next(lines)
        for line, cells in _split(lines, self._separator, lambda: self._is_quoted):
            if not cells:
                raise DataError(
                    f"{self.name}, line {line}: a quoted cell is not closed, or has text after its closing quote. "
                    'Enclose the whole cell in quotes, and write a quote inside it twice: "".'
                )
            yield line, cells

    @cached_property
    def _first_lines(self) -> list[tuple[int, str]]:
        lines = enumerate(lines_of(self._file, self._encoding), 1)
        return [(number, cells[0]) for number, cells in take_sample((number, [line]) for number, line in lines)]

    @cached_property
    def _declared(self) -> str | None:
        match = _DECLARATION.fullmatch(self._first_lines[0][1]) if self._first_lines else None
        return match[1] if match and self._first_lines[0][0] == 1 else None

    @cached_property
    def _is_quoted(self) -> bool:
        if self._separator in _ALWAYS_QUOTED:
            return True
        widths = Counter(line.count(self._separator) + 1 for _, line in self._first_lines if self._separator in line)
        width = min(widths, key=lambda width: (-widths[width], width), default=2)
        return quotes_are_syntax(lines_of(self._file, self._encoding), self._separator, width)

    @cached_property
    def _separator(self) -> str:
        if not self._first_lines:
            raise DataError(f"{self.name} has no sentence pairs. It is empty.")
        if self._declared:
            return self._declared
        fits = {separator: fit for separator in _SEPARATORS if (fit := self._fit(separator))}
        best = [separator for separator in fits if fits[separator] == max(fits.values())]
        if not best:
            raise DataError(
                f"{self.name} has no columns: no tab, comma, semicolon or bar splits its lines evenly. If it holds one "
                "language, pass it and its translation as --source and --target; if not, quote the cells or use tabs."
            )
        if len(best) > 1 and best[0] not in _SEPARATORS[:2]:
            raise DataError(
                f'{self.name} splits as well at "{best[0]}" as at "{best[1]}". '
                f"Add a header, or a first line that names the separator, such as: sep={best[1]}"
            )
        return best[0]

    def _fit(self, separator: str) -> tuple[float, ...] | None:
        """Rank how well a separator explains the first lines. None means that it does not."""
        lines = self._first_lines
        if not any(separator in line for _, line in lines):
            return None
        rows = list(_split(lines, separator, lambda: True))
        if separator not in _ALWAYS_QUOTED:
            rows = max(rows, list(_split(lines, separator, lambda: False)), key=lambda rows: _evenness(rows)[0])
        evenness, width = _evenness(rows)
        if evenness and find_header(rows, self._columns):
            return 3, evenness
        # No sentence holds these two by chance, so they win even where many rows are ragged.
        if separator in _SEPARATORS[:2]:
            outside_quotes = sum(separator in _QUOTED_CELL.sub("", line) for _, line in lines)
            is_used = outside_quotes * 2 > len(lines) or (evenness >= 0.5 and self._file.suffix in ("tsv", "tab"))
            return (2,) if is_used else (1, evenness, 1) if evenness > 0.5 else None
        later_cells = [cell for _, cells in rows if len(cells) == width for cell in cells[1:]]
        # Punctuation is followed by a space, and a separator seldom is.
        tight = sum(not cell.startswith(" ") for cell in later_cells) / max(1, len(later_cells))
        is_prose = tight < 0.5 and self._file.suffix != "csv" and separator != "|"
        return (1, evenness + (tight >= 0.5), tight) if evenness >= 0.6 and not is_prose else None


def _evenness(rows: list[Cells]) -> tuple[float, int]:
    """Return the share of rows that have the usual number of cells, and that number. Two titles are not counted."""
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    if not widths:
        return 0, 0
    width, count = widths.most_common(1)[0]
    titles = next(place for place, (_, cells) in enumerate(rows) if len(cells) > 1)
    return count / (len(rows) - min(titles, 2, count)), width


def _split(lines: Iterable[tuple[int, str]], separator: str, is_quoted: Callable[[], bool]) -> Iterator[Cells]:
    """Yield the rows; one with broken quotes has no cells. `is_quoted` may scan the file, so it is asked late."""
    lines, is_quoted = iter(lines), cache(is_quoted)
    for number, line in lines:
        if '"' not in line or not is_quoted():
            yield number, line.split(separator)
        elif row := split_quoted(line, lines, separator):
            yield number, row.cells
        else:
            # Someone typed `"Hello," she said` with no CSV rules in mind. That is safe while no quote spans cells.
            cells = line.split(separator)
            is_plain = '\\"' not in line and all(cell.count('"') % 2 == 0 for cell in cells)
            yield number, cells if is_plain else []
