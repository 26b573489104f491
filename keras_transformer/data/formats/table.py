"""Find the two columns of a table, be it delimited text or a sheet, and pick the pairs from its rows."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from keras_transformer.data.column_choice import text_columns
from keras_transformer.data.columns import choose_columns, languages_of, list_cells, names_among
from keras_transformer.data.formats import header as headers
from keras_transformer.data.formats.header import Cells, filled
from keras_transformer.data.formats.reader import Note, Reader, Record
from keras_transformer.data.labels import LONGEST_LABEL, fold, meaning_of, starts_like_label
from keras_transformer.data.options import ReadOptions
from keras_transformer.data.skipped import OnSkip, Skipped
from keras_transformer.errors import DataError

_SAMPLE_ROWS = 1_000
_SAMPLE_CHARACTERS = 4_000_000
_STOPS = frozenset(".?!。？！")


class Table:
    """Where a table's pairs are, judged by its first rows. In a grid, such as a sheet, no cell can slide sideways."""

    def __init__(self, file: str, sample: Sequence[Cells], options: ReadOptions, *, is_grid: bool = False) -> None:
        if not sample:
            raise DataError(f"{file} has no sentence pairs. It is empty.")
        self._file, self._options = file, options
        self._header_line, self._header = headers.find_header(sample, options) or (0, [])
        body = [cells for line, cells in sample if line > self._header_line]
        rows = [cells for cells in body if filled(cells) > 1] or body
        width = _extent(self._header) or usual(map(_extent, rows))
        if is_grid and (options.columns or not self._header):
            width = max(map(_extent, [self._header, *rows]))
        choices = max(width, usual(map(len, rows))) if options.columns and not self._header else width
        names = (self._header + [""] * choices)[:choices]
        self._source, self._target = choose_columns(file, names, options.columns, rows)
        self.names = (names[self._source], names[self._target]) if self._header else None
        self.languages = languages_of(*self.names) if self.names else None
        self.notes = [] if names_among(options.columns) else list(self._guesses(sample, text_columns(names, rows)))

        needed = max(self._source, self._target) + 1
        self.width = needed if is_grid else max(width, needed)  # Cells past this many must be empty.
        # A last column that is often empty is optional, like a note, so a row may leave it off. Then even an empty
        # cell too many shows that a separator slipped into a sentence.
        without_last = sum(_extent(cells) < width for cells in rows)
        last_is_optional = needed < width and without_last >= max(min(2, len(rows)), len(rows) / 10)
        self._fewest_cells = 0 if is_grid else needed if last_is_optional else self.width
        self._most_cells = max(width, usual(map(len, rows))) if last_is_optional and not is_grid else None

    def records(self, rows: Iterable[Cells], file: str, skip: OnSkip) -> Iterator[Record]:
        """Pick the pair from each row. A row whose cells may have slid into other columns is skipped."""
        source, target, width = self._source, self._target, self.width
        header_names = set(map(fold, self._header)) - {""}
        longest = 2 * max(LONGEST_LABEL, *map(len, self.names or ("",)))  # With room for padding.
        stops = _STOPS - {name[-1] for name in header_names}
        for line, cells in rows:
            if line <= self._header_line:
                if line < self._header_line and filled(cells) > 1:
                    skip(Skipped(file, line, "above the header"))
                continue
            if len(cells) != width:
                if fault := self._fault(cells):
                    if filled(cells):
                        skip(Skipped(file, line, fault))
                    continue
                cells = cells + [""] * (width - len(cells))
            # Sentences are spared the closer look by their length or their final stop.
            may_be_name = len(cells[source]) <= longest and cells[source][-1:] not in stops
            if may_be_name and self._is_later_header((cells[source], cells[target]), header_names, file, line):
                skip(Skipped(file, line, "repeats the header, or is another one"))
            elif cells[source].strip() or filled(cells):
                yield cells[source], cells[target], file, line

    def _guesses(self, sample: Sequence[Cells], texts: list[int]) -> Iterator[Note]:
        """Say what was decided unasked, warn of what looks wrong, and refuse where nothing tells."""
        places = self._source, self._target
        if len(texts) > 1 and not set(places) <= set(texts):
            numbers = list_cells([str(place + 1) for place in texts])
            yield Note(f"{self._file}: the text seems to be in columns {numbers}. Check --columns.", is_warning=True)
        elif not (self._header or self._options.columns) and places != (0, 1):
            yield Note(
                f"{self._file}: the text is taken from columns {places[0] + 1}, {places[1] + 1}.", is_warning=False
            )
        full = [(line, cells) for line, cells in sample if line >= self._header_line and len(cells) > max(places)]
        if self._options.header is not None or not full:
            return
        lines, pairs = [line for line, _ in full], [[cells[place] for place in places] for _, cells in full]
        is_weak = headers.names_columns(pairs[0]) and not headers.is_unmistakable(self._header)
        would_reverse = is_weak and self._source > self._target and not self._options.columns
        if would_reverse or headers.is_ambiguous(sample[0][1], pairs[1:]):
            raise DataError(
                f"{self._file}, line {lines[0]} may be a header or a pair. If it is a header, pass --header yes or "
                f"--columns {list_cells(pairs[0], ',')}. If it is a pair, pass --header no."
            )
        if self._header:
            text = f"{self._file}: line {lines[0]} is taken as the header; columns {list_cells(pairs[0])}."
            yield Note(f"{text} If it is a pair, pass --header no." if is_weak else text, is_warning=is_weak)
        elif (place := headers.find_near_header(pairs)) is not None:
            flag = f"--columns {list_cells(pairs[place], ',')}" if place else "--header yes"
            text = f"{self._file}: line {lines[place]} ({list_cells(pairs[place])}) is taken as a pair."
            yield Note(f"{text} If it is the header, pass {flag}.", is_warning=True)

    def _is_later_header(self, pair: tuple[str, str], header_names: set[str], file: str, line: int) -> bool:
        """Recognise the header of a joined file, and refuse one that changes the meaning of the rows below it."""
        source = fold(pair[0])
        if self._options.header is False or (source and source not in header_names and not starts_like_label(source)):
            return False
        folded = source, fold(pair[1])
        if not (folded[0] != folded[1] and header_names.issuperset(folded)) and not headers.is_unmistakable(pair):
            return False
        # Crawled text has rows such as "Français, Español", so one that is foreign to the header is only left out.
        meanings, expected = list(map(meaning_of, pair)), list(map(meaning_of, self.names or pair))
        if meanings != expected and not set(meanings).isdisjoint([*expected, *header_names]):
            raise DataError(
                f"{file}, line {line}: a second header has the columns {list_cells(pair)} where the first has "
                f"{list_cells(self.names or ())}. Split the file there and pass each part with --data and --columns, "
                "or delete the line if it is a pair."
            )
        return True

    def _fault(self, cells: list[str]) -> str | None:
        if len(cells) < self._fewest_cells:
            return "too few columns"
        if self._fewest_cells and (filled(cells[self.width :]) or len(cells) > (self._most_cells or len(cells))):
            return "too many columns, as when a sentence holds the separator"
        return None


class TableReader(Reader):
    """A reader of a file that is one table. `rows` gives every row, the header too."""

    def __init__(self, file: str, rows: Callable[[], Iterable[Cells]], options: ReadOptions) -> None:
        self._file, self._rows, self._table = file, rows, Table(file, take_sample(rows()), options)
        self.languages, self.notes = self._table.languages, self._table.notes

    def records(self, skip: OnSkip) -> Iterator[Record]:
        return self._table.records(self._rows(), self._file, skip)


def take_sample(rows: Iterable[Cells]) -> list[Cells]:
    """Return the first rows that are not blank."""
    sample: list[Cells] = []
    size = 0
    for row in rows:
        if filled(row[1]):
            sample.append(row)
            size += sum(map(len, row[1])) + len(row[1])
            if len(sample) >= _SAMPLE_ROWS or size >= _SAMPLE_CHARACTERS:
                break
    return sample


def usual(widths: Iterable[int]) -> int:
    """Return the most frequent width. A tie goes to the narrower, as a stray separator only ever adds a cell."""
    counts = Counter(widths)
    return min(counts, key=lambda width: (-counts[width], width), default=0)


def _extent(cells: list[str]) -> int:
    """Count the cells up to the last that is not empty."""
    return next((place for place in range(len(cells), 0, -1) if cells[place - 1].strip()), 0)
