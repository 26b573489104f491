"""Turn a segment into the texts that a translator gets, and their translations back into a segment.

Markup goes as stand-ins that the text stage protects: `<g1>` and `</g1>`, `<x2/>`, and placeholders such as `{3}`.
"""

import itertools
import re
from collections.abc import Callable, Iterator

from keras_transformer.documents.segments import Markup, Role, Segment, UnfitError, has_letters, joined, plain_text
from keras_transformer.documents.wrapping import rewrap, unwrap

PROTECTED_KINDS = ("placeholder", "markup")
"""What the text stage has to protect for the stand-ins to come back."""

_STAND_IN = re.compile(r"(</?g\d+>|<x\d+/>|\{\d+\}|%\d+\$?[sd])")
_TAGS = {Role.OPEN: "<g#>", Role.CLOSE: "</g#>", Role.POINT: "<x#/>"}
# A word's stand-in, by whether it is ordered and whether it is a number. In `%3s` the number is printf's width.
_WORDS = {(False, False): "{#}", (False, True): "%#$d", (True, False): "%#s", (True, True): "%#d"}
_ORDERED = re.compile(r"%\d+[sd]")
# No format can hold these in the middle of a sentence.
_CONTROLS = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


class MaskedSegment:
    """A segment, cut at its breaks."""

    def __init__(self, segment: Segment) -> None:
        self._pieces: list[Segment | _MaskedText] = []
        for _, parts in itertools.groupby(joined(segment), _is_break):
            piece = list(parts)
            self._pieces.append(_MaskedText(piece) if has_letters(piece) else piece)

    @property
    def texts(self) -> list[str]:
        return [piece.text for piece in self._pieces if isinstance(piece, _MaskedText)]

    def translated(self, translation_of: Callable[[str], str]) -> Segment:
        """Return the segment in the other language, given a function from each of `texts` to its translation."""
        parts: Segment = []
        for piece in self._pieces:
            parts += piece.unmask(translation_of(piece.text)) if isinstance(piece, _MaskedText) else piece
        return joined(parts)


def _is_break(part: str | Markup) -> bool:
    return isinstance(part, Markup) and part.role == Role.BREAK


class _MaskedText:
    """`text` is one line, with stand-ins and without outer white space."""

    def __init__(self, source: Segment) -> None:
        self._source = source
        self._parts_of: dict[str, Segment] = {}
        line = unwrap(source)
        # The document's own text may look like a stand-in, so its numbers are not used.
        taken = set(re.findall(r"\d+", plain_text(line)))
        numbers = (number for number in map(str, itertools.count(1)) if number not in taken)
        partners = _partners(line)
        closing_numbers: dict[int | None, str] = {}
        texts = []
        for start, end in _units(line, partners):
            if isinstance(first := line[start], str):
                texts.append(first)
                continue
            number = closing_numbers.get(start) or next(numbers)
            closing_numbers[partners.get(start)] = number
            texts.append(_template(line[start:end]).replace("#", number))
            self._parts_of[texts[-1]] = line[start:end]
        whole = "".join(texts)
        self.text = whole.strip()
        self._before, _, self._after = whole.partition(self.text)

    def unmask(self, translation: str) -> Segment:
        if translation == self.text:
            return self._source
        pieces = _STAND_IN.split(_CONTROLS.sub(" ", translation).strip())
        if not any(pieces):
            raise UnfitError("the model gave no translation")
        asked = [piece for piece in _STAND_IN.findall(self.text) if piece in self._parts_of]
        given = [piece for piece in pieces if piece in self._parts_of]
        if sorted(given) != sorted(asked):
            raise UnfitError("the model lost or repeated a tag or a placeholder")
        if _fixed_order(given) != _fixed_order(asked):
            raise UnfitError("the model changed the order of tags or placeholders")
        parts = joined(part for piece in pieces for part in self._parts_of.get(piece, [piece]))
        return [self._before, *rewrap(parts, self._source), self._after]


def _partners(line: Segment) -> dict[int, int]:
    """Return the index of each well-nested pair's CLOSE by that of its OPEN."""
    partners = {}
    opened: list[tuple[int, str]] = []
    for index, part in enumerate(line):
        if isinstance(part, Markup) and part.role == Role.OPEN:
            opened.append((index, part.name))
        elif isinstance(part, Markup) and part.role == Role.CLOSE:
            if opened and opened[-1][1] == part.name:
                partners[opened.pop()[0]] = index
            else:
                opened.clear()
    return partners


def _units(line: Segment, partners: dict[int, int]) -> Iterator[tuple[int, int]]:
    """Yield the range of each part. A pair with no letters in it, such as a link around code, is one unit."""
    texts_before = [0, *itertools.accumulate(has_letters([part]) for part in line)]
    start = 0
    while start < len(line):
        last = partners.get(start, start)
        end = last + 1 if texts_before[last] == texts_before[start] else start + 1
        yield start, end
        start = end


def _template(unit: Segment) -> str:
    markup = [part for part in unit if isinstance(part, Markup)]
    words = [part for part in markup if part.role == Role.WORD]
    if words or any(map(str.isdigit, plain_text(unit))):
        return _WORDS[any(word.is_ordered for word in words), all(word.is_number for word in words)]
    return _TAGS[markup[0].role if len(unit) == 1 else Role.POINT]


def _fixed_order(stand_ins: list[str]) -> tuple[list[str], list[str]]:
    """Return what a translation must not rearrange: ordered placeholders, and tags other than well-nested pairs."""
    unpaired: list[str] = []
    for stand_in in stand_ins:
        if unpaired and stand_in == f"</{unpaired[-1][1:]}":
            unpaired.pop()
        elif stand_in.startswith(("<g", "</g")):
            unpaired.append(stand_in)
    return list(filter(_ORDERED.fullmatch, stand_ins)), unpaired
