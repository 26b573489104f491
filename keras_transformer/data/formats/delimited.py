"""TSV, CSV and their kin. The content, not the file's name, tells the separator and the quoting."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice

from keras_transformer.data.formats.header import Cells, find_header
from keras_transformer.data.formats.quoting import quotes_are_syntax, split_rows
from keras_transformer.data.formats.table import TableReader, take_sample, usual
from keras_transformer.data.limits import MAX_LINE_CHARACTERS, MAX_LINES_IN_CELL
from keras_transformer.data.lines import lines_of
from keras_transformer.errors import DataError

_NEVER_IN_SENTENCES = ("\t", "|||")
_SEPARATORS = (*_NEVER_IN_SENTENCES, ",", ";", "|")
_QUOTED_CSV_CELL = re.compile(r'(?:^|(?<=[,;]))"(?:[^"]++|"")*+"(?=[,;]|$)')
_DECLARATION = re.compile(r'"?sep=([^\w" ])"?[,;\t]*', re.IGNORECASE)  # Excel's own way to name the separator.


class DelimitedReader(TableReader):
    def _rows(self) -> Iterator[Cells]:
        lines = islice(self._lines(), 1 if self._declared_separator else 0, None)
        for line, cells in split_rows(lines, self._separator, lambda: self._is_quoted):
            if not cells:
                raise DataError(
                    f"{self.name}, line {line}: a quoted cell is not closed within {MAX_LINES_IN_CELL:,} lines and "
                    f"{MAX_LINE_CHARACTERS:,} characters, or has text after its closing quote. Enclose the whole cell "
                    'in quotes and write a quote inside it twice: "". If quotes are text here, pass --quoting none.'
                )
            yield line, cells

    def _lines(self) -> Iterator[tuple[int, str]]:
        return enumerate(lines_of(self._file, self._options.encoding), 1)

    @cached_property
    def _first_lines(self) -> list[tuple[int, str]]:
        sample = take_sample((number, [line]) for number, line in self._lines())
        if not sample:
            raise DataError(f"{self.name} has no sentence pairs. It is empty.")
        return [(number, cells[0]) for number, cells in sample]

    @cached_property
    def _declared_separator(self) -> str | None:
        number, line = self._first_lines[0]
        return match[1] if number == 1 and (match := _DECLARATION.fullmatch(line)) else None

    @cached_property
    def _is_quoted(self) -> bool:
        if self._options.quoting or self._separator in (",", ";"):
            return self._options.quoting != "none"
        width = usual(line.count(self._separator) + 1 for _, line in self._first_lines if self._separator in line)
        return quotes_are_syntax(self._lines(), self._separator, width)

    @cached_property
    def _separator(self) -> str:
        if given := self._options.separator or self._declared_separator:
            return given
        outside_quotes = [_QUOTED_CSV_CELL.sub("", line) for _, line in self._first_lines]
        for separator in _NEVER_IN_SENTENCES:
            if sum(separator in line for line in outside_quotes) * 2 > len(outside_quotes):
                return separator
        fits = {separator: fit for separator in _SEPARATORS if (fit := self._fit(separator))}
        best = [separator for separator in fits if fits[separator] == max(fits.values())]
        if not best:
            raise DataError(
                f"{self.name} has no columns: no tab, comma, semicolon or bar splits its lines evenly. If it holds one "
                "language, pass it and its translation as --source and --target; if not, pass --separator."
            )
        if len(best) > 1 and best[0] not in _NEVER_IN_SENTENCES:
            raise DataError(f'{self.name} splits as well at "{best[0]}" as at "{best[1]}". Pass one with --separator.')
        return best[0]

    def _fit(self, separator: str) -> tuple[bool, float, float] | None:
        """Rank a separator: by whether it gives a header, then by how evenly it splits. None rules it out."""
        rows = list(split_rows(self._first_lines, separator, lambda: self._options.quoting != "none"))
        widths = [len(cells) for _, cells in rows]
        if not (width := usual(width for width in widths if width > 1)):
            return None
        titles = min(2, widths.count(width), next(place for place, cells in enumerate(widths) if cells > 1))
        evenness = widths.count(width) / (len(rows) - titles)
        # Punctuation is followed by a space, and a separator seldom is.
        later_cells = [cell for _, cells in rows if len(cells) == width for cell in cells[1:]]
        tightness = sum(not cell.startswith(" ") for cell in later_cells) / len(later_cells)
        is_prose = tightness < 0.5 and separator in (",", ";") and self._file.suffix != "csv"
        has_header = find_header(rows, replace(self._options, header=None)) is not None
        if not has_header and (is_prose or evenness < (0.5 if separator == "\t" else 0.6)):
            return None
        return has_header, evenness + (tightness >= 0.5), tightness
