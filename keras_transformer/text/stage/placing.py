"""Where spans go in a translation: those with no marker go by their position, and all must keep a valid order."""

from keras_transformer.text.stage.arrays import Arrays, Vector
from keras_transformer.text.stage.characters import Character
from keras_transformer.text.stage.markers import WORD_KINDS, Answer, Marked
from keras_transformer.text.stage.spans import Spans, is_among
from keras_transformer.text.stage.symbols import DROPPED, END, Kind

_UNSPACED = (Character.CJK_LETTER, Character.UNSPACED_LETTER)
_LETTERS = (Character.WORD, *_UNSPACED)
_ORDERED_KINDS = (Kind.ORDERED_NAME, Kind.ORDERED_VALUE, Kind.OPENING_TAG, Kind.CLOSING_TAG)


def place_unmarked(xp: Arrays, marked: Marked, answer: Answer, spans: Spans) -> Answer:
    """Put each span that had no marker between two words, as far into the translation as it was into the source."""
    characters = spans.characters(xp, answer.text)
    starts_word, is_end = _word_starts(xp, characters), answer.text == END
    words = xp.sum_by(xp.rows(answer.text), starts_word, xp.sum(is_end))

    # From here on, vectors have a value for each span to place, after one for position 0.
    positions = xp.positions(marked.source)
    sources = positions[((marked.kinds > 0) & (marked.markers == 0)) | (positions == 0)]
    kinds, rows = marked.kinds[sources], xp.rows(marked.source)[sources]
    opens, closes = kinds == Kind.OPENING_TAG, kinds == Kind.CLOSING_TAG
    gaps = _gaps(xp, marked, sources, words[rows])

    # A gap ends at the next word or at the row's END. Closing tags go to its start, as does all after the last word.
    gap_ends = xp.positions(is_end)[starts_word | is_end][(xp.cumsum(words + 1) - words - 1)[rows] + gaps]
    is_solid = is_among(xp, characters, (*_LETTERS, Character.SPAN, Character.BOUNDARY))
    gap_starts = xp.where(gap_ends > 0, xp.previous(xp.last_at(is_solid))[gap_ends] + 1, 0)
    only_closed = xp.count_since(~closes, _changes(xp, gap_ends)) == 0
    at_start = only_closed | (gaps == words[rows])
    places = xp.where(at_start, gap_starts, gap_ends)

    # A space parts a span from the word that it now touches, but no tag from what it encloses.
    is_spaced = is_among(xp, kinds, (*WORD_KINDS, Kind.EMOJI))
    is_first, is_last = _changes(xp, places), (places != xp.next(places)) | (sources == xp.next(sources))
    space_before = at_start & (is_spaced | opens) & (is_first | ~xp.previous(opens))
    space_before &= xp.previous(characters)[places] == Character.WORD
    space_after = ~at_start & (is_spaced | closes) & (is_last | ~xp.next(closes))
    space_after &= characters[places] == Character.WORD

    # Each span is inserted as three elements: a space or nothing, itself, and a space or nothing.
    span, part = xp.range(xp.size(sources) * 3) // 3, xp.range(xp.size(sources) * 3) % 3
    is_span = (part == 1) & (span > 0)
    is_space = ((part == 0) & space_before[span]) | ((part == 2) & space_after[span])
    new_text = xp.where(is_span, marked.source[sources[span]], xp.where(is_space, ord(" "), DROPPED))
    order = xp.inserting(xp.size(answer.text), places[span])
    text = xp.concat(answer.text, new_text)[order]
    return Answer(text[text != DROPPED], xp.concat(answer.sources, sources[span] * is_span)[order][text != DROPPED])


def _gaps(xp: Arrays, marked: Marked, sources: Vector, words: Vector) -> Vector:
    """Return how many of its translation's `words` come before each span. It never falls within a row."""
    starts_word, is_end = _word_starts(xp, marked.characters), marked.source == END
    rows, kinds = xp.rows(marked.source), marked.kinds[sources]
    before = xp.count_since(starts_word, is_end)[sources]
    total = xp.sum_by(rows, starts_word, xp.sum(is_end))[rows[sources]]
    total += total == 0
    gaps, rest = before * words // total, before * words % total
    # Tags round outwards, so that a pair holds a word if it held one. What follows in that gap moves along.
    is_new_row = _changes(xp, rows[sources])
    holds_words = is_new_row | _changes(xp, before)
    rounds_up = xp.where(kinds == Kind.CLOSING_TAG, holds_words & (rest > 0), 2 * rest > total)
    rounds_up &= kinds != Kind.OPENING_TAG
    return gaps + (xp.count_since(rounds_up, is_new_row | _changes(xp, gaps)) > 0)


def _word_starts(xp: Arrays, characters: Vector) -> Vector:
    """Mark the first letter after each space, and each letter of a script without spaces."""
    counts = is_among(xp, characters, (*_LETTERS, Character.SPACE, Character.BOUNDARY))
    follows_word = xp.previous(characters[xp.last_at(counts)]) == Character.WORD
    return is_among(xp, characters, _UNSPACED) | ((characters == Character.WORD) & ~follows_word)


def _changes(xp: Arrays, values: Vector) -> Vector:
    """Mark the first value, and each that differs from the one before it."""
    return (values != xp.previous(values)) | (xp.positions(values) == 0)


def out_of_order(xp: Arrays, marked: Marked, answer: Answer, spans: Spans) -> Vector:
    """Tell, for each row, whether its tags or its unnumbered placeholders have changed their order.

    Only pairs of tags with no other between them may trade places. That keeps well-nested tags well nested.
    """
    is_ordered, is_end = is_among(xp, marked.kinds, _ORDERED_KINDS), marked.source == END
    depths = spans.depths[spans.numbers(xp, marked.source)]
    earlier = xp.previous(xp.last_at(is_ordered | is_end))
    closes_pair = (depths < 0) & (depths[earlier] + depths == 0)
    opens_pair = xp.sum_by(earlier, closes_pair, xp.size(earlier)) > 0

    sources, ends = answer.sources, answer.text == END
    follows = sources[xp.previous(xp.last_at(is_ordered[sources] | ends))]
    has_moved = xp.count_since(is_ordered[sources], ends) != xp.count_since(is_ordered, is_end)[sources]
    is_wrong = xp.where(closes_pair[sources], follows != earlier[sources], has_moved & ~opens_pair[sources])
    return xp.sum_by(xp.rows(answer.text), is_wrong & is_ordered[sources], xp.sum(ends)) > 0
