"""Tell a table's header from its pairs.

A pair says the same thing twice, and is like the rows below it. A header is not: it names different languages or
roles, or it has names where the rows below have numbers or language tags.
"""

from collections.abc import Sequence
from itertools import compress

from keras_transformer.data.column_choice import Rows, kind_of_column, kind_of_value, values_in
from keras_transformer.data.columns import find_column, names_among
from keras_transformer.data.labels import Label, fold, is_language_tag, language_of_label, may_be_name, read_label
from keras_transformer.data.options import ReadOptions

Cells = tuple[int, list[str]]  # The line on which a row starts, and its cells.

_SEARCHED_ROWS = 30
_FIRST_ROWS = 6  # An unmistakable header may stand this far down, whatever is above it.
_SEARCHED_CELLS = 1_000
# Any other code is taken to be a word in some language too: it, es, la, cat, fin, may.
_PLAIN_CODES = {"en", "de", "fr", "zh", "ru", "ko", "pt", "nl", "pl", "cs", "tr", "uk", "sv", "th", "bg", "fi"}
_PLAIN_CODES |= {"eng", "deu", "fra", "zho", "cmn", "rus", "kor", "jpn", "ita", "nld", "ces", "ukr", "swe"}
# Codes that are more often words: "No, Ne" is a pair.
_WORDS = {"am", "an", "as", "be", "da", "he", "hi", "is", "ja", "my", "ne", "no", "or", "si", "so", "to"}
# Names that a glossary may hold as well as a header.
_DOUBTFUL = {"original", "translation", "translated", "reference", "input", "output", "quelle", "ziel", "übersetzung"}


def find_header(sample: Sequence[Cells], options: ReadOptions) -> Cells | None:
    """Return the row that holds the names asked for, or else a row at the top that is unlike a pair."""
    if options.header is False:
        return None
    top = [cells[:_SEARCHED_CELLS] for _, cells in sample[:_SEARCHED_ROWS]]
    if wanted := names_among(options.columns):
        for place, cells in enumerate(top):
            if filled(cells) > 1 and all(find_column(name, cells) for name in wanted):
                return sample[place]
    first = next((place for place, cells in enumerate(top) if not _is_title(cells)), len(top))
    # In `en, de, Hello, Hallo`, the first two cells are no names if every row has such tags.
    is_text = [kind == "text" for kind in _kinds(top[first:], max(map(len, top), default=0))]
    for place, cells in enumerate(top):
        names = list(compress(cells, is_text)) if sum(is_text) > 1 else cells
        is_set_apart = place <= first or sample[place][0] > sample[place - 1][0] + 1
        if (is_set_apart and names_columns(names)) or (place < _FIRST_ROWS and is_unmistakable(names)):
            return sample[place]
    if first < len(top) and (options.header or _is_unlike_rows(top[first], top[first + 1 :])):
        return sample[first]
    return None


def names_columns(cells: Sequence[str]) -> bool:
    """Tell whether two of the cells are names that mean different things."""
    labels = _labels(cells)
    if len(labels) < 2 or _WORDS.issuperset(labels):
        return False
    if 0 < sum(map(is_language_tag, labels)) < len(labels):
        return True
    # "English, 英语" says one thing twice, so it is a pair, unlike "en-US, en-GB" or "text1, text2".
    return len(set(labels.values())) > 1 or all(any(mark in name for mark in "-_(12") for name in labels)


def is_unmistakable(cells: Sequence[str]) -> bool:
    """Tell whether the cells name two languages or both roles, in words that hardly make a pair."""
    labels = _labels(cells)
    if all(name in _DOUBTFUL or _is_word_like_code(name) for name in labels):
        return False
    languages, roles = ({label[part] for label in labels.values()} - {None} for part in (0, 1))
    is_technical = len(labels) > 1 and all(any(mark in name for mark in "-_12") for name in labels)
    return len(languages) > 1 or len(roles) > 1 or is_technical


def is_ambiguous(cells: Sequence[str], below: Rows) -> bool:
    """Tell whether a row such as `it, es` tops a list of words, where nothing shows if it is a header or a pair."""
    are_codes = len(cells) == 2 and all(_is_word_like_code(fold(cell)) for cell in cells)
    words = sum(any(may_be_name(cell) and len(cell.split()) == 1 for cell in row) for row in below)
    return are_codes and language_of_label(cells[0]) != language_of_label(cells[1]) and words * 2 >= len(below)


def find_near_header(pairs: Rows) -> int | None:
    """Return the place of a row at the top that shows too few of a header's signs to be taken as one."""
    first, *below = pairs
    labels = _labels(first)
    has_one_name = len(labels) == 1 and len(set(map(fold, first))) == 2 and not any(map(_is_word_like_code, labels))
    tops_sentences = sum(not all(map(may_be_name, row)) for row in below) > 0.9 * len(below) > 1
    is_short = all(may_be_name(cell) and len(cell.split()) <= 3 for cell in first)
    with_names = (place for place, pair in enumerate(pairs[:_FIRST_ROWS]) if names_columns(pair))
    return next(with_names, 0 if is_short and (has_one_name or tops_sentences) else None)


def filled(cells: Sequence[str]) -> int:
    """Count the cells that are not blank."""
    return sum(1 for cell in cells if cell.strip())


def _is_title(cells: list[str]) -> bool:
    return filled(cells) < 2 or cells[0].startswith("#")


def _is_unlike_rows(cells: list[str], below: Rows) -> bool:
    kinds = _kinds(below, len(cells))
    names = [cell for cell, kind in zip(cells, kinds, strict=True) if kind == "text" and cell.strip()]
    mentioned_languages = set(map(language_of_label, names)) - {None} if len(_labels(names)) < 2 else set()
    names_metadata = any(
        kind != "text" and (kind_of_value(cell.strip()) != kind if cell.strip() else place == 0)  # pandas' index.
        for place, (cell, kind) in enumerate(zip(cells, kinds, strict=True))
    )
    return len(names) > 1 and all(map(may_be_name, names)) and (len(mentioned_languages) > 1 or names_metadata)


def _kinds(rows: Rows, width: int) -> list[str]:
    return [kind_of_column(values_in(rows, place)) for place in range(width)]


def _labels(cells: Sequence[str]) -> dict[str, Label]:
    return {fold(cell): label for cell in cells if (label := read_label(cell))}


def _is_word_like_code(name: str) -> bool:
    return len(name) <= 3 and name.isascii() and language_of_label(name) is not None and name not in _PLAIN_CODES
