"""Tell a table's header from its pairs.

A pair says the same thing twice, and is like the rows below it. A header is not: it names different languages or
roles, or it has names where the rows below have numbers, language tags or sentences.
"""

from collections.abc import Sequence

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
    is_title = [filled(cells) < 2 or cells[0].startswith("#") for cells in top]
    first = is_title.index(False) if False in is_title else len(top)
    for place, cells in enumerate(top):
        is_set_apart = place <= first or sample[place][0] > sample[place - 1][0] + 1
        names = _above_text(cells, top[place + 1 :]) if is_set_apart or place < _FIRST_ROWS else []
        if names_columns(names) and (is_set_apart or is_unmistakable(names)):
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


def is_ambiguous(pair: Sequence[str], below: Rows) -> bool:
    """Tell whether a row such as `it, es` tops a list of words, where nothing shows if it is a header or a pair."""
    are_codes = all(_is_word_like_code(fold(cell)) for cell in pair) and len(set(map(language_of_label, pair))) > 1
    words = sum(any(may_be_name(cell) and len(cell.split()) == 1 for cell in row) for row in below)
    return are_codes and words * 2 > len(below)


def resembles_header(pair: Sequence[str], below: Rows) -> bool:
    """Tell whether a first row shows some of a header's signs, though too few to be taken as one."""
    return _has_one_label(pair) or _are_names_above_sentences(pair, below)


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


def _above_text(cells: list[str], below: Rows) -> list[str]:
    """Leave out the cells above numbers and tags: in `en, de, Hello, Hallo`, the first two recur in every row."""
    texts = [cell for place, cell in enumerate(cells) if kind_of_column(values_in([cells, *below], place)) == "text"]
    return texts if filled(texts) > 1 else cells


def _is_unlike_rows(cells: list[str], below: Rows) -> bool:
    kinds = [kind_of_column(values_in(below, place)) for place in range(len(cells))]
    names = [cell for cell, kind in zip(cells, kinds, strict=True) if kind == "text" and cell.strip()]
    if len(names) < 2 or not all(map(may_be_name, names)):
        return False
    names_languages = len(set(map(language_of_label, names)) - {None}) > 1 and len(_labels(names)) < 2
    names_metadata = any(
        kind != "text" and (kind_of_value(cell.strip()) != kind if cell.strip() else place == 0)  # pandas' index.
        for place, (cell, kind) in enumerate(zip(cells, kinds, strict=True))
    )
    return names_languages or names_metadata or (_has_one_label(names) and _are_names_above_sentences(names, below))


def _has_one_label(cells: Sequence[str]) -> bool:
    labels = _labels(cells)
    return len(labels) == 1 and not any(map(_is_word_like_code, labels)) and len(set(map(fold, cells))) > 1


def _are_names_above_sentences(cells: Sequence[str], below: Rows) -> bool:
    sentences = sum(not all(map(may_be_name, row)) for row in below)
    return all(may_be_name(cell) and len(cell.split()) <= 3 for cell in cells) and sentences > 0.9 * len(below) > 1


def _labels(cells: Sequence[str]) -> dict[str, Label]:
    return {fold(cell): label for cell in cells if (label := read_label(cell))}


def _is_word_like_code(name: str) -> bool:
    return len(name) <= 3 and name.isascii() and language_of_label(name) is not None and name not in _PLAIN_CODES
