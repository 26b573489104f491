"""Tell a table's header from its pairs: at the top, and further down, where joined files repeat or change it."""

from collections.abc import Sequence

from keras_transformer.data.columns import Columns, find_column
from keras_transformer.data.labels import LONGEST_LABEL, Label, fold, is_language_tag, read_label

Cells = tuple[int, list[str]]  # The line on which a row starts, and its cells.

FIRST_ROWS = 6  # A strong header may stand this far down, whatever is above it.
_SEARCHED_ROWS = 30
_SEARCHED_CELLS = 1_000
# Language codes that are more often words: a first row of two of them, such as "No, Ne", is a pair.
_WORDS = {"am", "an", "as", "be", "da", "he", "hi", "is", "ja", "my", "ne", "no", "or", "si", "so", "to"}
# Names that a glossary may hold as well as a header.
_DOUBTFUL = {"original", "translation", "translated", "reference", "input", "output", "quelle", "ziel", "übersetzung"}
# Any other code is taken to be a word in some language too: it, es, la, cat, fin, may.
_PLAIN_CODES = {"en", "de", "fr", "zh", "ru", "ko", "pt", "nl", "pl", "cs", "tr", "uk", "sv", "th", "bg", "fi"}
_PLAIN_CODES |= {"eng", "deu", "fra", "zho", "cmn", "rus", "kor", "jpn", "ita", "nld", "ces", "ukr", "swe"}


def find_header(sample: Sequence[Cells], columns: Columns | None) -> Cells | None:
    """Return the row that holds the names asked for, or else a row at the top that reads as names."""
    top = sample[:_SEARCHED_ROWS]
    if names := [column for column in columns or () if isinstance(column, str)]:
        for row in top:
            if filled(row[1]) > 1 and all(find_column(name, row[1]) for name in names):
                return row
    below_titles, previous_line = True, 0
    for place, (line, cells) in enumerate(top):
        below = [row[1] for row in top[place + 1 :]]
        is_set_apart = below_titles or line > previous_line + 1
        may_be_header = is_set_apart or (place < FIRST_ROWS and is_strong(cells) and _heads_rows(cells, below))
        if may_be_header and reads_as_header(cells) and not _tags_its_row(cells, below):
            return line, cells
        below_titles = below_titles and (filled(cells) < 2 or cells[0].startswith("#"))
        previous_line = line
    return None


def reads_as_header(cells: Sequence[str]) -> bool:
    """Tell whether two of the cells can be the names of columns."""
    labels = _labels(cells)
    if len(labels) < 2 or _WORDS.issuperset(labels):
        return False
    if 0 < sum(map(is_language_tag, labels)) < len(labels):
        return True
    # "English, 英语" says one thing twice, so it is a pair, unlike "en-US, en-GB" or "text1, text2".
    return len(set(labels.values())) > 1 or all(any(mark in name for mark in "-_(12") for name in labels)


def is_strong(cells: Sequence[str]) -> bool:
    """Tell whether the cells name two languages or both roles, in words that hardly make a pair."""
    labels = _labels(cells)
    if all(_is_doubtful(name, label) for name, label in labels.items()):
        return False
    languages, roles = ({label[part] for label in labels.values()} - {None} for part in (0, 1))
    is_technical = len(labels) > 1 and all(any(mark in name for mark in "-_12") for name in labels)
    return len(languages) > 1 or len(roles) > 1 or is_technical


def contradicts(names: Sequence[str], other_names: Sequence[str]) -> bool:
    """Tell whether two headers put different things in the source's column or the target's."""
    if list(map(fold, names)) == list(map(fold, reversed(other_names))):
        return fold(names[0]) != fold(names[1])
    for name, other_name in zip(names, other_names, strict=True):
        label, other = read_label(name), read_label(other_name)
        if label and other and any(one and two and one != two for one, two in zip(label, other, strict=True)):
            return True
    return False


def filled(cells: Sequence[str]) -> int:
    """Count the cells that are not blank."""
    return sum(1 for cell in cells if cell.strip())


def _labels(cells: Sequence[str]) -> dict[str, Label]:
    return {fold(cell): label for cell in cells[:_SEARCHED_CELLS] if (label := read_label(cell))}


def _is_doubtful(name: str, label: Label) -> bool:
    is_short_word = len(name) <= 3 and name.isascii() and label.language is not None and name not in _PLAIN_CODES
    return is_short_word or name in _DOUBTFUL


def _heads_rows(cells: list[str], below: list[list[str]]) -> bool:
    """Rule out a sentence that lists languages and was split at its commas."""
    are_names = all(len(cell) <= LONGEST_LABEL and "\t" not in cell for cell in cells)
    return are_names and sum(1 < len(row) <= len(cells) for row in below) * 2 > len(below)


def _tags_its_row(cells: list[str], below: list[list[str]]) -> bool:
    """Recognise `en, de, Hello, Hallo`: the next row has language codes in the same places, and other text."""
    if not below or len(below[0]) != len(cells):
        return False
    both = list(zip(cells[:_SEARCHED_CELLS], below[0], strict=False))
    others = [(cell, under) for cell, under in both if not (_is_language(cell) and _is_language(under))]
    changing = [cell for cell, under in others if fold(cell) != fold(under)]
    return len(both) - len(others) > 1 and len(changing) > 1 and not reads_as_header(changing)


def _is_language(cell: str) -> bool:
    label = read_label(cell)
    return label is not None and label.language is not None
