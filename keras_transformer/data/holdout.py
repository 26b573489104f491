"""Choose validation pairs from a stream, so that no source sentence is in both training and validation."""

import heapq
from hashlib import blake2b

from keras_transformer.data.sentences import comparable

MAX_PAIRS = 1_000
ONE_IN = 20


class Holdout:
    """Keeps the sources with the smallest seeded hashes: a uniform sample that repeats and order cannot bias.

    Call `offer` for every pair, then `pairs` and `contains`.
    """

    def __init__(self, seed: int) -> None:
        self._salt = f"{seed}:"
        self._distinct: set[int] = set()  # Counted only as far as it decides the size of the sample.
        self._candidates: dict[int, tuple[str, str]] = {}
        self._negated_hashes: list[int] = []  # A heap whose top is the candidate to drop next.
        self._held_sources: set[str] | None = None

    def offer(self, source: str, target: str) -> None:
        """Consider one pair. Of several with the same source, the first stands for all."""
        self._held_sources = None
        key = (self._salt + comparable(source)).encode("utf-8", "surrogatepass")
        rank = int.from_bytes(blake2b(key, digest_size=8).digest())
        if len(self._distinct) < MAX_PAIRS * ONE_IN:
            self._distinct.add(rank)
        if rank in self._candidates:
            return
        if len(self._candidates) < MAX_PAIRS:
            heapq.heappush(self._negated_hashes, -rank)
        elif rank < -self._negated_hashes[0]:
            del self._candidates[-heapq.heapreplace(self._negated_hashes, -rank)]
        else:
            return
        self._candidates[rank] = (source, target)

    def pairs(self) -> list[tuple[str, str]]:
        """Return a pair for 5% of the distinct sources: at most 1,000, and at least 1 of two or more."""
        distinct = len(self._distinct)
        size = max(1, distinct // ONE_IN) if distinct > 1 else 0
        return [self._candidates[rank] for rank in sorted(self._candidates)[:size]]

    def contains(self, source: str) -> bool:
        """Tell whether training must leave out a row with this source."""
        if self._held_sources is None:
            self._held_sources = {comparable(held) for held, _ in self.pairs()}
        return comparable(source) in self._held_sources
