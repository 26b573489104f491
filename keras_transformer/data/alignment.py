"""Find where the two sides of a corpus slip against each other, as after a lost or a split line.

A sentence resembles its translation in length (Gale and Church, 1993) and in marks such as `?` and digits. The marks
matter because a corpus sorted by length has neighbours that length cannot tell apart. For each small offset, a
cumulative sum (Page's CUSUM) grows while sources resemble the targets that many rows away more than their own, and
falls otherwise. The row at which it left zero is where the shift starts.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_OFFSET = 8

_MARKS = re.compile(r"""[?？؟!！\d"“„«「:：(（]""")
_KINDS = {mark: 1 << kind for kind, marks in enumerate(["?？؟", "!！", '"“„«「', ":：", "(（"]) for mark in marks}
_DIGIT = 1 << 5

_MARK_COST = 2.0
_MOST_LENGTH_COST = 4.0  # One free translation must not outweigh its neighbours.
_LEAST_SPREAD = 0.1
_DRIFT = 0.1  # What each row must gain, so that chance alone cannot carry the sum to the threshold.
_THRESHOLD = 30.0
_LOOK_BACK = 2_000
_BLOCK = 500
_LEAST_FIT = 0.1
_LEAST_VARIATION = 0.25  # Rows that are all alike, as templates are, say nothing either way.


class Shift(NamedTuple):
    """From row `start`, a source goes with the target `offset` rows on. None: with no target near it."""

    start: int
    offset: int | None


def marks_of(text: str) -> int:
    """Return a bit for each kind of mark that a translation tends to keep."""
    bits = 0
    for mark in _MARKS.findall(text):
        bits |= _KINDS.get(mark, _DIGIT)
    return bits


def find_shifts(lengths: NDArray[np.integer], marks: NDArray[np.uint8]) -> list[Shift]:
    """Return where shifts start, in order. Both arrays are [rows, 2]: the source's value, then the target's."""
    if len(lengths) <= 2 * MAX_OFFSET:
        return []
    costs = _Costs(lengths, marks)
    own = costs.at(0)
    blocks = np.linspace(0, len(own), max(1, len(own) // _BLOCK), endpoint=False, dtype=np.intp)
    sizes = np.diff(blocks, append=len(own))
    block_costs, stretches = [np.add.reduceat(own, blocks) / sizes], []
    for offset in filter(None, range(-MAX_OFFSET, MAX_OFFSET + 1)):
        shifted = costs.at(offset)
        block_costs.append(np.add.reduceat(shifted, blocks) / sizes)
        stretches += [(gain, start, end, offset) for gain, start, end in _stretches(own - shifted)]

    # Where no offset fits better than the others, the sides are far apart, and any stretch found there is chance.
    variation = np.add.reduceat(np.abs(own - costs.at(1)), blocks) / sizes
    fit = 1 - np.min(block_costs, axis=0) / np.maximum(np.mean(block_costs, axis=0), 1e-6)
    unrelated = (fit < _LEAST_FIT) & (variation > _LEAST_VARIATION) & (sizes >= _BLOCK)
    shifts = [Shift(int(start), None) for start in blocks[unrelated & ~np.r_[False, unrelated[:-1]]]]

    # Where offsets compete for the same rows, the one that gains most explains them.
    explained = np.repeat(unrelated, sizes)
    for _, start, end, offset in sorted(stretches, reverse=True):
        free = np.flatnonzero(~explained[start:end])
        if len(free) > (end - start) / 2:
            shifts.append(Shift(start + int(free[0]), offset))
            explained[start:end] = True
    return sorted(shifts, key=lambda shift: shift.start)


class _Costs:
    """How unlike each source is to the target some rows on."""

    def __init__(self, lengths: NDArray[np.integer], marks: NDArray[np.uint8]) -> None:
        self._marks = marks
        self._source, self._target = (np.log(lengths[:, side].astype(np.float32) + 2) for side in (0, 1))
        self._target -= np.median(self._target - self._source)
        self._spread = max(_LEAST_SPREAD, 1.48 * float(np.median(np.abs(self._target - self._source))))

    def at(self, offset: int) -> NDArray[np.float32]:
        costs = np.abs(np.roll(self._target, -offset) - self._source)
        costs = np.minimum(costs / self._spread, _MOST_LENGTH_COST)
        costs += np.float32(_MARK_COST) * np.bitwise_count(self._marks[:, 0] ^ np.roll(self._marks[:, 1], -offset))
        return costs


def _stretches(gains: NDArray[np.float32]) -> Iterator[tuple[float, int, int]]:
    """Yield the total, the start and the end of each run of rows whose gains add up to the threshold."""
    sums = np.zeros(len(gains) + 1)
    np.cumsum(gains - _DRIFT, dtype=np.float64, out=sums[1:])
    sums -= np.minimum.accumulate(sums)
    if sums.max() < _THRESHOLD:
        return
    starts = np.flatnonzero(sums == 0)
    peaks = np.maximum.reduceat(sums, starts)
    for run in np.flatnonzero(peaks >= _THRESHOLD):
        start, stop = int(starts[run]), starts[run + 1] if run + 1 < len(starts) else None
        end = start + int(sums[start:stop].argmax())
        # The drift delays the start where rows tell little. Without it, the lowest point of the sum is the likeliest.
        earliest = max(0, start - _LOOK_BACK)
        yield float(peaks[run]), earliest + int(np.cumsum(np.r_[0, gains[earliest:start]]).argmin()), end
