"""What SRT and WebVTT share: cues of a few lines, and sentences that go on from line to line and from cue to cue."""

import itertools
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from keras_transformer.documents.segments import Markup, Passage, Role, Segment, find_markup, written
from keras_transformer.documents.source import Source
from keras_transformer.documents.wrapping import goes_on, mark_wraps

_TIME = r"(?:\d+:)?[0-5]?\d:[0-5]?\d[,.]\d{1,3}"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(?:\s.*)?")
_TWO_TIMES = re.compile(rf"\s*+{_TIME}\W++{_TIME}")
# Captions with no punctuation would otherwise be one endless sentence.
_MOST_CUES_IN_A_SENTENCE = 4


@dataclass(frozen=True)
class Dialect:
    """How a format spells its cues."""

    timing_example: str
    tag: re.Pattern[str]  # Its groups are `slash` and `name`.
    escape: Callable[[str], str]
    unescape: Callable[[str], str]
    empty_line: re.Pattern[str]  # What ends a cue.
    other_block: re.Pattern[str] | None = None  # The first line of a header or a comment.


@dataclass
class _Cue:
    """A cue's text, and its place in the file."""

    start: int
    end: int
    segment: Segment


def passages(source: Source, dialect: Dialect) -> Iterator[Passage]:
    sentence: list[_Cue] = []
    for start, end in _text_ranges(source, dialect):
        cue = _Cue(start, end, _segment(source.text[start:end], dialect))
        if sentence and (len(sentence) == _MOST_CUES_IN_A_SENTENCE or not _continues(sentence[-1], cue)):
            yield _passage(source, sentence, dialect)
            sentence = []
        sentence.append(cue)
    if sentence:
        yield _passage(source, sentence, dialect)


def _text_ranges(source: Source, dialect: Dialect) -> list[tuple[int, int]]:
    """Return where the text of each cue that has any starts and ends."""
    ranges: dict[int, tuple[int, int]] = {}  # By the line of the cue's timing.
    lines = source.text.split("\n")
    cue, in_other_block = None, False
    for number, (previous, line, following) in enumerate(zip(["", *lines], lines, [*lines[1:], ""], strict=False), 1):
        is_identifier = _means_times(following) and (not previous.strip() or line.strip().isdigit())
        if _means_times(line):
            if not _TIMING.fullmatch(line):
                source.refuse(number, f"the cue's times are not valid. Write them like {dialect.timing_example}")
            cue, in_other_block = number, False
        elif dialect.empty_line.fullmatch(line):
            cue, in_other_block = None, False
        elif is_identifier or in_other_block or not line.strip():
            continue
        elif cue:
            start = source.line_starts[number - 1]
            ranges[cue] = (ranges[cue][0] if cue in ranges else start, start + len(line))
        elif dialect.other_block and dialect.other_block.match(line):
            in_other_block = True
        else:
            problem = f"expected a cue's times, like {dialect.timing_example}. Add them, or remove the empty line above"
            source.refuse(number + (line.strip().isdigit() and bool(following)), problem)
    return list(ranges.values())


def _means_times(line: str) -> bool:
    """Tell a cue's times, even with a mistake in them, from text that has an arrow or a time in it."""
    return bool(_TWO_TIMES.match(line) or ("-->" in line and re.search(r"\d:\d", line)))


def _segment(text: str, dialect: Dialect) -> Segment:
    def tag(match: re.Match[str]) -> Markup:
        # A voice is another speaker. A tag with no name, such as a time stamp, never closes and so keeps its order.
        role = Role.BREAK if match["name"] == "v" else Role.CLOSE if match["slash"] else Role.OPEN
        return Markup(match[0], role, (match["name"] or "").lower())

    parts = find_markup([text], dialect.tag, tag)
    parts = find_markup(parts, re.compile(r"(?<! ) *\n"), lambda match: Markup(match[0], Role.BREAK, "line"))
    parts = [dialect.unescape(part) if isinstance(part, str) else part for part in parts]
    return mark_wraps(parts, full_line=0, is_speech=True)


def _continues(cue: _Cue, next_cue: _Cue) -> bool:
    """A tag ends with its cue, so the words of a cue with tags have to stay in it."""
    has_tags = any(isinstance(part, Markup) and part.name != "line" for part in [*cue.segment, *next_cue.segment])
    return not has_tags and goes_on(cue.segment, next_cue.segment, full_line=math.inf, is_speech=True)


def _passage(source: Source, cues: list[_Cue], dialect: Dialect) -> Passage:
    segment, gaps = list(cues[0].segment), []
    for cue, next_cue in itertools.pairwise(cues):
        gaps.append(Markup(source.text[cue.end : next_cue.start], Role.WRAP))
        segment += [gaps[-1], *next_cue.segment]

    def write(translation: Segment) -> str:
        """If the translation has fewer words than there are cues, its last words stay on the screen."""
        texts: dict[Markup | None, Segment] = {None: []}
        for part in translation:
            if isinstance(part, Markup) and part in gaps:
                texts[part] = []
            else:
                next(reversed(texts.values())).append(part)
        spelling = shown = written(texts[None], dialect.escape)
        for gap in gaps:
            shown = written(texts[gap], dialect.escape) if gap in texts else shown
            spelling += gap.source + shown
        return spelling

    return Passage(cues[0].start, cues[-1].end, source.line_at(cues[0].start), [segment], write)
