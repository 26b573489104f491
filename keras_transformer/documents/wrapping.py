"""Line breaks that show: tell those inside a sentence from those that end one, and put the first kind back."""

import bisect
import dataclasses
import itertools
import re
import unicodedata

from keras_transformer.documents.segments import Markup, Role, Segment, find_markup, joined
from keras_transformer.text.sentences import split_sentences

_SENTENCE_END = re.compile(r"""[.!?:…。！？：؟।♪)\]]["'”’»」』]?$""")
_WORD_START = re.compile(r"""["'“‘«「$]?\w""")
# Chinese and Japanese have no spaces. A line may break between any two characters, except before punctuation.
_UNSPACED, _UNSPACED_LETTER = r"[\u3001-\u9fff\uff01-\uff1f]", r"[\u3041-\u9fff]"
_PLACE_TO_BREAK = re.compile(rf" +|(?<={_UNSPACED})(?={_UNSPACED_LETTER})")
_WHITE_SPACE = re.compile(rf"(?P<between_unspaced>(?<={_UNSPACED})[ \t]*+\n[ \t\n]*+(?={_UNSPACED}))|[ \t\n]+")


def collapse_white_space(segment: Segment) -> Segment:
    """Unwrap the text of a format in which any run of white space means one space."""
    return find_markup(segment, _WHITE_SPACE, lambda match: "" if match["between_unspaced"] else " ")


def unwrap(segment: Segment) -> Segment:
    """Return the segment on one line."""
    parts: Segment = []
    for before, part, after in zip(["", *segment], segment, [*segment[1:], ""], strict=False):
        if isinstance(part, Markup) and part.role == Role.WRAP:
            neighbours = f"{_as_read([before])[-1:]} {_as_read([after])[:1]}"
            part = "" if re.fullmatch(f"{_UNSPACED} {_UNSPACED}", neighbours) else " "
        parts.append(part)
    return joined(parts)


def mark_wraps(segment: Segment, full_line: int, *, is_speech: bool = False) -> Segment:
    """Make a WRAP of each line break, a BREAK named "line", that a sentence goes on past."""
    marked = list(segment)
    breaks = [index for index, part in enumerate(segment) if isinstance(part, Markup) and part.name == "line"]
    bounds = [-1, *breaks, len(segment)]
    lines = [segment[start + 1 : end] for start, end in itertools.pairwise(bounds)]
    for index, (before, after) in zip(breaks, itertools.pairwise(lines), strict=True):
        line_break = segment[index]
        if isinstance(line_break, Markup) and goes_on(before, after, full_line, is_speech=is_speech):
            marked[index] = dataclasses.replace(line_break, role=Role.WRAP)
    return marked


def goes_on(line: Segment, next_line: Segment, full_line: float, *, is_speech: bool = False) -> bool:
    """Tell whether a sentence goes on in the next line. A line of `full_line` columns was broken for being full."""
    before, after = _as_read(line).strip(), _as_read(next_line)
    if not before or not _WORD_START.match(after):
        return False
    if _SENTENCE_END.search(before):
        # Speech goes on after "Mr.", but a program means the break after "Inc." in its copyright line.
        return is_speech and before.endswith(".") and split_sentences(f"{before} X")[-1] != "X"
    return after[0].islower() or before.endswith((",", "，", "、")) or _columns(before) >= full_line


def _as_read(line: Segment) -> str:
    stand_ins = {Role.WORD: "X", Role.BREAK: ":"}
    return "".join(part if isinstance(part, str) else stand_ins.get(part.role, "") for part in line)


def _columns(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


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
    places = [index for index, piece in enumerate(pieces) if isinstance(piece, str) and not piece.strip(" ")]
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
    """Each place becomes a piece of its own: spaces, or an empty text between two characters."""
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
