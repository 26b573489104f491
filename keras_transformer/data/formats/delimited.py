"""TSV, CSV and their kin. The content, not the file's name, tells the separator and the quoting."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice

from keras_transformer.data.columns import names_among
from keras_transformer.data.files import InputFile
from keras_transformer.data.formats.header import Cells, find_header, names_columns
from keras_transformer.data.formats.quoting import quotes_are_syntax, split_rows
from keras_transformer.data.formats.table import TableReader, take_sample, usual
from keras_transformer.data.limits import MAX_LINE_CHARACTERS, MAX_LINES_IN_CELL
from keras_transformer.data.lines import lines_of
from keras_transformer.data.options import ReadOptions
from keras_transformer.errors import DataError

_NEVER_IN_SENTENCES = ("\t", "|||")
_SEPARATORS = (*_NEVER_IN_SENTENCES, ",", ";", "|")
_QUOTED_CSV_CELL = re.compile(r'(?:^|(?<=[,;]))"(?:[^"]++|"")*+"(?=[,;]|$)')
_DECLARATION = re.compile(r'"?sep=([^\w" ])"?[,;\t]*', re.IGNORECASE)  # Excel's own way to name the separator.


def delimited_reader(file: InputFile, options: ReadOptions) -> TableReader:
    sample = take_sample((number, [line]) for number, line in enumerate(lines_of(file, options.encoding), 1))
    if not sample:
        raise DataError(f"{file.name} has no sentence pairs. It is empty.")
    first_lines = [(number, line) for number, (line,) in sample]
    declaration = _DECLARATION.fullmatch(first_lines[0][1]) if first_lines[0][0] == 1 else None
    separator = options.separator or (declaration[1] if declaration else _find_separator(file, first_lines, options))

    def lines() -> Iterator[tuple[int, str]]:
        return islice(enumerate(lines_of(file, options.encoding), 1), 1 if declaration else 0, None)

    @cache
    def is_quoted() -> bool:
        if options.quoting or separator in (",", ";"):
            return options.quoting != "none"
        width = usual(line.count(separator) + 1 for _, line in first_lines if separator in line)
        return quotes_are_syntax(lines(), separator, width)

    def rows() -> Iterator[Cells]:
        for line, cells in split_rows(lines(), separator, is_quoted):
            if not cells:
                raise DataError(
                    f"{file.name}, line {line}: a quoted cell is not closed within {MAX_LINES_IN_CELL:,} lines and "
                    f"{MAX_LINE_CHARACTERS:,} characters, or has text after its closing quote. Enclose the whole cell "
                    'in quotes and write a quote inside it twice: "". If quotes are text here, pass --quoting none.'
                )
            yield line, cells

    return TableReader(file.name, rows, options)


def _find_separator(file: InputFile, lines: list[tuple[int, str]], options: ReadOptions) -> str:
    outside_quotes = [_QUOTED_CSV_CELL.sub("", line) for _, line in lines]
    for separator in _NEVER_IN_SENTENCES:
        if sum(separator in line for line in outside_quotes) * 2 > len(outside_quotes):
            return separator
    fits = {separator: fit for separator in _SEPARATORS if (fit := _fit(separator, file, lines, options))}
    best = [separator for separator in fits if fits[separator] == max(fits.values())]
    if not best:
        raise DataError(
            f"{file.name} has no columns: no tab, comma, semicolon or bar splits its lines evenly. If it holds one "
            "language, pass it and its translation as --source and --target; if not, pass --separator."
        )
    if len(best) > 1 and best[0] not in _NEVER_IN_SENTENCES:
        raise DataError(f'{file.name} splits as well at "{best[0]}" as at "{best[1]}". Pass one with --separator.')
    return best[0]


def _fit(separator: str, file: InputFile, lines: list[tuple[int, str]], options: ReadOptions) -> tuple[float, ...]:
    """Rank a separator: by whether it gives a header, then by how evenly it splits. An empty rank rules it out."""
    rows = list(split_rows(lines, separator, lambda: options.quoting != "none"))
    widths = [len(cells) for _, cells in rows]
    if not (width := usual(width for width in widths if width > 1)):
        return ()
    titles = min(2, widths.count(width), next(place for place, cells in enumerate(widths) if cells > 1))
    evenness = widths.count(width) / (len(rows) - titles)
    # Punctuation is followed by a space, and a separator seldom is.
    later_cells = [cell for _, cells in rows if len(cells) == width for cell in cells[1:]]
    tightness = sum(not cell.startswith(" ") for cell in later_cells) / len(later_cells)
    is_prose = tightness < 0.5 and separator in (",", ";") and file.suffix != "csv"
    # Names are needed: a wrong separator may split one row only, which is then unlike the others, as a header is.
    _, header = find_header(rows, replace(options, header=None)) or (0, [])
    has_header = names_columns(header) or bool(header and names_among(options.columns))
    if not has_header and (is_prose or evenness < (0.5 if separator == "\t" else 0.6)):
        return ()
    return has_header, evenness + (tightness >= 0.5), tightness, -titles
