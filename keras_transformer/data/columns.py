"""Decide which two of a file's named or numbered fields are the source and the target."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from keras_transformer.data.languages import language_of_code, language_of_name, normalize_tag, tag_covers
from keras_transformer.errors import DataError

Columns = tuple[str | int, str | int]  # An int counts from 1.
Languages = tuple[str, str]

_SOURCE_WORDS = {"source", "src", "input", "original", "原文", "源语言", "quelle", "ausgangstext"}
_TARGET_WORDS = {"target", "tgt", "trg", "output", "translation", "translated", "reference", "译文", "目标语言"}
_TARGET_WORDS |= {"ziel", "zieltext", "übersetzung"}
_NEUTRAL_WORDS = {"text", "sentence", "sentences", "segment", "phrase", "word", "words", "string", "lang", "language"}
_NEUTRAL_WORDS |= {"column", "col", "simplified", "traditional"}
_ROW_NUMBER_NAMES = {"id", "no", "nr"}  # Also the codes of Indonesian, Norwegian and Ndebele.
_LONGEST_LABEL = 40
_LISTED = 12


class Label(NamedTuple):
    """What a column's name says about it."""

    language: str | None
    role: str | None


def parse_columns(columns: str | Sequence[str | int]) -> Columns:
    """Read `"zh,en"`, `"2,1"` or a pair of names or numbers."""
    parts = [str(part).strip() for part in (columns.split(",") if isinstance(columns, str) else columns)]
    parsed = [int(part) if re.fullmatch(r"-?[0-9]{1,9}", part) else part for part in parts]
    if len(parts) != 2 or not all(parts) or _fold(parts[0]) == _fold(parts[1]):
        raise DataError(f'--columns takes two different columns, such as zh,en or 2,1, but got "{",".join(parts)}".')
    if any(isinstance(column, int) and column < 1 for column in parsed):
        raise DataError(f'--columns counts from 1, but got "{",".join(parts)}".')
    return parsed[0], parsed[1]


def read_label(name: str) -> Label | None:
    """Understand a name such as `zh-CN`, `German`, `source_text` or `Target (French)`. A sentence gives None."""
    name = _fold(name)
    if len(name) > _LONGEST_LABEL or not re.fullmatch(r"[\w ()\[\]-]+", name):
        return None
    if language := language_of_code(name):
        return Label(language, None)
    words = re.findall(r"[^\W\d_]+", name)
    role = "source" if _SOURCE_WORDS.intersection(words) else "target" if _TARGET_WORDS.intersection(words) else None
    others = [word for word in words if word not in _SOURCE_WORDS | _TARGET_WORDS | _NEUTRAL_WORDS]
    if not others:
        return Label(None, role) if words else None
    language = language_of_code("-".join(others)) if others != words else None
    if len(others) == 1 or (len(others) == 2 and re.search(r"\(\w{2,3}\)", name)):  # As in `English (US)`.
        language = language or language_of_name(others[0])
    return Label(language, role) if language else None


def find_column(wanted: str, names: Sequence[str]) -> list[int]:
    """Return the places of `wanted`: by name in any case, or else by language, so `zh` finds `zh-CN` or `Chinese`."""
    if exact := [place for place, name in enumerate(names) if name == wanted]:
        return exact
    if folded := [place for place, name in enumerate(names) if _fold(name) == _fold(wanted)]:
        return folded
    if not language_of_code(wanted):
        return []
    tags = [normalize_tag(name) if language_of_code(name) else _language(name) for name in names]
    return [place for place, tag in enumerate(tags) if tag and tag_covers(normalize_tag(wanted), tag)]


def choose_columns(file: str, names: Sequence[str], columns: Columns | None) -> tuple[int, int]:
    """Return the places of the source and the target among `names`, counted from 0."""
    if columns is None:
        if chosen := evident_columns(names):
            return chosen
        raise DataError(
            f"{file} does not show which columns are the source and the target. {_list(names)} Pass two with --columns."
        )
    places = []
    for column in columns:
        found = list(range(len(names))[column - 1 : column]) if isinstance(column, int) else find_column(column, names)
        if len(found) != 1:
            problem = "more than one column" if found else "no column"
            shown = column if isinstance(column, int) else f'"{column}"'
            raise DataError(f"{file} has {problem} {shown}. {_list(names)} Pass two with --columns, by name or number.")
        places += found
    if places[0] == places[1]:
        raise DataError(f"--columns names the same column of {file} twice. {_list(names)} Pass two different ones.")
    return places[0], places[1]


def evident_columns(names: Sequence[str]) -> tuple[int, int] | None:
    """Return the two columns that the names alone point to, if they do."""
    named = [place for place, name in enumerate(names) if name.strip()]
    labels = {place: label for place in named if (label := read_label(names[place]))}
    sources, targets = ([at for at in labels if labels[at].role == role] for role in ("source", "target"))
    if len(sources) == len(targets) == 1:
        return sources[0], targets[0]
    if len(named) == 2:
        swapped = sources == named[1:] or targets == named[:1]
        return (named[1], named[0]) if swapped else (named[0], named[1])
    languages = [at for at in labels if labels[at].language and _fold(names[at]) not in _ROW_NUMBER_NAMES]
    return (languages[0], languages[1]) if len(languages) == 2 else None


def languages_of(source_name: str, target_name: str) -> Languages | None:
    """Return the two languages, if both names tell theirs."""
    source, target = _language(source_name), _language(target_name)
    return (source, target) if source and target else None


def _language(name: str) -> str | None:
    label = read_label(name)
    return label.language if label else None


def _fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _list(names: Sequence[str]) -> str:
    shown = [" ".join(name.split())[:_LONGEST_LABEL] or "(no name)" for name in names[:_LISTED]]
    return f"Its columns are: {', '.join(shown)}{', ...' if len(names) > _LISTED else ''}."
