"""Markdown tables."""

from collections.abc import Iterable, Sequence


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def search_name(beam: int) -> str:
    return "greedy" if beam == 1 else f"beam {beam}"


def share_equal(ours: Sequence[str], theirs: Sequence[str]) -> str:
    return f"{sum(a == b for a, b in zip(ours, theirs, strict=True)) / len(ours):.1%}"
