"""Markers stand in for a sentence's spans while the model translates it.

Any model may lose or repeat a marker, so the stage checks, and tries again with others. The last attempt has none.
"""

from typing import NamedTuple

import numpy as np

from keras_transformer.text.stage.arrays import Arrays, Vector
from keras_transformer.text.stage.characters import Character
from keras_transformer.text.stage.dictionary import Dictionary, code_points
from keras_transformer.text.stage.spans import Spans, find_words, is_among
from keras_transformer.text.stage.symbols import END, Kind

MOST_MARKERS = 20
"""For the words of one sentence, and again for its tags. Further spans get none."""

# T5 copies these without having been taught to, and `train` teaches them.
WORD_MARKERS = [f"X{number}" for number in range(1, MOST_MARKERS + 1)]
TAG_MARKERS = [f"[{number}]" for number in range(1, MOST_MARKERS + 1)]
_OTHER_TAG_MARKERS = [f"({number})" for number in range(1, MOST_MARKERS + 1)]
# A small model copies only what its corpus has often.
_NAMES, _NUMBERS = ["Tom", "Mary", "John", *WORD_MARKERS[3:]], ["20", "30", "50", *WORD_MARKERS[3:]]

_NAME_KINDS, _VALUE_KINDS = (Kind.NAME, Kind.ORDERED_NAME), (Kind.VALUE, Kind.ORDERED_VALUE, Kind.DIGITS)
WORD_KINDS = (*_NAME_KINDS, *_VALUE_KINDS)
TAG_KINDS = (Kind.OPENING_TAG, Kind.CLOSING_TAG, Kind.EMPTY_TAG, Kind.EMOJI)
_ATTEMPTS: list[dict[tuple[Kind, ...], list[str]]] = [
    {WORD_KINDS: WORD_MARKERS, TAG_KINDS: TAG_MARKERS},
    {_NAME_KINDS: _NAMES, _VALUE_KINDS: _NUMBERS, TAG_KINDS: _OTHER_TAG_MARKERS},
    {_NAME_KINDS: _NAMES, _VALUE_KINDS: _NUMBERS},
    {},
]
LAST_ATTEMPT = len(_ATTEMPTS) - 1

# Each is stored with a space on both sides, for a sentence that needs one there.
_MARKERS = Dictionary({text: f" {text} " for attempt in _ATTEMPTS for texts in attempt.values() for text in texts})
_SLOTS = len(_MARKERS.entries) + 1
_IS_MADE_UP = np.array([False, *(text in (*WORD_MARKERS, *TAG_MARKERS) for text in _MARKERS.entries)])


def _marker_table() -> np.ndarray:
    """Return a marker's entry by the attempt, the span's kind, and its number among the sentence's words or tags."""
    entries = {text: entry for entry, text in enumerate(_MARKERS.entries, 1)}
    table = np.zeros((len(_ATTEMPTS), len(Kind), MOST_MARKERS + 2), np.int64)
    for attempt, choices in enumerate(_ATTEMPTS):
        for kinds, texts in choices.items():
            table[attempt, list(kinds), 1:-1] = [entries[text] for text in texts]
    return table.ravel()


_TABLE = _marker_table()


class Marked(NamedTuple):
    """Sentences as rows. All but `request` have a value for each element of `source`."""

    source: Vector
    kinds: Vector
    characters: Vector
    markers: Vector
    """A span's marker, or 0."""
    request: Vector
    """The sentences with their markers spelt out, and without the spans that have none."""


class Answer(NamedTuple):
    """Translations as rows, with spans in them."""

    text: Vector
    sources: Vector
    """For a span, its position in the source. 0 for text."""


def mark(xp: Arrays, source: Vector, attempts: Vector, spans: Spans) -> Marked:
    kinds, characters = spans.kinds_in(xp, source), spans.characters(xp, source)
    is_word, is_end = is_among(xp, kinds, WORD_KINDS), source == END
    numbers = xp.where(is_word, xp.count_since(is_word, is_end), xp.count_since((kinds > 0) & ~is_word, is_end))
    numbers = xp.where(numbers > MOST_MARKERS, MOST_MARKERS + 1, numbers)
    markers = xp.table(_TABLE)[(attempts * len(Kind) + kinds) * (MOST_MARKERS + 2) + numbers]

    touches = is_among(xp, characters, (Character.WORD, Character.SPAN))
    left, right = xp.previous(touches), xp.next(touches & (markers == 0))
    starts = xp.table(_MARKERS.starts)[markers] + 1 - left
    sizes = xp.where(markers > 0, xp.table(_MARKERS.key_sizes)[markers] + left + right, 0)
    request = xp.replace(source, kinds > 0, code_points("".join(_MARKERS.entries.values())), starts, sizes)
    return Marked(source, kinds, characters, markers, request)


def unmark(xp: Arrays, marked: Marked, translations: Vector, spans: Spans) -> tuple[Answer, Vector]:
    """Put each span in place of its marker. Also return, for each row, whether its markers fail.

    They fail unless each is exactly once in the translation, and in the request: its text may have had one already.
    """
    source_rows, rows = xp.rows(marked.source), xp.rows(translations)
    count, has_marker = xp.sum(translations == END), marked.markers > 0
    in_request, found = find_words(xp, _MARKERS, marked.request), find_words(xp, _MARKERS, translations)
    # A slot is a row and a marker.
    source_slots, slots = source_rows * _SLOTS + marked.markers, rows * _SLOTS + found
    asked = xp.sum_by(xp.rows(marked.request) * _SLOTS + in_request, in_request > 0, count * _SLOTS)
    given = xp.sum_by(slots, found > 0, count * _SLOTS)
    is_lost = has_marker & ((asked[source_slots] != 1) | (given[source_slots] != 1))
    is_invented = xp.table(_IS_MADE_UP)[found] & (asked[slots] == 0)
    fails = xp.sum_by(source_rows, is_lost, count) > 0
    fails |= (xp.sum_by(rows, is_invented, count) > 0) & (xp.sum_by(source_rows, has_marker, count) > 0)

    sources = xp.sum_by(source_slots, xp.positions(marked.source) * has_marker, count * _SLOTS)[slots]
    kept = (sources > 0) | ~xp.covered(_MARKERS, xp.where(sources > 0, found, 0))
    answer = Answer(xp.where(sources > 0, marked.source[sources], translations)[kept], sources[kept])
    return _close_up(xp, marked, answer, spans), fails


def _close_up(xp: Arrays, marked: Marked, answer: Answer, spans: Spans) -> Answer:
    """Remove the spaces that only set a marker apart, and those on the inner side of a tag that had none."""
    characters, kinds = spans.characters(xp, answer.text), marked.kinds[answer.sources]

    def drops_space(towards: Vector, away: Vector, tag: Kind) -> Vector:
        in_source = towards(marked.characters)[answer.sources]
        was_added = is_among(xp, in_source, (Character.WORD, Character.SPAN))
        was_added &= in_source == towards(towards(characters))
        is_inner = (kinds == tag) & (in_source != Character.SPACE)
        # If the marker touches a word on its other side, this space is all that parts two words.
        return (kinds > 0) & (was_added | is_inner) & (away(characters) != Character.WORD)

    dropped = xp.next(drops_space(xp.previous, xp.next, Kind.CLOSING_TAG))
    dropped |= xp.previous(drops_space(xp.next, xp.previous, Kind.OPENING_TAG))
    kept = ~(dropped & (answer.text == ord(" ")))
    return Answer(answer.text[kept], answer.sources[kept])
