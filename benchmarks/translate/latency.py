"""One sentence at a time on one thread. The engines take turns, so that both meet the same disturbances."""

from typing import NamedTuple

import numpy as np

from benchmarks.translate.models import Exports
from benchmarks.translate.tables import search_name, share_equal
from benchmarks.translate.worker import Worker

HEADER = (
    *("model", "sentences", "search", "precision", "speed ratio", "median ms", "95th percentile ms"),
    *("sentences/s", "load ms", "peak MB", "private MB", "file MB", "same output"),
)
_TURNS = 40
# Loading ends with the translation of this, since LiteRT does much of its loading at the first call.
_WARM_UP = "a"


class Latency(NamedTuple):
    ratio: float
    row: list[str]
    translations: tuple[list[str], list[str]]
    seconds: float
    """Ours, for all sentences."""


def compare_latency(exports: Exports, corpus: str, sentences: list[str], precision: str, beam: int) -> Latency:
    turn = -(-len(sentences) // _TURNS)
    with (
        Worker(exports.ours(precision, beam), _WARM_UP) as ours,
        Worker(exports.peer(precision, beam), _WARM_UP) as peer,
    ):
        for start in range(0, len(sentences), turn):
            for worker in (ours, peer):
                worker.run([[sentence] for sentence in sentences[start : start + turn]])

    ratio, both = sum(peer.seconds) / sum(ours.seconds), (ours, peer)
    figures = [
        [f"{1e3 * np.median(worker.seconds):.1f}" for worker in both],
        [f"{1e3 * np.percentile(worker.seconds, 95):.1f}" for worker in both],
        [f"{len(sentences) / sum(worker.seconds):.3g}" for worker in both],
        [f"{1e3 * worker.load_seconds:.0f}" for worker in both],
        [f"{worker.peak_bytes / 1e6:.0f}" for worker in both],
        [f"{worker.private_bytes / 1e6:.0f}" for worker in both],
        [f"{size / 1e6:.1f}" for size in exports.sizes(precision, beam)],
    ]
    row = [exports.name, f"{len(sentences)} {corpus}", search_name(beam), precision, f"{ratio:.2f}"]
    row += [*map(" / ".join, figures), share_equal(ours.translations, peer.translations)]
    return Latency(ratio, row, (ours.translations, peer.translations), sum(ours.seconds))
