"""Run the text stage in Python, around a backend that searches single sentences."""

import dataclasses
import heapq
import itertools
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from keras_transformer.runtime.results import Status, Translation
from keras_transformer.text.stage.arrays import NumpyArrays
from keras_transformer.text.stage.dictionary import as_rows, as_texts
from keras_transformer.text.stage.program import Sentences, TextStage, Translations

REFUSED = Translation("", 0.0, Status.INVALID)

_XP = NumpyArrays()
_CHARACTERS_AT_ONCE = 250_000  # It bounds the memory that the stage takes.
_SURROGATE = re.compile("[\ud800-\udfff]")  # It stands for a byte that could not be read.


class Request(NamedTuple):
    """One sentence to translate, and how its translation starts. `seed` is for sampling."""

    sentence: str
    prefix: str = ""
    seed: tuple[int, ...] = ()


class Job(NamedTuple):
    """A whole text. Its first sentence gets the prefix. For sampling, `seed` is the sample's number and the seed."""

    text: str
    prefix: str = ""
    seed: tuple[int, ...] = ()

    def request(self, sentence: str, number: int = 0) -> Request:
        return Request(sentence, "" if number else self.prefix, self.seed and (self.seed[0], number, self.seed[1]))


Search = Callable[[list[Request]], list[list[Translation]]]


def asking_once(search: Search) -> Search:
    """Return a search that remembers its answers."""
    answers: dict[Request, list[Translation]] = {}

    def remembering(requests: list[Request]) -> list[list[Translation]]:
        if new := [request for request in dict.fromkeys(requests) if request not in answers]:
            answers.update(zip(new, search(new), strict=True))
        return [answers[request] for request in requests]

    return remembering


def search_whole(jobs: Sequence[Job], search: Search) -> list[list[Translation]]:
    """Return each text's n-best list, with no stage."""
    found = iter(search([job.request(job.text) for job in jobs if job.text.strip()]))
    return [next(found) if job.text.strip() else [Translation("", 0.0, Status.OK)] for job in jobs]


def search_with_stage(jobs: Sequence[Job], stage: TextStage, search: Search) -> list[list[Translation]]:
    """Return each text's n-best list. `search` is asked for some sentences again, so it should remember them."""
    valid = [job for job in jobs if not _SURROGATE.search(job.text)]
    # A prefix is text for the model. If it has a span, or lacks the text's layout, the model gets those too.
    results = _search_all([job for job in valid if not stage.has_spans(job.prefix)], stage, search)
    rest = [job for job in valid if job not in results or not _starts_with(results[job][0], job.prefix)]
    results |= _search_all(rest, dataclasses.replace(stage, protect=()), search)
    return [results.get(job, [REFUSED]) for job in jobs]


def _starts_with(translation: Translation, prefix: str) -> bool:
    return translation.status.refused or "".join(translation.text.split()).startswith("".join(prefix.split()))


def _search_all(jobs: Sequence[Job], stage: TextStage, search: Search) -> dict[Job, list[Translation]]:
    return {job: found for group in _groups(jobs) for job, found in _search_group(group, stage, search).items()}


def _groups(jobs: Sequence[Job]) -> Iterator[list[Job]]:
    totals = itertools.accumulate(len(job.text) + 1 for job in jobs)
    for _, group in itertools.groupby(zip(totals, jobs, strict=True), lambda pair: pair[0] // _CHARACTERS_AT_ONCE):
        yield [job for _, job in group]


def _search_group(jobs: list[Job], stage: TextStage, search: Search) -> dict[Job, list[Translation]]:
    texts = as_rows(job.text for job in jobs)
    unusual = _XP.sum_by(_XP.rows(texts)[1:], stage.unusual(_XP, texts), len(jobs) + 1)[1:]
    plain = list(itertools.compress(jobs, unusual == 0))
    answers = zip(plain, search([job.request(job.text) for job in plain]), strict=True)
    results = {job: found for job, found in answers if found[0].status != Status.TOO_LONG}

    best = [_Best(job) for job in dict.fromkeys(jobs) if job not in results]
    results |= {way.job: [found] for way, found in zip(best, _run(stage, best, search), strict=True)}
    others = [other for way in best if not results[way.job][0].status.refused for other in way.next_best(search)]
    for other, found in zip(others, _run(stage, others, search), strict=True):
        if not found.status.refused:
            results[other.job].append(found)
    return results


class _Best:
    """Translates a text with each sentence's best hypothesis. Sentences are known by their `Sentences.places`."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.requests: dict[int, Request] = {}
        """The latest for each sentence."""
        self._numbers: dict[int, int] = {}

    def request(self, place: int, sentence: str) -> Request:
        self.requests[place] = self.job.request(sentence, self._numbers.setdefault(place, len(self._numbers)))
        return self.requests[place]

    def pick(self, place: int, hypotheses: list[Translation]) -> Translation:
        return hypotheses[0]

    def next_best(self, search: Search) -> Iterator["_Lower"]:
        """Yield the next best ways to pick one hypothesis for each sentence, scored by the sum."""
        lists = search(list(self.requests.values()))
        count = max(map(len, lists), default=1)
        choices: list[tuple[float, dict[int, int]]] = [(0.0, {})]
        for place, hypotheses in zip(self.requests, lists, strict=True):
            longer = (
                (score + hypothesis.score, ranks | {place: rank} if rank else ranks)
                for score, ranks in choices
                for rank, hypothesis in enumerate(hypotheses)
            )
            choices = heapq.nlargest(count, longer, key=operator.itemgetter(0))
        return (_Lower(self, ranks) for _, ranks in choices[1:])


class _Lower(_Best):
    """Repeats the best translation's requests, and picks hypotheses of other ranks for some sentences.

    If the stage asks again after that, the hypothesis has failed its checks, and the whole text is refused.
    """

    def __init__(self, best: _Best, ranks: dict[int, int]) -> None:
        super().__init__(best.job)
        self._settled, self._ranks, self._picked = best.requests, ranks, set[int]()

    def pick(self, place: int, hypotheses: list[Translation]) -> Translation:
        if place in self._picked:
            return REFUSED
        if self.requests[place] != self._settled.get(place):
            return hypotheses[0]
        if place in self._ranks:
            self._picked.add(place)
        return hypotheses[self._ranks.get(place, 0)]


def _run(stage: TextStage, ways: Sequence[_Best], search: Search) -> list[Translation]:
    def model(rows: Sentences) -> Translations:
        owners, places = [ways[row - 1] for row in rows.owners[1:]], rows.places[1:].tolist()
        requests = list(map(_Best.request, owners, places, as_texts(rows.text)))
        answers = zip(owners, places, search(requests), strict=True)
        texts, scores, statuses = zip(*(owner.pick(place, found) for owner, place, found in answers), strict=True)
        return Translations(as_rows(texts), np.array([0.0, *scores]), np.array([0, *statuses]))

    if not ways:
        return []
    done = stage.translate(_XP, as_rows(way.job.text for way in ways), model)
    return list(map(Translation, as_texts(done.text), done.scores[1:].tolist(), map(Status, done.statuses[1:])))
