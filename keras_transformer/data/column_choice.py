"""Pick the source and the target unasked, but only where a file leaves one reading."""

from collections.abc import Sequence

from keras_transformer.data.labels import (
    fold,
    is_language_tag,
    language_of_label,
    read_label,
    role_of_label,
    words_of,
)
from keras_transformer.data.languages import language_of_code, language_of_name

_NUMBERING = {"id", "no", "nr"}  # Also the codes of Indonesian, Norwegian and Ndebele.
_REMARKS = {"note", "notes", "comment", "comments", "remark", "remarks", "context", "score", "quality", "status"}
_REMARKS |= {"id", "key", "index", "idx", "url", "file", "domain", "category", "split", "date", "author", "license"}
_PARTNERS = {"source": ("target",), "src": ("tgt", "trg"), "input": ("output",), "原文": ("译文",), "quelle": ("ziel",)}


def evident_columns(names: Sequence[str], rows: Sequence[Sequence[str]] = ()) -> tuple[int, int] | None:
    """Return the places of the source and the target, judged by `names` and by the first `rows` below them."""
    values = {
        place: [text for row in rows if place < len(row) and (text := row[place].strip())]
        for place, name in enumerate(names)
        if name.strip()
    }
    if len(values) == 2:
        texts = [at for at in values if not is_language_tag(names[at]) and not _numbers_rows(names[at], values[at])]
        others = []
    else:
        possible = [at for at in values if _may_be_text(names[at], values[at])]
        texts = [at for at in possible if read_label(names[at])]
        others = [at for at in possible if at not in texts and _REMARKS.isdisjoint(words_of(names[at]))]
    if len(texts) != 2:
        return None
    source, target = texts
    roles = role_of_label(names[source]), role_of_label(names[target])
    if roles[0] and roles[0] == roles[1]:
        return None
    if roles[0] == "target" or roles[1] == "source":
        source, target = target, source
    if others and not _belong_together(names[source], names[target]):
        return None
    if fold(names[source]) == "source" and read_label(names[target]) == (None, None):
        return None  # Beside `text`, this tells where the text was found.
    return None if _tags_disagree(names, values, source, target) else (source, target)


def _may_be_text(name: str, values: list[str]) -> bool:
    if is_language_tag(name):
        return False
    if language_of_label(name) in _NUMBERING and not _NUMBERING.isdisjoint(words_of(name)):
        return any(" " in value and not _has_digit(value) for value in values)
    return not values or any(any(map(str.isalpha, value)) and not _language_in(value) for value in values)


def _numbers_rows(name: str, values: list[str]) -> bool:
    return bool(values) and not _NUMBERING.isdisjoint(words_of(name)) and all(map(_has_digit, values))


def _belong_together(source: str, target: str) -> bool:
    """Tell a pair that no third column can break from one like `source` and `translation`, which `body` can."""
    if language_of_label(source) and language_of_label(target):
        return True
    first, second = words_of(source), words_of(target)
    return len(first) == len(second) and all(
        one == other or other in _PARTNERS.get(one, ()) for one, other in zip(first, second, strict=True)
    )


def _tags_disagree(names: Sequence[str], values: dict[int, list[str]], source: int, target: int) -> bool:
    """Tell whether a column such as `source_lang` gives its side the language that the other side is named for."""
    sides = {"source": language_of_label(names[source]), "target": language_of_label(names[target])}
    for place, cells in values.items():
        if is_language_tag(names[place]) and (role := role_of_label(names[place])):
            opposite = sides["target" if role == "source" else "source"]
            if opposite and opposite != sides[role] and opposite in map(_language_in, cells):
                return True
    return False


def _language_in(value: str) -> str | None:
    return language_of_code(value) or language_of_name(value)


def _has_digit(value: str) -> bool:
    return any(map(str.isdigit, value))
