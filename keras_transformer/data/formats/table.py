"""Find the two columns of a table, be it delimited text or a sheet, and pick the pairs from its rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from keras_transformer.data.columns import Columns, Languages, are_names, choose_columns, find_column, languages_of
from keras_transformer.data.formats.header import (
    FIRST_ROWS,
    Cells,
    contradicts,
    filled,
    find_header,
    is_strong,
    reads_as_header,
)
from keras_transformer.data.formats.reader import Note, Record
from keras_transformer.data.labels import LONGEST_LABEL, fold, starts_like_label
from keras_transformer.data.skipped import OnSkip, Skipped
from keras_transformer.errors import DataError

SAMPLE_ROWS = 1_000
SAMPLE_CHARACTERS = 4_000_000
_STOPS = frozenset(".?!。？！")


@dataclass(frozen=True)
class Table:
    """Where a table's pairs are. Columns count from 0."""

    source: int
    target: int
    header: Cells | None
    width: int  # Cells past this many must be empty.
    fewest_cells: int
    most_cells: int | None  # Set where even empty cells past it show that a separator slipped into a sentence.
    guess: Note | None

    @property
    def names(self) -> tuple[str, str] | None:
        return (self.header[1][self.source], self.header[1][self.target]) if self.header else None

    @property
    def languages(self) -> Languages | None:
        return languages_of(*self.names) if self.names else None

    def notes(self, file: str) -> list[Note]:
        return [self.guess._replace(text=f"{file}: {self.guess.text}")] if self.guess else []

    def records(self, rows: Iterable[Cells], file: str, skip: OnSkip) -> Iterator[Record]:
        """Pick the pair from each row. A row whose cells may have slid into other columns is skipped."""
        source, target, width = self.source, self.target, self.width
        header_names = {fold(name) for name in self.header[1]} - {""} if self.header else set()
        longest = 2 * max(LONGEST_LABEL, *map(len, self.names or ("",)))  # With room for padding.
        stops_in_names = any(name[-1] in _STOPS for name in header_names)
        header_line = self.header[0] if self.header else 0
        for line, cells in rows:
            if line <= header_line:
                if line < header_line and filled(cells) > 1:
                    skip(Skipped(file, line, "above the header"))
                continue
            if len(cells) != width:
                if fault := self._fault(cells):
                    if filled(cells):
                        skip(Skipped(file, line, fault))
                    continue
                cells = cells + [""] * (width - len(cells))
            # Sentences are spared the closer look by their length or their final stop.
            may_be_name = len(cells[source]) <= longest and (cells[source][-1:] not in _STOPS or stops_in_names)
            if may_be_name and (reason := self._later_header(cells, header_names, file, line)):
                skip(Skipped(file, line, reason))
            elif cells[source].strip() or filled(cells):
                yield cells[source], cells[target], file, line

    def _later_header(self, cells: list[str], header_names: set[str], file: str, line: int) -> str | None:
        """Return why a row of names is left out, and refuse one that changes the meaning of the rows below it."""
        pair = cells[self.source], cells[self.target]
        source = fold(pair[0])
        if source and source not in header_names and not starts_like_label(source):
            return None
        names, folded = self.names, (source, fold(pair[1]))
        if names and folded == (fold(names[0]), fold(names[1])):
            return "repeats the header"
        is_reordered = source != folded[1] and header_names.issuperset(folded)
        if not is_reordered and not is_strong(pair):
            return None
        # Crawled text has rows such as "Français, Español", so one that is foreign to the header is only left out.
        is_related = not header_names.isdisjoint(folded) or (names and not contradicts(names, pair[::-1]))
        if names and (is_reordered or (is_related and contradicts(names, pair))):
            raise DataError(
                f"{file}, line {line}: a second header has the columns {_shown(pair)} where the first has "
                f"{_shown(names)}. Split the file there and pass each part with --data and --columns, "
                "or delete the line if it is a pair."
            )
        return "reads as another header"

    def _fault(self, cells: list[str]) -> str | None:
        if len(cells) < self.fewest_cells:
            return "too few columns"
        if filled(cells[self.width :]) or len(cells) > (self.most_cells or len(cells)):
            return "too many columns, as when a sentence holds the separator"
        return None


def take_sample(rows: Iterable[Cells]) -> list[Cells]:
    """Return the first rows that are not blank."""
    sample: list[Cells] = []
    size = 0
    for row in rows:
        if filled(row[1]):
            sample.append(row)
            size += sum(map(len, row[1])) + len(row[1])
            if len(sample) >= SAMPLE_ROWS or size >= SAMPLE_CHARACTERS:
                break
    return sample


def find_table(file: str, sample: Sequence[Cells], columns: Columns | None, *, is_grid: bool = False) -> Table:
    """Lay out a table from its first rows. In a grid, such as a sheet, a cell cannot slide into another column."""
    header = find_header(sample, columns)
    body = [cells for line, cells in sample if not header or line > header[0]]
    full = [cells for cells in body if filled(cells) > 1] or body
    if header:
        width = _extent(header[1])
        if is_grid and columns:
            width = max(map(_extent, [header[1], *body]))
        header = (header[0], header[1] + [""] * (width - len(header[1])))
        source, target = choose_columns(file, header[1][:width], columns, body)
        if columns is None and source > target and not is_strong(header[1]):
            raise DataError(
                f"{file}, line {header[0]} may be a pair, or a header that puts the target first. If it is a header, "
                f"pass --columns {_shown((header[1][source], header[1][target]), ',')}. "
                "If not, put a header such as source, target above it."
            )
    else:
        width = max(map(_extent, full)) if is_grid else _usual(map(_extent, full))
        source, target = _choose_unnamed(file, full, width, columns)
        width = max(width, source + 1, target + 1)
    guess = _guess(sample, header, columns, (source, target))
    if is_grid:
        return Table(
            source, target, header, width=max(source, target) + 1, fewest_cells=0, most_cells=None, guess=guess
        )
    # A last column that is often empty is optional, like a note, so a row may leave it off.
    needed = max(source, target) + 1
    optional = needed < width and sum(_extent(cells) < width for cells in full) >= max(
        min(2, len(full)), len(full) / 10
    )
    most_cells = max(width, _usual(map(len, full))) if optional and full else None
    return Table(source, target, header, width, needed if optional else width, most_cells, guess)


def _guess(
    sample: Sequence[Cells], header: Cells | None, columns: Columns | None, places: tuple[int, int]
) -> Note | None:
    """Say which row was taken as the header unasked, or which one nearly was."""
    if header and not are_names(columns):
        text = f"line {header[0]} is taken as the header; columns {_shown(header[1][place] for place in places)}."
        if is_strong(header[1]):
            return Note(text, is_warning=False)
        return Note(f"{text} If it is a pair, put a header such as source, target above it.", is_warning=True)
    for line, cells in [] if header else sample[:FIRST_ROWS]:
        names = [cells[place] for place in places if place < len(cells)]
        if reads_as_header(names) and not is_strong(names):
            text = f"line {line} ({_shown(names)}) is taken as a pair. If it is the header, name it with --columns."
            return Note(text, is_warning=True)
    return None


def _shown(names: Iterable[str], separator: str = ", ") -> str:
    return separator.join(" ".join(name.split())[:LONGEST_LABEL] for name in names)


def _choose_unnamed(file: str, rows: list[list[str]], width: int, columns: Columns | None) -> tuple[int, int]:
    first = " | ".join(" ".join(cell.split())[:30] for cell in rows[0][:6])
    if columns is None:
        used = [place for place in range(width) if any(filled(cells[place : place + 1]) for cells in rows)]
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


def _extent(cells: list[str]) -> int:
    """Count the cells up to the last that is not empty."""
    return next((place for place in range(len(cells), 0, -1) if cells[place - 1].strip()), 0)


def _usual(widths: Iterable[int]) -> int:
    """Return the most frequent width. A tie goes to the narrower, as a stray separator only ever adds a cell."""
    counts = Counter(widths)
    return min(counts, key=lambda width: (-counts[width], width))
