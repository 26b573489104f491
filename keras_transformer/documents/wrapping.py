"""Line breaks that show: tell those inside a sentence from those that end one, and put the first kind back."""

import bisect
import dataclasses
import itertools
import re
import unicodedata

from keras_transformer.documents.segments import Markup, Role, Segment, joined

# A line this long was probably broken because it was full.
_FULL_LINE = 50
_SENTENCE_ENDS = tuple(".!?:…。！？：؟।")
# Chinese and Japanese lines may break between any two characters, except before punctuation.
_PLACE_TO_BREAK = re.compile(r" |(?<=[\u3001-\u9fff\uff01-\uff1f])(?=[\u3041-\u9fff])")


def mark_wraps(segment: Segment) -> Segment:
    """Make a WRAP of each line break, a BREAK named "line", that a sentence goes on past."""
    marked = list(segment)
    breaks = [index for index, part in enumerate(segment) if isinstance(part, Markup) and part.name == "line"]
    bounds = [-1, *breaks, len(segment)]
    lines = [_as_read(segment[start + 1 : end]) for start, end in itertools.pairwise(bounds)]
    for index, (before, after) in zip(breaks, itertools.pairwise(lines), strict=True):
        line_break = segment[index]
        if isinstance(line_break, Markup) and _goes_on(before.strip(), after):
            marked[index] = dataclasses.replace(line_break, role=Role.WRAP)
    return marked


def _as_read(line: Segment) -> str:
    stand_ins = {Role.WORD: "X", Role.BREAK: ":"}
    return "".join(part if isinstance(part, str) else stand_ins.get(part.role, "") for part in line)


def _goes_on(before: str, after: str) -> bool:
    if not before or before.endswith(_SENTENCE_ENDS) or not after[:1].isalpha():
        return False
    return after[0].islower() or before.endswith((",", "，", "、")) or width(before) >= _FULL_LINE


def width(text: str) -> int:
    return sum(2 if is_wide(character) else 1 for character in text)


def is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in "WF"


def rewrap(translation: Segment, source: Segment) -> Segment:
    """Break a translation's lines in the proportions of its source's. One with too few words gets fewer lines."""
    wraps: list[tuple[int, Markup]] = []
    source_length = 0
    for part in source:
        if isinstance(part, Markup) and part.role == Role.WRAP:
            wraps.append((source_length, part))
        source_length += _length(part)
    if not wraps:
        return translation

    pieces = _cut_at_places_to_break(translation)
    offsets = [0, *itertools.accumulate(map(_length, pieces))]
    places = [index for index, piece in enumerate(pieces) if piece in (" ", "")]
    first_free = 0
    for offset, wrap in wraps:
        wanted = offset * offsets[-1] / source_length
        after = bisect.bisect_left(places, wanted, lo=first_free, key=offsets.__getitem__)
        nearby = [number for number in (after - 1, after) if first_free <= number < len(places)]
        if nearby:
            nearest = min(nearby, key=lambda number: abs(offsets[places[number]] - wanted))
            pieces[places[nearest]] = wrap
            first_free = nearest + 1
    return joined(pieces)


def _length(part: str | Markup) -> int:
    return len(part) if isinstance(part, str) else int(part.role in (Role.WORD, Role.WRAP))


def _cut_at_places_to_break(segment: Segment) -> Segment:
    """Each place becomes a piece of its own: a space, or an empty text between two characters."""
    pieces: Segment = []
    for part in joined(segment):
        if isinstance(part, Markup):
            pieces.append(part)
            continue
        for word, place in itertools.zip_longest(_PLACE_TO_BREAK.split(part), _PLACE_TO_BREAK.findall(part)):
            if word:
                pieces.append(word)
            if place is not None:
                pieces.append(place)
    return pieces
