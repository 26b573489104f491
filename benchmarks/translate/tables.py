"""Markdown tables."""

from collections.abc import Iterable, Sequence

from keras_transformer.training.metrics import score_translations


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def search_name(beam: int) -> str:
    return "greedy" if beam == 1 else f"beam {beam}"


def bleu_of_both(translations: Iterable[Sequence[str]], references: Sequence[str]) -> str:
    return " / ".join(f"{score_translations(each, references).bleu:.2f}" for each in translations)


def share_equal(ours: Sequence[str], theirs: Sequence[str]) -> str:
    return f"{sum(a == b for a, b in zip(ours, theirs, strict=True)) / len(ours):.1%}"
