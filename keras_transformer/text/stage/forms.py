"""Other forms of the characters that a vocabulary lacks, and the characters that no model is given."""

import functools
import itertools
import unicodedata
from collections.abc import Callable, Iterable, Iterator

import regex

from keras_transformer.text.stage.characters import INVISIBLE
from keras_transformer.text.stage.dictionary import Dictionary

_NEVER_KNOWN = "\U0010fffd"
_LAST_DECOMPOSABLE = 0x2FA1D
_MOST_PARTS = 4  # Of a composed character.
_HALF_WIDTH_KANA = [chr(point) + mark for point in range(0xFF66, 0xFF9E) for mark in "ﾞﾟ"]
_COMBINING = regex.compile(r"[\p{M}\u1160-\u11ffﾞﾟ]")


class CharacterForms:
    """Finds out what a vocabulary has by tokenising, which works for a model in any format."""

    def __init__(self, encode: Callable[[str], list[int]]) -> None:
        self._encode = encode
        self._forms_of = functools.cache(self._find_forms)
        self._knows = functools.cache(lambda text: self._unknown_ids.isdisjoint(encode(text)))

    def of_all_characters(self) -> Dictionary:
        return self._dictionary(map(chr, range(_LAST_DECOMPOSABLE + 1)))

    def of_text(self, text: str) -> Dictionary:
        """Return those entries of `of_all_characters` that the text may need."""
        ends = (match.end() for match in _COMBINING.finditer(text))
        clusters = {text[max(0, end - size) : end] for end in ends for size in range(2, _MOST_PARTS + 1)}
        return self._dictionary(set(text).union(*(unicodedata.normalize("NFKC", cluster) for cluster in clusters)))

    def _dictionary(self, characters: Iterable[str]) -> Dictionary:
        decomposable = (each for each in characters if not unicodedata.is_normalized("NFKD", each))
        entries = itertools.chain.from_iterable(map(self._forms_of, decomposable))
        return Dictionary(dict(entries) | dict.fromkeys(INVISIBLE, ""))

    def _find_forms(self, character: str) -> list[tuple[str, str]]:
        if self._knows(character):
            return [(spelling, character) for spelling in _spellings(character) if not self._knows(spelling)]
        compatible = unicodedata.normalize("NFKC", character)
        return [(character, compatible)] if self._knows(compatible) else []

    @functools.cached_property
    def _unknown_ids(self) -> frozenset[int]:
        """The 256 byte pieces, which have consecutive ids, or else the one id for unknown text."""
        ids, data = self._encode(_NEVER_KNOWN), _NEVER_KNOWN.encode()
        first = ids[-1] - data[-1] if ids else 0
        return frozenset(range(first, first + 256) if ids[-4:] == [first + byte for byte in data] else ids[-1:])


def _spellings(character: str) -> Iterator[str]:
    """Yield the ways to write a composed character in several, with its marks in any order and partly composed."""
    base, *marks = list(unicodedata.normalize("NFD", character))
    for order in itertools.permutations(marks):
        for composed in range(len(order)):
            spelling = unicodedata.normalize("NFC", base + "".join(order[:composed])) + "".join(order[composed:])
            if unicodedata.normalize("NFC", spelling) == character:
                yield spelling
    if marks and "ァ" <= character <= "ヺ":
        yield from (pair for pair in _HALF_WIDTH_KANA if unicodedata.normalize("NFKC", pair) == character)
