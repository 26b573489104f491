"""What every format's adapter hands over: the passages of a file, and the segments of text and markup in them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto


class Role(Enum):
    """How a piece of markup stands in its sentence."""

    OPEN = auto()  # <b>. It stays around its words, with the CLOSE of the same name. Without one, it keeps its order.
    CLOSE = auto()
    WORD = auto()  # Inline code or a placeholder. It moves as a word does.
    POINT = auto()  # An image or a comment. It stays near its place.
    BREAK = auto()  # No sentence goes on past it.
    WRAP = auto()  # A line break inside a sentence. The model reads a space.


@dataclass(frozen=True, eq=False)
class Markup:
    """A piece of a segment that the model never reads. It is written back as `source`.

    `inner` is what there is to translate inside it, such as an image's `alt`, with offsets into `source`.
    """

    source: str
    role: Role
    name: str = ""
    inner: tuple["Passage", ...] = ()
    is_number: bool = False  # A WORD that reads like a number, as %d does.
    is_ordered: bool = False  # A WORD that must not pass another such: %s and %d take their arguments in turn.


# Plain text, with the format's escapes undone, and the markup in between.
Segment = list[str | Markup]


@dataclass(frozen=True)
class Passage:
    """A stretch of the file, to be replaced by `write(*translations)` if all its segments are translated.

    With `in_place`, the stretch is the segment itself, so it stays as it is if the translation changes nothing.
    """

    start: int
    end: int
    line: int
    segments: list[Segment]
    write: Callable[..., str]
    in_place: bool = True

    @classmethod
    def edit(cls, start: int, end: int, replacement: str) -> "Passage":
        """A change that needs no translation, such as the language in a header."""
        return cls(start, end, 0, [], lambda: replacement, in_place=False)


class UnfitError(Exception):
    """A translation cannot take the place of its source. The message says why."""


def written(segment: Segment, escape: Callable[[str], str]) -> str:
    """Return a segment in the format's own spelling."""
    return "".join(escape(part) if isinstance(part, str) else part.source for part in joined(segment))


def plain_text(segment: Segment) -> str:
    return "".join(part for part in segment if isinstance(part, str))


def has_letters(segment: Segment) -> bool:
    return any(map(str.isalpha, plain_text(segment)))


def joined(parts: Iterable[str | Markup]) -> Segment:
    """Return the parts with neighbouring texts made one, and no empty text."""
    segment: Segment = []
    texts: list[str] = []
    for part in parts:
        if isinstance(part, str):
            texts.append(part)
        else:
            segment += ["".join(texts), part]
            texts = []
    return [part for part in [*segment, "".join(texts)] if part]


def find_markup(segment: Segment, pattern: re.Pattern[str], make: Callable[[re.Match[str]], str | Markup]) -> Segment:
    """Replace each match in the segment's text by what `make` returns for it."""
    parts: Segment = []
    for part in joined(segment):
        if isinstance(part, Markup):
            parts.append(part)
            continue
        done = 0
        for match in pattern.finditer(part):
            parts += [part[done : match.start()], make(match)]
            done = match.end()
        parts.append(part[done:])
    return joined(parts)
