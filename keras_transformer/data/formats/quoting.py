"""Split delimited lines into cells, and tell a spreadsheet's quoting from quotation marks that are text.

The `csv` module cannot do this: it does not say which cells were quoted, and its field limit is process-wide.
"""

import re
from collections.abc import Iterator
from copy import copy
from itertools import tee
from typing import NamedTuple

from keras_transformer.data.limits import MAX_LINE_CHARACTERS, MAX_LINES_IN_CELL

_OPENING = re.compile(r' *"')
_QUOTED_TEXT = re.compile(r'(?:[^"]++|"")*+')
_NUMBER = re.compile(r"[\d.,+-]*")
_ROWS_THAT_VOTE = 200


class QuotedRow(NamedTuple):
    cells: list[str]
    quoted: list[bool]
    lines: list[str]


def split_quoted(line: str, following: Iterator[tuple[int, str]], separator: str) -> QuotedRow | None:
    """Read a row by RFC 4180, taking more lines while a quote is open. Return None if the quotes are malformed."""
    row, position, size = QuotedRow([], [], [line]), 0, len(line)
    while True:
        if opening := _OPENING.match(line, position):
            parts, position = [], opening.end()
            while True:
                text = _QUOTED_TEXT.match(line, position)
                assert text is not None
                parts.append(text[0])
                if text.end() < len(line):
                    break
                numbered = next(following, None)
                if numbered is None or len(row.lines) >= MAX_LINES_IN_CELL or size > MAX_LINE_CHARACTERS:
                    return None
                line, position = numbered[1], 0
                row.lines.append(line)
                size += len(line)
            end = line.find(separator, text.end())
            if line[text.end() + 1 : end if end >= 0 else None].strip(" "):
                return None
            row.cells.append("\n".join(parts).replace('""', '"'))
        else:
            end = line.find(separator, position)
            row.cells.append(line[position : end if end >= 0 else None])
        row.quoted.append(opening is not None)
        if end < 0:
            return row
        position = end + len(separator)


def quotes_are_syntax(lines: Iterator[str], separator: str, width: int) -> bool:
    """Let the first rows with a quotation mark vote on whether a CSV writer put it there.

    Corpora are mostly written with no quoting at all, and `"Hello."` is then a sentence with its quotation marks.
    A writer leaves other traces: it doubles inner marks, and quotes either every cell or just those that need it.
    """
    (numbered,) = tee(enumerate(lines), 1)
    votes: list[int] = []
    quoted_for_comma = bare_comma = bare_text = wholly_quoted = 0
    for _, line in numbered:
        if '"' not in line:
            bare_comma += "," in line
            bare_text += separator in line and bool(line.strip())
            continue
        ahead = copy(numbered)
        row = split_quoted(line, ahead, separator)
        votes.append(-1 if row is None else _vote(row, separator, width))
        if row and votes[-1] >= 0:
            for _ in row.lines[1:]:
                next(numbered)
            quoted = [cell for cell, is_quoted in zip(row.cells, row.quoted, strict=True) if is_quoted]
            bare = [cell for cell, is_quoted in zip(row.cells, row.quoted, strict=True) if not is_quoted]
            quoted_for_comma += all("," in cell or ";" in cell or cell != cell.strip() or not cell for cell in quoted)
            bare_comma += any("," in cell for cell in bare)
            is_whole = all(_NUMBER.fullmatch(cell) for cell in bare)
            wholly_quoted += is_whole
            bare_text += not is_whole
        del ahead  # A copy that stays alive would keep every later line in memory.
        if len(votes) >= _ROWS_THAT_VOTE:
            break
    if any(votes):
        return sum(votes) > 0 or wholly_quoted > max(bare_text, 0.9 * len(votes))
    # One bare row may be the header. Excel also quotes a cell for a comma, even between tabs.
    return wholly_quoted > bare_text <= 1 or (quoted_for_comma == len(votes) and not bare_comma)


def _vote(row: QuotedRow, separator: str, width: int) -> int:
    """Return 1 for what only a CSV writer produces, -1 for what it never does, and 0 for the rest."""
    cells = list(zip(row.cells, row.quoted, strict=True))
    if any('"' in cell and not quoted for cell, quoted in cells):
        return -1
    if any(quoted and ("\n" in cell or separator in cell) for cell, quoted in cells):
        # A quotation that opens in one sentence and closes in a later one leaves every line a full row.
        if all(line.count(separator) + 1 == width for line in row.lines):
            return 0 if '"' in "".join(row.cells) else -1
        return 1 if len(cells) == width else -1
    return int(any('"' in cell or "\r" in cell for cell, _ in cells))
