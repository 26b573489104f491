"""Split lines into cells with the `csv` module, and tell a spreadsheet's quoting from quotation marks that are text."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from copy import copy
from itertools import chain, islice, tee

from keras_transformer.data.formats.header import Cells
from keras_transformer.data.limits import MAX_LINE_CHARACTERS, MAX_LINES_IN_CELL

NumberedLines = Iterable[tuple[int, str]]

_DELIMITER = "\ud800"  # Stands in for the separator, since `csv` takes only one character. No text holds it.
_QUOTED = re.compile(r' *"((?:[^"]++|"")*+)" *')
_NUMBER = re.compile(r"[\d .,+-]*")
_NEEDS_NO_QUOTES = re.compile(r"(?! )[^,;]+(?<! )")
_ROWS_WITH_QUOTES = 200

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))


def split_rows(lines: NumberedLines, separator: str, is_quoted: Callable[[], bool]) -> Iterator[Cells]:
    """Yield the rows; one with broken quotes has no cells. `is_quoted` may scan the file, so it is asked late."""
    lines = iter(lines)
    for number, line in lines:
        if '"' in line and is_quoted():
            yield number, _split_quoted(line, (text for _, text in lines), separator)
        else:
            yield number, line.split(separator)


def quotes_are_syntax(lines: NumberedLines, separator: str, width: int) -> bool:
    """Tell whether a CSV writer put the quotes into a file whose rows have `width` cells.

    Corpora are mostly written with no quoting at all, and `"Hello."` is then a sentence with its quotation marks.
    A writer quotes only whole cells, and for a reason: it quotes them all, or those that hold a quote, a line break
    or a separator, or, as Excel does even between tabs, those with a comma.
    """
    seen: Counter[str] = Counter()
    (lines,) = tee(lines, 1)
    for _, line in lines:
        cells = line.split(separator)
        quoted = [match[1] for cell in cells if (match := _QUOTED.fullmatch(cell))]
        bare = [cell for cell in cells if not _QUOTED.fullmatch(cell)]
        if len(cells) == width:
            seen["all quoted" if all(map(_NUMBER.fullmatch, bare)) else "partly bare"] += 1
        if any('"' in cell for cell in bare):
            seen["writer" if _is_row_only_as_csv(line, lines, separator, width) else "stray quote"] += 1
        elif quoted:
            seen["writer" if any('"' in cell for cell in quoted) else "plainly quoted"] += 1
        seen["not for commas"] += any("," in cell for cell in bare) or any(map(_NEEDS_NO_QUOTES.fullmatch, quoted))
        if seen["writer"] + seen["stray quote"] + seen["plainly quoted"] >= _ROWS_WITH_QUOTES:
            break
    bare_rows_allowed = max(1, seen["all quoted"] / 10)  # A header may be bare.
    if seen["all quoted"] > seen["partly bare"] <= bare_rows_allowed:
        return True
    if seen["writer"] or seen["stray quote"]:
        return seen["writer"] > seen["stray quote"]
    return not seen["not for commas"]


def _is_row_only_as_csv(line: str, lines: Iterator[tuple[int, str]], separator: str, width: int) -> bool:
    """Tell whether a row has its usual width only if quoted cells span tabs or lines. If so, pass over its lines."""
    cells = _split_quoted(line, (text for _, text in copy(lines)), separator)
    breaks = "".join(cells).count("\n")
    spanned = [line, *(text for _, text in islice(copy(lines), breaks))]
    if len(cells) != width or all(text.count(separator) + 1 == width for text in spanned):
        return False
    list(islice(lines, breaks))
    return True


def _split_quoted(line: str, following: Iterator[str], separator: str) -> list[str]:
    """Read a row by RFC 4180, taking more lines while a quote is open. Broken quotes give no cells."""
    with suppress(csv.Error):
        return _parse(chain([line], islice(following, MAX_LINES_IN_CELL - 1)), separator)
    with suppress(csv.Error):  # Someone lined the columns up with spaces, which `csv` allows only before a quote.
        return _parse([re.sub(f'" +(?={re.escape(separator)}|$)', '"', line)], separator)
    # Someone typed `"Hello," she said` with no CSV rules in mind. That is safe while no quote spans cells.
    cells = line.split(separator)
    return cells if '\\"' not in line and all(cell.count('"') % 2 == 0 for cell in cells) else []


def _parse(lines: Iterable[str], separator: str) -> list[str]:
    # `csv` would end the row at a CR. Like a vertical tab, it is a break inside a sentence, and becomes a space.
    prepared = (line.replace(separator, _DELIMITER).replace("\r", "\v") + "\n" for line in lines)
    cells = next(csv.reader(prepared, delimiter=_DELIMITER, skipinitialspace=True, strict=True))
    if sum(map(len, cells)) > MAX_LINE_CHARACTERS:
        raise csv.Error
    return [cell.replace(_DELIMITER, separator) for cell in cells]
