"""The text stage from end to end, written once for Python and both exports.

It takes out the protected spans, cuts the rest into segments, and leaves each one's layout behind. Then, in rounds, it
gives the model all sentences that are still to do, and writes in their place each translation that passes the checks.
The others get other markers, or are cut at a clause, for the next round.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from keras_transformer.text.stage.arrays import Arrays, Vector
from keras_transformer.text.stage.characters import Character
from keras_transformer.text.stage.dictionary import Dictionary
from keras_transformer.text.stage.joints import close_joints, joints, middle_clauses
from keras_transformer.text.stage.layout import LOOSE, layout_automaton
from keras_transformer.text.stage.markers import LAST_ATTEMPT, Marked, mark, unmark
from keras_transformer.text.stage.patterns import DIGITS, span_automaton
from keras_transformer.text.stage.placing import out_of_order, place_unmarked
from keras_transformer.text.stage.plain import unusual
from keras_transformer.text.stage.sentence_rules import STARTS, sentence_automaton
from keras_transformer.text.stage.spans import Spans, take_out_spans
from keras_transformer.text.stage.symbols import DROPPED, END, FIRST_SPAN, JOINT, JOINT_AFTER_UNSPACED, Kind
from keras_transformer.text.status import Status

_DONE = -1
_STATUSES = len(Status)


class Sentences(NamedTuple):
    """What the model is asked, as rows."""

    text: Vector
    owners: Vector
    """For each row, the row of the text that it is from."""
    places: Vector
    """For each row, a number that is the same in every round, and that rises along a text."""


class Translations(NamedTuple):
    """Rows, with a score and a status for each."""

    text: Vector
    scores: Vector
    statuses: Vector


Model = Callable[[Sentences], Translations]


class _Progress(NamedTuple):
    text: Vector
    """The texts, partly translated. Each run of elements that are not done is a sentence."""
    attempts: Vector
    """For each element, the number of its sentence's next attempt, or `_DONE`."""
    places: Vector
    scores: Vector
    """For each text, the sum so far."""
    statuses: Vector
    """For each text and each status, how many sentences have had it."""


@dataclass(frozen=True)
class TextStage:
    protect: tuple[str, ...]
    glossary: Dictionary
    forms: Dictionary
    """What is replaced on the way to the model: see `forms.py`."""
    has_language_tags: bool

    def unusual(self, xp: Arrays, texts: Vector) -> Vector:
        """See `plain.py`. A row for which all of these are 0 may go to the model as it is."""
        return unusual(xp, texts, self.glossary, self.forms, DIGITS in self.protect)

    def has_spans(self, text: str) -> bool:
        return bool(text) and any(span_automaton(self.protect, False)([END, *map(ord, text), END]))

    def translate(self, xp: Arrays, texts: Vector, model: Model) -> Translations:
        """Translate rows of code points. A refused text comes back empty, with a score of 0."""
        text, spans = take_out_spans(xp, texts, span_automaton(self.protect, self.has_language_tags), self.glossary)
        text = _with_joints(xp, text, spans)
        attempts = xp.where(self._in_sentence(xp, spans.symbols(xp, text)), 0, _DONE)
        places, count = xp.count_since(text != END, text == END), xp.sum(text == END)
        start = _Progress(text, attempts, places, xp.full(count, 0.0), xp.full(count * _STATUSES, 0))
        end = xp.loop(
            lambda progress: xp.sum(progress.attempts != _DONE) > 0,
            lambda progress: self._round(xp, progress, spans, model),
            start,
        )

        statuses = xp.full(count, 0)
        for status in (Status.REACHED_LIMIT, Status.TOO_LONG, Status.INVALID):
            statuses = xp.where(end.statuses[xp.range(count) * _STATUSES + status] > 0, status, statuses)
        is_refused = (statuses == Status.TOO_LONG) | (statuses == Status.INVALID)
        text = close_joints(xp, _without_language_tags(xp, end.text, spans), spans)
        text = text[(text == END) | ~is_refused[xp.rows(text)]]
        return Translations(spans.spell_out(xp, text), xp.where(is_refused, 0.0, end.scores), statuses)

    def _in_sentence(self, xp: Arrays, symbols: Vector) -> Vector:
        """Mark each segment from its first element that is not loose to its last."""
        is_fixed = (xp.label(layout_automaton(self.protect), symbols) != LOOSE) & (symbols != END)
        is_boundary = (symbols == JOINT) | (symbols == JOINT_AFTER_UNSPACED) | (symbols == END)
        is_stop = is_fixed | is_boundary | (symbols == Kind.BREAK.symbol)
        return is_fixed[xp.last_at(is_stop)] & is_fixed[xp.first_at(is_stop)]

    def _round(self, xp: Arrays, progress: _Progress, spans: Spans, model: Model) -> _Progress:
        text, attempts, places, scores, statuses = progress
        # The sentences become rows. The element after each one makes its END.
        is_open = attempts != _DONE
        origins = xp.positions(text)[is_open | xp.previous(is_open) | (xp.positions(text) == 0)]
        source = xp.where(is_open, text, END)[origins]
        marked = mark(xp, source, xp.where(is_open, attempts, 0)[origins], spans)
        ends = xp.positions(source)[source == END]
        firsts = origins[xp.where(ends > 0, xp.previous(ends) + 1, 0)]
        owners = xp.rows(text)[firsts]

        found = model(Sentences(self._request(xp, marked, text, firsts, spans), owners, places[firsts]))
        answer, fails = unmark(xp, marked, found.text, spans)
        answer = place_unmarked(xp, marked, answer, spans)
        fails |= out_of_order(xp, marked, answer, spans)

        is_too_long = found.statuses == Status.TOO_LONG
        cuts = xp.where(is_too_long, middle_clauses(xp, source, marked.characters), 0)
        # A sentence may also be too long only with its markers.
        has_markers = xp.sum_by(xp.rows(source), marked.markers, xp.size(ends)) > 0
        is_retried = (fails | is_too_long) & has_markers & (cuts == 0) & (found.statuses != Status.INVALID)
        is_retried &= attempts[firsts] < LAST_ATTEMPT
        is_settled = ~is_retried & (cuts == 0) & (ends > 0)
        scores += xp.sum_by(owners, xp.where(is_settled, found.scores, 0.0), xp.size(scores))
        statuses += xp.sum_by(owners * _STATUSES + found.statuses, is_settled, xp.size(statuses))

        # Before a settled sentence comes its translation. In one that is cut, the row's END becomes the joint.
        rows = xp.rows(answer.text)
        cut_at, is_joint = origins[cuts], (answer.text == END) & (cuts > 0)[rows]
        # A copied ellipsis takes the place of the model's full stop.
        trails_off = (text[origins[ends]] == ord("…"))[rows] & (answer.text == ord(".")) & xp.next(answer.text == END)
        new_text = xp.where(is_settled[rows] & (answer.text != END) & ~trails_off, answer.text, DROPPED)
        new_text = xp.where(is_joint, joints(xp, marked.characters)[cuts][rows], new_text)
        order = xp.inserting(xp.size(text), xp.where(cuts > 0, cut_at, firsts)[rows])

        row_of = xp.cumsum(is_open & ~xp.previous(is_open)) * is_open
        is_cut_space = xp.next(xp.sum_by(cut_at, cuts, xp.size(text)) > 0) & (text == ord(" "))
        attempts = xp.where(is_cut_space, _DONE, attempts + is_retried[row_of])
        text = xp.concat(xp.where(is_settled[row_of], DROPPED, text), new_text)
        order = order[text[order] != DROPPED]
        done = xp.full(xp.size(new_text), _DONE)
        return _Progress(
            text[order], xp.concat(attempts, done)[order], xp.concat(places, done)[order], scores, statuses
        )

    def _request(self, xp: Arrays, marked: Marked, text: Vector, firsts: Vector, spans: Spans) -> Vector:
        """Return the sentences as the model gets them: in characters that it knows, and each after its language."""
        request, forms = marked.request, self.forms
        found = xp.find(forms, request, request >= 0)
        starts, sizes = xp.table(forms.starts)[found], xp.table(forms.sizes)[found]
        request = xp.replace(request, xp.covered(forms, found), forms.replacements, starts, sizes)
        if not self.has_language_tags:
            return request
        tags = text[xp.last_at((spans.kinds_in(xp, text) == Kind.LANGUAGE) | (text == END))[firsts]]
        ends = xp.positions(request)[request == END]
        row_starts = xp.where(ends > 0, xp.previous(ends) + 1, 0)
        return spans.spell_out(xp, xp.insert(request, row_starts, xp.where(tags == END, FIRST_SPAN, tags)))


def _with_joints(xp: Arrays, text: Vector, spans: Spans) -> Vector:
    """Put a joint before each sentence that follows another on its line."""
    positions = xp.positions(text)
    starts = positions[(xp.label(sentence_automaton(), spans.symbols(xp, text)) == STARTS) | (positions == 0)]
    text = xp.insert(text, starts, xp.where(starts > 0, joints(xp, spans.characters(xp, text))[starts], DROPPED))
    return text[text != DROPPED]


def _without_language_tags(xp: Arrays, text: Vector, spans: Spans) -> Vector:
    """Remove each language tag, with the spaces after it."""
    is_tag, is_space = spans.kinds_in(xp, text) == Kind.LANGUAGE, spans.characters(xp, text) == Character.SPACE
    return text[~is_tag[xp.last_at(~is_space)]]
