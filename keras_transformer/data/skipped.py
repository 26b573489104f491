"""Account for the rows that are left out."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

EXAMPLES = 5


class Skipped(NamedTuple):
    """A row that was left out. `reason` is a fixed phrase, such as "empty target", so that rows group by it."""

    file: str
    line: int
    reason: str


OnSkip = Callable[[Skipped], object]


class SkipReport:
    """Pass as `on_skip`: counts the rows for each reason and remembers where the first few are."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.examples: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)

    def __call__(self, skipped: Skipped) -> None:
        self.counts[skipped.reason] += 1
        if self.counts[skipped.reason] <= EXAMPLES:
            self.examples[skipped.reason].append((skipped.file, skipped.line))

    @property
    def count(self) -> int:
        return self.counts.total()

    def summary(self) -> list[str]:
        """Return a line for each reason, the most frequent first."""
        return [
            f"Skipped {count:,} {'row' if count == 1 else 'rows'} ({reason}): "
            + list_places(self.examples[reason], count)
            for reason, count in self.counts.most_common()
        ]


def list_places(places: Sequence[tuple[str, int]], count: int) -> str:
    """Write `file:line, file:line and 3 more`."""
    listed = ", ".join(f"{file}:{line}" for file, line in places)
    return f"{listed} and {count - len(places):,} more" if count > len(places) else listed
