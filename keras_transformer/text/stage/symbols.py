"""What the stage sees in a text: code points, and symbols of its own for boundaries and protected spans.

Its own symbols are surrogates, which valid text never has, so no text can pass for one.
"""

from enum import IntEnum

END = 0xD800
"""Stands before the first text of a batch and after each text."""
JOINT, JOINT_AFTER_UNSPACED = 0xD801, 0xD802
"""Stands between two sentences of a line. The second follows writing without spaces, such as Chinese."""
DROPPED = 0xD803
"""Holds a place in a vector, and is removed from it."""
KIND_SYMBOLS = 0xD810
"""The rules see a span as this plus its `Kind`."""
FIRST_SPAN = 0x110000
"""In a text, a whole span is one element: this plus its number."""


class Kind(IntEnum):
    """The part that a protected span plays in its sentence."""

    TEXT = 0
    NAME = 1
    """It reads like a name: `{user}`, `%1$s`, a glossary's term."""
    VALUE = 2
    """It reads like a number: `%1$d`, a URL, code."""
    ORDERED_NAME = 3
    """`%s` and `{}` take their arguments in turn, so they keep their order."""
    ORDERED_VALUE = 4
    OPENING_TAG = 5
    CLOSING_TAG = 6
    EMPTY_TAG = 7
    DIGITS = 8
    """A long number. It is like a `VALUE`, except that a glossary's term may hold it."""
    EMOJI = 9
    BREAK = 10
    """A line break, or a tag that shows as one."""
    LANGUAGE = 11
    """A tag such as `>>fra<<`, which goes to the model and not to the translation."""
    SOFT_HYPHEN = 12

    @property
    def symbol(self) -> int:
        return KIND_SYMBOLS + self


def spelt(*kinds: Kind) -> str:
    """Return the symbols of these kinds, for use in a rule's character class."""
    return "".join(chr(kind.symbol) for kind in kinds)
