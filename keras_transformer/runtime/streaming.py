"""Translate a stream of lines: in large batches from a file, and at once when someone waits for the answer."""

import queue
import threading
from collections.abc import Iterable, Iterator

from keras_transformer.base.terminal import say
from keras_transformer.decoding.options import NO_OPTIONS, SearchOptions
from keras_transformer.errors import DataError
from keras_transformer.runtime.results import Status, Translation
from keras_transformer.runtime.text_translator import Prefix, TextTranslator

_LINES = 2000


class LineTranslator:
    """Names each line whose status is not OK on standard error, and counts those that were refused."""

    def __init__(
        self,
        translator: TextTranslator,
        beam: int | None,
        n_best: int = 1,
        options: SearchOptions = NO_OPTIONS,
        prefix: Prefix = None,
    ) -> None:
        self._translator, self._beam, self._n_best = translator, translator.check_search(beam, n_best, options), n_best
        self._options, self._prefix = options, prefix
        self.refused = 0

    def translate(self, lines: Iterable[str], name: str) -> Iterator[list[list[Translation]]]:
        """Yield, for each group of lines that has arrived, the n-best list of each line."""
        done, languages, asked = 0, self._translator.target_languages, False
        each = None if self._prefix is None or isinstance(self._prefix, str) else self._prefix
        for group in _as_they_arrive(lines if each is None else _exactly(len(each), lines, name)):
            if not asked and (first := next(filter(str.strip, group), None)):
                languages.ask(first)
                asked = True
            prefix = self._prefix if each is None else each[done : done + len(group)]
            options = self._options.after(done)
            results = self._translator.search(group, self._beam, self._n_best, options=options, prefix=prefix)
            for number, (best, *_) in enumerate(results, done + 1):
                if best.status != Status.OK:
                    start = prefix if prefix is None or isinstance(prefix, str) else prefix[number - done - 1]
                    cause = self._translator.explain_search(group[number - done - 1], start, best.status)
                    say(f"{name}, line {number}: {cause}.")
                    self.refused += best.status.refused
            done += len(group)
            yield results


def _exactly(count: int, lines: Iterable[str], name: str) -> list[str]:
    """Read to the end first: with a line too many or too few, every prefix after it would be the wrong one."""
    lines = list(lines)
    if len(lines) != count:
        raise DataError(f"{name} has {len(lines):,} lines, and there are {count:,} prefixes. Give one for each line.")
    return lines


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
