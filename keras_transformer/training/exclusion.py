"""Sentences that no model may be trained on, such as those of a test set."""

import unicodedata
from collections.abc import Callable, Iterable

import regex

from keras_transformer.text.normalization import SPACE_MARK

REASON_EXCLUDED = "a side is in a file given with --exclude"
_NOT_WORDING = regex.compile(rf"[\s{SPACE_MARK}\p{{Punctuation}}]+")


class Exclusion:
    """Knows sentences whatever their case, spacing, punctuation and character width.

    `normalize` is the source tokenizer's rule, which can make two spellings one sentence for the model.
    """

    def __init__(self, sentences: Iterable[str] = (), normalize: Callable[[str], str] = str) -> None:
        self._normalize = normalize
        self.wordings = frozenset(map(self._wording, sentences)) - {""}

    def has_any(self, *sentences: str) -> bool:
        return bool(self.wordings) and not self.wordings.isdisjoint(map(self._wording, sentences))

    def _wording(self, text: str) -> str:
        return _NOT_WORDING.sub("", unicodedata.normalize("NFKC", self._normalize(text)).casefold())
