"""Take the protected spans and a glossary's terms out of a text, and put them back."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from keras_transformer.text.stage.arrays import Arrays, Vector
from keras_transformer.text.stage.automaton import Automaton
from keras_transformer.text.stage.characters import CHARACTERS, Character
from keras_transformer.text.stage.dictionary import Dictionary
from keras_transformer.text.stage.symbols import DROPPED, END, FIRST_SPAN, KIND_SYMBOLS, Kind


class Spans(NamedTuple):
    """A value for each span, by its number. Span 0 is empty, and stands for an element that is no span."""

    kinds: Vector
    starts: Vector
    sizes: Vector
    depths: Vector
    """How many tags it opens, or with a minus, closes."""
    pool: Vector
    """The code points that `starts` and `sizes` refer to."""

    @staticmethod
    def numbers(xp: Arrays, text: Vector) -> Vector:
        return xp.where(text >= FIRST_SPAN, text - FIRST_SPAN, 0)

    def kinds_in(self, xp: Arrays, text: Vector) -> Vector:
        return self.kinds[self.numbers(xp, text)]

    def symbols(self, xp: Arrays, text: Vector) -> Vector:
        """Return the text as the rules see it."""
        return xp.where(text >= FIRST_SPAN, KIND_SYMBOLS + self.kinds_in(xp, text), text)

    def characters(self, xp: Arrays, text: Vector) -> Vector:
        """Return the `Character` of each element."""
        return xp.classify(CHARACTERS, self.symbols(xp, text))

    def spell_out(self, xp: Arrays, text: Vector) -> Vector:
        numbers = self.numbers(xp, text)
        return xp.replace(text, text >= FIRST_SPAN, self.pool, self.starts[numbers], self.sizes[numbers])


def is_among(xp: Arrays, values: Vector, wanted: Iterable[int]) -> Vector:
    """Tell which of these kinds, or classes of characters, are wanted."""
    return xp.table(np.isin(np.arange(max(len(Kind), len(Character))), list(wanted)))[values]


def find_words(xp: Arrays, dictionary: Dictionary, symbols: Vector) -> Vector:
    """`Arrays.find` for whole words. In a script without spaces, a word may start and end anywhere."""
    in_word = xp.classify(CHARACTERS, symbols) == Character.WORD
    return xp.find(dictionary, symbols, ~(in_word & xp.previous(in_word)))


def take_out_spans(xp: Arrays, points: Vector, automaton: Automaton, glossary: Dictionary) -> tuple[Vector, Spans]:
    """Return the text with one element for each span. A term's span holds its translation."""
    kinds = xp.label(automaton, points)
    points, kinds = points[kinds != Kind.SOFT_HYPHEN], kinds[kinds != Kind.SOFT_HYPHEN]
    if glossary:
        terms = find_words(xp, glossary, xp.where((kinds > 0) & (kinds != Kind.DIGITS), DROPPED, points))
        in_term = xp.covered(glossary, terms)
        kinds = xp.where(in_term, Kind.TEXT, kinds)
    positions = xp.positions(points)
    is_start = (kinds > 0) & (kinds != xp.previous(kinds))
    # Of several language tags in a row only the last counts, so each is a span of its own.
    is_start |= (kinds == Kind.LANGUAGE) & (points == ord(">")) & (xp.previous(points) == ord("<"))
    starts, sizes = positions, xp.next(xp.first_at(is_start | (kinds == 0))) - positions
    pool = points
    if glossary:
        is_start |= terms > 0
        kinds = xp.where(in_term, Kind.NAME, kinds)
        starts = xp.where(terms > 0, xp.table(glossary.starts)[terms] + xp.size(points), starts)
        sizes = xp.where(terms > 0, xp.table(glossary.sizes)[terms], sizes)
        pool = xp.concat(points, glossary.replacements)

    numbers, listed = xp.cumsum(is_start), is_start | (positions == 0)
    signs = xp.where(kinds == Kind.OPENING_TAG, 1, xp.where(kinds == Kind.CLOSING_TAG, -1, 0))
    depths = xp.sum_by(numbers, signs * (points == ord("<")), xp.sum(listed))
    spans = Spans(kinds[listed], starts[listed], xp.where(points == END, 0, sizes)[listed], depths, pool)
    return xp.where(is_start, FIRST_SPAN + numbers, points)[is_start | (kinds == 0)], spans
