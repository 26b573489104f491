"""Find what is wrong with a corpus in one pass, keeping about 30 bytes a pair and none of its text."""

from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from keras_transformer.data.alignment import find_shifts, marks_of
from keras_transformer.data.corpus import Corpus
from keras_transformer.data.findings import Finding, Lengths, Place, Report
from keras_transformer.data.mismatches import numbers_differ, placeholders_differ
from keras_transformer.data.sentences import comparable
from keras_transformer.data.skipped import EXAMPLES, SkipReport

LONGEST_SENTENCE = 1_000  # Characters: about 250 subword tokens of English.
MOST_RATIO = 3.0  # How far a pair's length ratio may be from the corpus's usual one.
_RATIO_SLACK = 4  # Characters added to both sides, so that "No." against "Auf keinen Fall." is not extreme.
_BIN_EDGES = (0, 10, 25, 50, 100, 200, 400, LONGEST_SENTENCE)
_ROWS_PER_UPDATE = 10_000
_COPY, _IN_VALIDATION, _NUMBERS_DIFFER, _PLACEHOLDERS_DIFFER = 1, 2, 4, 8  # Bits.
_EMPTY_SIDE = ("empty source", "empty target", "both sides empty")


def check_corpus(
    corpus: Corpus, validation: Corpus | None = None, on_progress: Callable[[int], object] | None = None
) -> Report:
    """Check `corpus`, and its overlap with `validation`. `on_progress` is told how many pairs have been read."""
    skipped_validation = SkipReport()
    held_rows = validation.rows(skipped_validation) if validation else ()
    held_sources = {hash(comparable(row.source)) for row in held_rows}
    survey = _Survey(corpus, held_sources, on_progress)
    findings = [
        *_skipped(survey.skipped),
        survey.finding("duplicates", "repeat an earlier pair", _repeats(np.frombuffer(survey.hashes, np.int64))),
        survey.finding("untranslated", "have the source copied as the target", survey.flagged(_COPY)),
        survey.finding("numbers", "differ in their numbers", survey.flagged(_NUMBERS_DIFFER)),
        survey.finding("placeholders", "differ in their placeholders", survey.flagged(_PLACEHOLDERS_DIFFER)),
        survey.finding(
            "length_ratio",
            f"have a length ratio over {MOST_RATIO:g} times off the usual one",
            _extreme_ratios(survey.lengths),
        ),
        survey.finding(
            "overlong",
            f"have a side of over {LONGEST_SENTENCE:,} characters",
            np.flatnonzero((survey.lengths > LONGEST_SENTENCE).any(axis=1)),
        ),
        _shifts(survey),
    ]
    if validation:
        overlap = survey.flagged(_IN_VALIDATION)
        findings.append(survey.finding("validation_overlap", "have a source that is in the validation data", overlap))
        findings.append(_merged("validation_skipped", "of the validation data that are left out", skipped_validation))
    source, target = (_distribution(survey.lengths[:, side]) for side in (0, 1))
    return Report(len(survey.lengths), corpus.languages, source, target, findings)


class _Survey:
    """A few numbers for each pair. Hashes have 64 bits, so two of 4.5 million collide once in two million runs."""

    def __init__(self, corpus: Corpus, held_sources: set[int], on_progress: Callable[[int], object] | None) -> None:
        self.skipped = SkipReport()
        self.hashes, self._lines, self._flags = array("q"), array("I"), bytearray()
        self._files: list[str] = []
        self._file_starts: list[int] = []
        lengths, marks, last_file = array("i"), bytearray(), None
        for index, (source, target, file, line) in enumerate(corpus.rows(self.skipped)):
            if file != last_file:
                self._files.append(last_file := file)
                self._file_starts.append(index)
            if on_progress and index % _ROWS_PER_UPDATE == 0:
                on_progress(index)
            keys = hash(comparable(source)), hash(comparable(target))
            self.hashes.append(hash(keys))
            self._lines.append(line)
            self._flags.append(
                _COPY * (keys[0] == keys[1])
                + _IN_VALIDATION * (keys[0] in held_sources)
                + _NUMBERS_DIFFER * numbers_differ(source, target)
                + _PLACEHOLDERS_DIFFER * placeholders_differ(source, target)
            )
            lengths.extend((len(source), len(target)))
            marks.extend((marks_of(source), marks_of(target)))
        self.lengths = np.frombuffer(lengths, np.intc).reshape(-1, 2)
        self.marks = np.frombuffer(marks, np.uint8).reshape(-1, 2)

    def flagged(self, flag: int) -> NDArray[np.intp]:
        return np.flatnonzero(np.frombuffer(self._flags, np.uint8) & flag)

    def files(self) -> Iterator[slice]:
        return (slice(*bounds) for bounds in pairwise([*self._file_starts, len(self._lines)]))

    def place(self, row: int, note: str | None = None) -> Place:
        return Place(self._files[bisect_right(self._file_starts, row) - 1], self._lines[row], note)

    def finding(self, name: str, description: str, rows: NDArray[np.intp]) -> Finding:
        return Finding(name, f"pairs that {description}", len(rows), [self.place(row) for row in rows[:EXAMPLES]])


def _skipped(report: SkipReport) -> Iterator[Finding]:
    yield _merged("empty_sides", "with an empty side, left out", report, lambda reason: reason in _EMPTY_SIDE)
    yield _merged("unreadable_rows", "left out for other reasons", report, lambda reason: reason not in _EMPTY_SIDE)


def _merged(name: str, description: str, report: SkipReport, keep: Callable[[str], bool] = bool) -> Finding:
    reasons = list(filter(keep, report.counts))
    places = sorted(Place(file, line, reason) for reason in reasons for file, line in report.examples[reason])
    return Finding(name, f"rows {description}", sum(report.counts[reason] for reason in reasons), places)


def _repeats(hashes: NDArray[np.int64]) -> NDArray[np.intp]:
    order = np.argsort(hashes, kind="stable")
    ordered = hashes[order]
    return np.sort(order[1:][ordered[1:] == ordered[:-1]])


def _extreme_ratios(lengths: NDArray[np.intc]) -> NDArray[np.intp]:
    """Measure from the median ratio, since English takes three times the characters of Chinese."""
    source, target = (lengths[:, side].astype(np.float32) for side in (0, 1))
    usual = np.median(target / source)
    if usual > 1:
        source *= usual
    else:
        target /= usual
    ratios = (target + _RATIO_SLACK) / (source + _RATIO_SLACK)
    return np.flatnonzero((ratios > MOST_RATIO) | (ratios < 1 / MOST_RATIO))


def _shifts(survey: _Survey) -> Finding:
    places = []
    for rows in survey.files():
        for start, offset in find_shifts(survey.lengths[rows], survey.marks[rows]):
            if offset is None:
                note = "from about here, sources fit their own targets no better than others"
            else:
                distance = f"{abs(offset)} {'row' if abs(offset) == 1 else 'rows'} {'down' if offset > 0 else 'up'}"
                note = f"from about here, sources fit the targets {distance} better"
            places.append(survey.place(rows.start + start, note))
    return Finding("alignment_shift", "likely shifts in alignment", len(places), places[:EXAMPLES])


def _distribution(lengths: NDArray[np.intc]) -> Lengths:
    median, p90, p99 = map(int, np.percentile(lengths, [50, 90, 99], method="inverted_cdf"))
    counts, _ = np.histogram(lengths, np.array([*_BIN_EDGES, np.inf]) + 0.5)
    labels = [f"{low + 1}-{high}" for low, high in pairwise(_BIN_EDGES)] + [f"over {_BIN_EDGES[-1]}"]
    histogram = dict(zip(labels, counts.tolist(), strict=True))
    return Lengths(int(lengths.min()), median, p90, p99, int(lengths.max()), histogram)
