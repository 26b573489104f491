"""Classes of characters: what is a space, a letter of a script with or without spaces, or the end of a clause."""

import functools
from collections.abc import Mapping
from enum import IntEnum

import regex

from keras_transformer.text.stage.symbols import END, KIND_SYMBOLS, Kind, spelt

# Each of these is the inside of a character class.
LINE_BREAKS = r"\n\r\v\f\x85\u2028\u2029"
# The soft hyphen, the word joiner, and the marks, embeddings and isolates that set the direction of writing.
INVISIBLE = "\xad\u2060\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
SPACES = rf"\s\u200b\ufeff{INVISIBLE}"
# Ideographs, kana, their punctuation and the full-width forms. Korean has spaces.
CJK = r"\u2e80-\u2fdf\u3001-\u312f\u31a0-\u9fff\uf900-\ufaff\ufe30-\ufe4f\uff00-\uff9f\U00020000-\U0003ffff"
_SOUTH_EAST_ASIAN = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"


def matcher(pattern: str) -> regex.Pattern[str]:
    """Compile a pattern in the dialect of all of the stage's rules, which has `--` and `&&` in character classes."""
    return regex.compile(pattern, regex.VERSION1)


class CharacterClasses:
    """Gives each character the number of the first pattern that matches it, or else 0."""

    def __init__(self, patterns: Mapping[int, str]) -> None:
        self.patterns = dict(patterns)
        self._compiled = [(int(number), matcher(pattern)) for number, pattern in patterns.items()]
        self.of = functools.lru_cache(maxsize=2**16)(self._of)

    def _of(self, point: int) -> int:
        return next((number for number, pattern in self._compiled if pattern.fullmatch(chr(point))), 0)


class Character(IntEnum):
    OTHER = 0
    SPACE = 1
    WORD = 2
    """A letter, mark or digit of a script that has spaces between its words."""
    CJK_LETTER = 3
    UNSPACED_LETTER = 4
    """Thai and its like have spaces between sentences, but not between words."""
    CJK_PUNCTUATION = 5
    CLAUSE_MARK = 6
    """It ends a clause if a space follows."""
    CJK_CLAUSE_MARK = 7
    BOUNDARY = 8
    SPAN = 9


CHARACTERS = CharacterClasses(
    {
        Character.BOUNDARY: f"[{chr(END)}{spelt(Kind.BREAK)}]",
        Character.SPAN: f"[{chr(KIND_SYMBOLS)}-{spelt(max(Kind))}]",
        Character.SPACE: r"\s",
        Character.CLAUSE_MARK: "[,;:—–،؛.!?]",
        Character.CJK_CLAUSE_MARK: "[，；：、]",
        Character.CJK_LETTER: rf"[[{CJK}]&&[\p{{L}}\p{{N}}]]",
        Character.CJK_PUNCTUATION: f"[{CJK}]",
        Character.UNSPACED_LETTER: f"[{_SOUTH_EAST_ASIAN}]",
        Character.WORD: r"[\p{L}\p{M}\p{N}]",
    }
)
