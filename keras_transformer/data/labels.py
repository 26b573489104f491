"""Understand what a column's name says about its content."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from keras_transformer.data.languages import language_of_code, language_of_name

LONGEST_LABEL = 40

_SOURCE_WORDS = {"source", "src", "input", "original", "原文", "源语言", "quelle", "ausgangstext"}
_TARGET_WORDS = {"target", "tgt", "trg", "output", "translation", "translated", "reference", "译文", "目标语言"}
_TARGET_WORDS |= {"ziel", "zieltext", "übersetzung"}
_TAG_WORDS = {"lang", "langs", "language", "languages", "locale"}
_NEUTRAL_WORDS = {"text", "sentence", "sentences", "segment", "phrase", "word", "words", "string", "term", "terms"}
_NEUTRAL_WORDS |= {"column", "col", "simplified", "traditional"}
_KNOWN_WORDS = _SOURCE_WORDS | _TARGET_WORDS | _TAG_WORDS | _NEUTRAL_WORDS
_KNOWN_STARTS = tuple(_KNOWN_WORDS)  # Folding joins the words of `sourceText`.
_NAME = re.compile(r"[\w ()\[\]/-]+")
_WORD = re.compile(r"[^\W\d_]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


class Label(NamedTuple):
    """What a column's name says about it. One that says only "text" has neither language nor role."""

    language: str | None
    role: str | None


def read_label(name: str) -> Label | None:
    """Understand a name such as `zh-CN`, `German`, `source_text` or `Target (French)`. A sentence gives None."""
    folded = fold(name)
    if len(folded) > LONGEST_LABEL or not _NAME.fullmatch(folded):
        return None
    words = words_of(name)
    others = [word for word in words if word not in _KNOWN_WORDS]
    # Known words come first, since `to_lang` and `src_en` have the form of a code with a script or a region.
    if others == words and (language := language_of_code(folded)):
        return Label(language, None)
    role = "source" if _SOURCE_WORDS.intersection(words) else "target" if _TARGET_WORDS.intersection(words) else None
    if not others:
        return Label(None, role) if words else None
    language = language_of_code("-".join(others)) if others != words else None
    if len(others) == 1 or (len(others) == 2 and re.search(r"\(\w{2,3}\)", folded)):  # As in `English (US)`.
        language = language or language_of_name(others[0])
    return Label(language, role) if language else None


def meaning_of(name: str) -> str:
    """Return a value that is equal for two names of one column, such as `DE` and `German`."""
    label = read_label(name)
    return (label.language or label.role if label else None) or fold(name)


def starts_like_label(folded: str) -> bool:
    """Rule out most sentences by their first word, at a fraction of the cost of `read_label`."""
    match = _WORD.search(folded)
    return match is not None and _may_start_label(match[0])


@lru_cache(maxsize=4096)
def _may_start_label(word: str) -> bool:
    return word.startswith(_KNOWN_STARTS) or bool(language_of_code(word) or language_of_name(word))


def language_of_label(name: str) -> str | None:
    """Return the language that a column's name tells, also among other words: `Reviewed French version`."""
    if label := read_label(name):
        return label.language
    named = set(map(language_of_name, words_of(name))) - {None} if may_be_name(name) else set()
    return named.pop() if len(named) == 1 else None


def role_of_label(name: str) -> str | None:
    """Return "source" or "target", if a column's name tells which."""
    label = read_label(name)
    return label.role if label else None


def may_be_name(cell: str) -> bool:
    """Tell whether a cell is short, and does not end as a sentence does."""
    return len(cell) <= LONGEST_LABEL and not cell.rstrip().endswith(tuple(".?!。？！"))


def is_language_tag(name: str) -> bool:
    """Tell whether a column such as `source_lang` names each row's language, which `German language` does not."""
    words = words_of(name)
    return not _TAG_WORDS.isdisjoint(words) and not any(map(language_of_name, words))


def words_of(name: str) -> list[str]:
    """Split `source_text` or `sourceText` into its words, in lower case."""
    return _WORD.findall(fold(_CAMEL_HUMP.sub(" ", name)))


def fold(name: str) -> str:
    """Return a form that is equal for names that differ only in case, width or spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
