"""A user's terms, checked once."""

import unicodedata
from collections.abc import Iterable, Mapping

from keras_transformer.errors import DataError
from keras_transformer.text.stage.dictionary import Dictionary

LONGEST_TERM = 200
"""In characters. Finding terms takes a step for each character of the longest that starts to match."""
MOST_TERMS = 100_000

NO_GLOSSARY = Dictionary({})
_latest: tuple[Mapping[str, str], Dictionary, Dictionary] = ({}, NO_GLOSSARY, NO_GLOSSARY)


def glossary_of(terms: Mapping[str, str], stored: Dictionary = NO_GLOSSARY) -> Dictionary:
    """Check the terms, and add them to a stored glossary.

    The latest result is kept, since a program tends to pass the same terms to every call.
    """
    global _latest
    if not isinstance(terms, Mapping):
        raise DataError(f'A glossary maps terms to their translations, such as {{"猫": "cat"}}. This is {terms!r:.40}.')
    latest_terms, latest_stored, glossary = _latest
    if stored is not latest_stored or terms != latest_terms:
        glossary = Dictionary(stored.entries | checked_terms((source, target, "") for source, target in terms.items()))
        _latest = dict(terms), stored, glossary
    return glossary


def checked_terms(entries: Iterable[tuple[str, str, str]]) -> dict[str, str]:
    """Read a term, its translation, and for a message, where they stand, such as "terms.csv, line 3: "."""
    terms: dict[str, str] = {}
    for source, target, place in entries:
        if fault := _fault(source) or _fault(target):
            raise DataError(f"{place}The glossary's entry {source!r:.40} to {target!r:.40} {fault}.")
        source, target = source.strip().replace("\xad", ""), target.strip()
        if terms.setdefault(source, target) != target:
            raise DataError(f"{place}The glossary translates {source!r} as {terms[source]!r} and {target!r}. Keep one.")
        if len(terms) > MOST_TERMS:
            raise DataError(f"{place}The glossary has more than {MOST_TERMS:,} terms. Keep those that matter most.")
    return terms


def _fault(term: object) -> str | None:
    if not isinstance(term, str) or not term.replace("\xad", "").strip():
        return "needs text on both sides"
    if len(term) > LONGEST_TERM:
        return f"has more than {LONGEST_TERM} characters. A glossary is for words and phrases"
    if len(term.strip().splitlines()) > 1 or any(unicodedata.category(character) == "Cs" for character in term):
        return "has a line break or a lone surrogate. Write it as one line of valid text"
    return None
