"""A translation and its status, and how longer text goes through a model that takes one sentence."""

import heapq
import itertools
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

from keras_transformer.text.sentences import join_sentences, split_sentences

DEFAULT_BEAM = 4
# Artefacts refuse more bytes than this for each token of `max_length` before they tokenise, to bound their work.
BYTES_PER_TOKEN = 32


class Status(IntEnum):
    """What became of a text. After TOO_LONG and INVALID the translation is empty."""

    OK = 0
    TOO_LONG = 1
    INVALID = 2
    REACHED_LIMIT = 3

    @property
    def refused(self) -> bool:
        return self in (Status.TOO_LONG, Status.INVALID)

    def explain(self, max_length: int) -> str:
        return {
            Status.OK: "translated",
            Status.TOO_LONG: f"not translated: a sentence is longer than the model's {max_length} tokens. Split it",
            Status.INVALID: "not translated: it is not valid UTF-8. Convert it, or name its encoding",
            Status.REACHED_LIMIT: "the translation reached the length limit and may be incomplete",
        }[self]


class Translation(NamedTuple):
    """`score` is the natural-log probability, end token included, divided by the length penalty."""

    text: str
    score: float
    status: Status


def search_by_sentence(
    texts: Sequence[str], search: Callable[[list[bytes]], list[list[Translation]]]
) -> list[list[Translation]]:
    """Split each text into sentences, `search` each distinct one (as UTF-8), and join the n-best lists."""
    # Lone surrogates stand for bytes that could not be read. They stay invalid, for `search` to refuse.
    split = [[part.encode("utf-8", "surrogatepass") for part in split_sentences(text)] for text in texts]
    distinct = list(dict.fromkeys(itertools.chain.from_iterable(split)))
    found = dict(zip(distinct, search(distinct) if distinct else [], strict=True))
    return [_join([found[sentence] for sentence in sentences]) for sentences in split]


def _join(sentences: list[list[Translation]]) -> list[Translation]:
    """Return the best ways to pick one translation a sentence, scored by the sum."""
    if len(sentences) == 1:
        return sentences[0]
    for best, *_ in sentences:
        if best.status.refused:
            return [best]
    count = max(map(len, sentences), default=1)
    choices: list[tuple[float, tuple[Translation, ...]]] = [(0.0, ())]
    for options in sentences:
        longer = ((score + option.score, (*parts, option)) for score, parts in choices for option in options)
        choices = heapq.nlargest(count, longer, key=lambda choice: choice[0])
    return [
        Translation(join_sentences([p.text for p in parts]), score, max((p.status for p in parts), default=Status.OK))
        for score, parts in choices
    ]
