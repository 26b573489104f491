"""Find the header and the two columns in the first rows of a table, be it delimited text or a sheet."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from keras_transformer.data.columns import (
    Columns,
    Languages,
    choose_columns,
    find_column,
    languages_of,
    read_label,
)
from keras_transformer.data.formats.reader import Record
from keras_transformer.data.skipped import OnSkip, Skipped
from keras_transformer.errors import DataError

Cells = tuple[int, list[str]]  # The line on which a row starts, and its cells.

SAMPLE_ROWS = 1_000
SAMPLE_CHARACTERS = 4_000_000
_HEADER_ROWS = 30
# Language codes that are also everyday words: a first row of two of them, such as "No, Ne", is a pair.
_WORDS = {"am", "an", "as", "be", "da", "he", "hi", "is", "ja", "my", "ne", "no", "or", "si", "so", "to"}


@dataclass(frozen=True)
class Table:
    """Where a table's pairs are. Columns count from 0."""

    source: int
    target: int
    header: Cells | None
    width: int  # Cells past this many must be empty.
    fewest_cells: int
    most_cells: int | None  # Set where even empty cells past it show that a separator slipped into a sentence.

    @property
    def names(self) -> tuple[str, str] | None:
        return (self.header[1][self.source], self.header[1][self.target]) if self.header else None

    @property
    def languages(self) -> Languages | None:
        return languages_of(*self.names) if self.names else None

    def records(self, rows: Iterable[Cells], file: str, skip: OnSkip) -> Iterator[Record]:
        """Pick the pair from each row. A row whose cells may have slid into other columns is skipped."""
        source, target, width, names = self.source, self.target, self.width, self.names
        header_line = self.header[0] if self.header else 0
        for line, cells in rows:
            if line <= header_line:
                if line < header_line and _filled(cells) > 1:
                    skip(Skipped(file, line, "above the header"))
                continue
            if len(cells) != width:
                if fault := self._fault(cells):
                    if _filled(cells):
                        skip(Skipped(file, line, fault))
                    continue
                cells = cells + [""] * (width - len(cells))
            if names and cells[source] == names[0] and cells[target] == names[1]:
                skip(Skipped(file, line, "repeats the header"))
            elif cells[source].strip() or _filled(cells):
                yield cells[source], cells[target], file, line

    def _fault(self, cells: list[str]) -> str | None:
        if len(cells) < self.fewest_cells:
            return "too few columns"
        if _filled(cells[self.width :]) or len(cells) > (self.most_cells or len(cells)):
            return "too many columns, as when a sentence holds the separator"
        return None


def take_sample(rows: Iterable[Cells]) -> list[Cells]:
    """Return the first rows that are not blank."""
    sample: list[Cells] = []
    size = 0
    for row in rows:
        if _filled(row[1]):
            sample.append(row)
            size += sum(map(len, row[1])) + len(row[1])
            if len(sample) >= SAMPLE_ROWS or size >= SAMPLE_CHARACTERS:
                break
    return sample


def find_table(file: str, sample: Sequence[Cells], columns: Columns | None, *, is_grid: bool = False) -> Table:
    """Lay out a table from its first rows. In a grid, such as a sheet, a cell cannot slide into another column."""
    header = find_header(sample, columns)
    body = [cells for line, cells in sample if not header or line > header[0]]
    full = [cells for cells in body if _filled(cells) > 1] or body
    if header:
        width = _extent(header[1])
        if is_grid and columns:
            width = max(map(_extent, [header[1], *body]))
        header = (header[0], header[1] + [""] * (width - len(header[1])))
        source, target = choose_columns(file, header[1][:width], columns)
    else:
        width = max(map(_extent, full)) if is_grid else _usual(map(_extent, full))
        source, target = _choose_unnamed(file, full, width, columns)
        width = max(width, source + 1, target + 1)
    if is_grid:
        return Table(source, target, header, width=max(source, target) + 1, fewest_cells=0, most_cells=None)
    # A last column that is often empty is optional, like a note, so a row may leave it off.
    needed = max(source, target) + 1
    optional = needed < width and sum(_extent(cells) < width for cells in full) >= max(
        min(2, len(full)), len(full) / 10
    )
    most_cells = max(width, _usual(map(len, full))) if optional and full else None
    return Table(source, target, header, width, fewest_cells=needed if optional else width, most_cells=most_cells)


def find_header(sample: Sequence[Cells], columns: Columns | None) -> Cells | None:
    """Return the row that holds the names asked for, or else the first row if it reads as names."""
    top = sample[:_HEADER_ROWS]
    if names := [column for column in columns or () if isinstance(column, str)]:
        for row in top:
            if _filled(row[1]) > 1 and all(find_column(name, row[1]) for name in names):
                return row
    below_titles, previous_line = True, 0
    for line, cells in top:
        # Notes of several cells may stand above a header too, but then a blank line has to set them apart.
        if (below_titles or line > previous_line + 1) and _reads_as_header(cells):
            return line, cells
        below_titles = below_titles and (_filled(cells) < 2 or cells[0].startswith("#"))
        previous_line = line
    return None


def _reads_as_header(cells: list[str]) -> bool:
    labels = {cell.strip().lower(): label for cell in cells[:SAMPLE_ROWS] if (label := read_label(cell))}
    if len(labels) < 2 or _WORDS.issuperset(labels):
        return False
    # "English, 英语" says one thing twice, so it is a pair, unlike "en-US, en-GB" or "text1, text2".
    return len(set(labels.values())) > 1 or all(any(mark in name for mark in "-_(12") for name in labels)


def _choose_unnamed(file: str, rows: list[list[str]], width: int, columns: Columns | None) -> tuple[int, int]:
    first = " | ".join(" ".join(cell.split())[:30] for cell in rows[0][:6])
    if columns is None:
        used = [place for place in range(width) if any(_filled(cells[place : place + 1]) for cells in rows)]
        if len(used) == 2:
            return used[0], used[1]
        if len(used) < 2:
            raise DataError(f"{file} has text in only one column. A pair needs two: the source and the target.")
        raise DataError(
            f"{file} has {len(used)} columns, starting with: {first}. "
            "Pass the source and the target with --columns, such as --columns 1,2."
        )
    source, target = columns
    if isinstance(source, str) or isinstance(target, str):
        missing = [name for name in columns if isinstance(name, str) and not find_column(name, rows[0])]
        raise DataError(
            f'{file} has no column "{(missing or columns)[0]}". Its first row is: {first}. '
            "Pass two names with --columns, or numbers such as --columns 1,2 if there is no header."
        )
    if max(source, target) > max(width, _usual(map(len, rows))):
        raise DataError(f"{file} has no column {max(source, target)}: it has {width}. Pass two with --columns.")
    return source - 1, target - 1


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _extent(cells: list[str]) -> int:
    """Count the cells up to the last that is not empty."""
    return next((place for place in range(len(cells), 0, -1) if cells[place - 1].strip()), 0)


def _usual(widths: Iterable[int]) -> int:
    """Return the most frequent width. A tie goes to the narrower, as a stray separator only ever adds a cell."""
    counts = Counter(widths)
    return min(counts, key=lambda width: (-counts[width], width))
