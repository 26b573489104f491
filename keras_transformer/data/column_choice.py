"""Tell the columns that hold text from those that describe a row, and pick a pair where only one is possible."""

import re
from collections.abc import Sequence

from keras_transformer.data.labels import fold, is_language_tag, language_of_label, read_label, role_of_label, words_of
from keras_transformer.data.languages import language_of_code, language_of_name

Rows = Sequence[Sequence[str]]

_NUMBERING = {"id", "no", "nr"}  # Also the codes of Indonesian, Norwegian and Ndebele.
_REMARKS = {"note", "notes", "comment", "comments", "remark", "remarks", "context", "score", "quality", "status"}
_REMARKS |= {"key", "index", "idx", "url", "file", "domain", "category", "split", "date", "author", "license", "label"}
_PARTNERS = {"source": ("target",), "src": ("tgt", "trg"), "input": ("output",), "原文": ("译文",), "quelle": ("ziel",)}
_ID = re.compile(r"(?=.*\d)[\w#:/.+-]+", re.ASCII)
_CREDIT = re.compile(r"CC[- ]?(BY|0)\b")  # Tatoeba's licence has ManyThings put one on every row.
_TAG = re.compile(r"([a-z]{2,3}|[A-Z]{2,3})([_-]\w{2,4}){0,2}", re.ASCII)


def values_in(rows: Rows, place: int) -> list[str]:
    """Return a column's cells that are not blank."""
    return [text for row in rows if place < len(row) and (text := row[place].strip())]


def kind_of_value(value: str) -> str:
    """Return "number" for `7`, `0.93` or `seg_12`, "tag" for `cmn_Hans` or `German`, and "text" for all else."""
    if _ID.fullmatch(value) or not any(map(str.isalpha, value)):
        return "number"
    return "tag" if _TAG.fullmatch(value) or language_of_name(value) else "text"


def kind_of_column(values: Sequence[str]) -> str:
    """Return the kind that all the values share, or "text". Tags recur, which tells them from short words."""
    kind = kind_of_value(values[0]) if values else "text"
    if kind == "tag" and len(set(values)) * 2 > len(values):
        return "text"
    return kind if all(kind_of_value(value) == kind for value in values) else "text"


def text_columns(names: Sequence[str], rows: Rows) -> list[int]:
    """Return the places of the columns that may be the source or the target. With no header, `names` are blank."""
    columns = {place: values_in(rows, place) for place in range(len(names))}
    named = [place for place in columns if names[place].strip()]
    used = named if len(named) > 1 else [place for place in columns if columns[place]]
    if len(used) == 2:  # With nothing else to choose, numbers are text too: a model may learn to spell them out.
        return [place for place in used if not _is_id_or_tag(names[place], columns[place])]
    texts = [place for place in used if kind_of_column(columns[place]) == "text"]
    texts = [place for place in texts if not _is_remark(names[place], columns[place])]
    likelier = [place for place in texts if read_label(names[place]) or not _is_mostly_ids_or_credits(columns[place])]
    return likelier if len(likelier) > 1 else texts


def evident_columns(names: Sequence[str], rows: Rows = ()) -> tuple[int, int] | None:
    """Return the places of the source and the target, judged by `names` and by the first `rows` below them."""
    texts = text_columns(names, rows)
    if len(texts) > 2:
        texts = [place for place in texts if read_label(names[place])]
        # In one row, tags cannot recur. Beside both roles, as in `sl, tl, source, target`, a code is still no text.
        worded = [place for place in texts if not all(map(language_of_code, values_in(rows, place)))]
        if [role_of_label(names[place]) for place in worded] == ["source", "target"]:
            texts = worded
        if len(texts) == 2 and not _belong_together(names[texts[0]], names[texts[1]]):
            return None
    if len(texts) != 2:
        return None
    source, target = texts
    roles = role_of_label(names[source]), role_of_label(names[target])
    if roles[0] and roles[0] == roles[1]:
        return None
    if roles[0] == "target" or roles[1] == "source":
        source, target = target, source
    if fold(names[source]) == "source" and read_label(names[target]) == (None, None):
        return None  # Beside `text`, this tells where the text was found.
    tags = {role_of_label(name): values_in(rows, place) for place, name in enumerate(names) if is_language_tag(name)}
    source_languages = set(map(language_of_label, tags.get("source", ()))) - {None}
    if source_languages == {language_of_label(names[target])} != {language_of_label(names[source])}:
        return None  # The tags say that the text runs the other way.
    return source, target


def _is_id_or_tag(name: str, values: list[str]) -> bool:
    return is_language_tag(name) or (not _NUMBERING.isdisjoint(words_of(name)) and kind_of_column(values) == "number")


def _is_remark(name: str, values: list[str]) -> bool:
    if not _NUMBERING.isdisjoint(words_of(name)):  # Only sentences show that `id` is Indonesian.
        return not language_of_label(name) or not any(" " in value for value in values)
    return is_language_tag(name) or not _REMARKS.isdisjoint(words_of(name))


def _is_mostly_ids_or_credits(values: list[str]) -> bool:
    """An export may have `NaN` or `#N/A` for a few of them."""
    return sum(kind_of_value(value) == "number" or bool(_CREDIT.match(value)) for value in values) * 2 > len(values)


def _belong_together(source: str, target: str) -> bool:
    """Tell a pair that no third column can break from one like `source` and `translation`, which `body` can."""
    if language_of_label(source) and language_of_label(target):
        return True
    first, second = words_of(source), words_of(target)
    return len(first) == len(second) and all(
        one == other or other in _PARTNERS.get(one, ()) for one, other in zip(first, second, strict=True)
    )
