"""Sentences that no model may be trained on, such as those of a test set."""

import unicodedata
from collections.abc import Iterable, Mapping

import regex

REASON_EXCLUDED = "a side is in a file given with --exclude"
_NOT_WORDING = regex.compile(r"[\s\p{Punctuation}]+")


class Exclusion:
    """Knows sentences whatever their case, spacing, punctuation and character width.

    `characters` is the table of `source_characters`, which makes two spellings one sentence for the model.
    """

    def __init__(self, sentences: Iterable[str] = (), characters: Mapping[str, str] | None = None) -> None:
        self._characters = str.maketrans(dict(characters or {}))
        self.wordings = frozenset(map(self._wording, sentences)) - {""}

    def has_any(self, *sentences: str) -> bool:
        return bool(self.wordings) and not self.wordings.isdisjoint(map(self._wording, sentences))

    def _wording(self, text: str) -> str:
        return _NOT_WORDING.sub("", unicodedata.normalize("NFKC", text.translate(self._characters)).casefold())
