"""Translate a stream of lines: in large batches from a file, and at once when someone waits for the answer."""

import queue
import threading
from collections.abc import Iterable, Iterator

from keras_transformer.export.artefacts import Artefact
from keras_transformer.terminal import say
from keras_transformer.translation import Status, Translation

_LINES = 2000


class LineTranslator:
    """Names each line whose status is not OK on standard error, and counts those that were refused."""

    def __init__(self, artefact: Artefact, beam: int, n_best: int = 1) -> None:
        self._artefact, self._beam, self._n_best = artefact, beam, n_best
        self.refused = 0

    def translate(self, lines: Iterable[str], name: str) -> Iterator[list[list[Translation]]]:
        """Yield, for each group of lines that has arrived, the n-best list of each line."""
        done = 0
        for group in _as_they_arrive(lines):
            results = self._artefact.search(group, self._beam, self._n_best)
            for number, (best, *_) in enumerate(results, done + 1):
                if best.status != Status.OK:
                    say(f"{name}, line {number}: {best.status.explain(self._artefact.max_length)}.")
                    self.refused += best.status.refused
            done += len(group)
            yield results


def _as_they_arrive(lines: Iterable[str]) -> Iterator[list[str]]:
    arrived: queue.Queue[str | Exception | None] = queue.Queue(_LINES)

    def read() -> None:
        try:
            for line in lines:
                arrived.put(line)
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    group: list[str] = []
    while True:
        try:
            item = arrived.get(timeout=0.02 if group else None)
        except queue.Empty:
            yield group
            group = []
            continue
        if isinstance(item, str):
            group.append(item)
        if group and (len(group) == _LINES or not isinstance(item, str)):
            yield group
            group = []
        if isinstance(item, Exception):
            raise item
        if item is None:
            return
