"""Run sentences of like length together, and put the results back in the sentences' order."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Work = Callable[[list[Item]], Sequence[Result]]


def map_batches(
    work: Work[Item, Result],
    items: Sequence[Item],
    lengths: Sequence[int],
    batch_size: Callable[[int], int],
    *,
    equal_lengths: bool = False,
    run: Callable[[Work[Item, Result], list[list[Item]]], Iterable[Sequence[Result]]] = map,
) -> list[Result]:
    """Return the result for each item, where `work` gives those of a batch.

    Args:
        batch_size: from the length of a batch's longest item to the most items that the batch may have.
        equal_lengths: put only items of equal length together, for a model that cannot pad.
        run: applies `work` to the batches, like `map`. The longest come first, which keeps several threads busy.
    """
    order = sorted(range(len(items)), key=lambda index: -lengths[index])
    groups = [list(group) for _, group in itertools.groupby(order, lengths.__getitem__)] if equal_lengths else [order]
    batches = [batch for group in groups for batch in _split(group, lengths, batch_size)]
    found = itertools.chain.from_iterable(run(work, [[items[index] for index in batch] for batch in batches]))
    results = dict(zip(order, found, strict=True))
    return [results[index] for index in range(len(items))]


def _split(order: list[int], lengths: Sequence[int], batch_size: Callable[[int], int]) -> Iterator[list[int]]:
    """Cut indices, longest first, into batches. What remains is shared out evenly, so that none is nearly empty."""
    start = 0
    while remaining := len(order) - start:
        batches = -(-remaining // max(1, batch_size(lengths[order[start]])))
        end = start + -(-remaining // batches)
        yield order[start:end]
        start = end
