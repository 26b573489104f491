"""How longer text goes through a model that takes one sentence."""

import heapq
import itertools
import secrets
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, TypeVar

from keras_transformer.decoding.options import SearchOptions
from keras_transformer.runtime.results import Scored, Status, Translation
from keras_transformer.text.sentences import join_sentences
from keras_transformer.text.target_languages import NO_CHOICE, TargetLanguages

Question = TypeVar("Question", bound=Hashable)
Answer = TypeVar("Answer")


class Request(NamedTuple):
    """One sentence to translate, and how its translation starts, as UTF-8. `seed` is for sampling."""

    sentence: bytes
    prefix: bytes = b""
    seed: tuple[int, ...] = ()


Search = Callable[[list[Request]], list[list[Translation]]]


def search_by_sentence(
    texts: Sequence[str], languages: TargetLanguages, split: bool, search: Search, prefixes: Sequence[str]
) -> list[list[Translation]]:
    """Split each text into sentences, `search` each distinct one, and join the n-best lists."""
    starts = zip(texts, prefixes, strict=True)
    requests = [_requests(languages.sentences(text, split), prefix) for text, prefix in starts]
    return [_join(found) for found in _ask_once(requests, search)]


def sample_by_sentence(
    texts: Sequence[str],
    languages: TargetLanguages,
    split: bool,
    search: Search,
    prefixes: Sequence[str],
    count: int,
    options: SearchOptions,
) -> list[list[Translation]]:
    """Draw `count` translations of each text, and list them best first. `search` draws one for each request."""
    requests = []
    for index, (text, prefix) in enumerate(zip(texts, prefixes, strict=True)):
        seed, sentences = (
            options.after(index).seed,
            list(enumerate(_requests(languages.sentences(text, split), prefix))),
        )
        seed = secrets.randbits(64) if seed is None else seed
        requests += [[one._replace(seed=(sample, at, seed)) for at, one in sentences] for sample in range(count)]
    drawn = [_join(found)[0] for found in _ask_once(requests, search)]
    groups = (drawn[start : start + count] for start in range(0, len(drawn), count))
    return [sorted(group, key=lambda translation: -translation.score) for group in groups]


def score_by_sentence(
    pairs: Sequence[Sequence[str]],
    languages: TargetLanguages,
    split: bool,
    score: Callable[[list[tuple[bytes, bytes]]], list[Scored]],
) -> list[Scored]:
    """Score each pair as a search would: sentence by sentence if both sides have equally many, and else as one."""
    by_sentence = []
    for source, target in pairs:
        sources, targets = languages.sentences(source, split), NO_CHOICE.sentences(target, split)
        if len(sources) != len(targets):
            sources, targets = [languages.tagged(source)], [target]
        by_sentence.append(list(zip(map(_utf8, sources), map(_utf8, targets), strict=True)))
    return [_total(parts) for parts in _ask_once(by_sentence, score)]


def _total(parts: list[Scored]) -> Scored:
    """Add the sentences' scores up, or average them by token if they are scores by token."""
    if refused := [part for part in parts if part.status.refused]:
        return refused[0]
    if tokens := sum(part.tokens for part in parts):
        return Scored(sum(part.score * part.tokens for part in parts) / tokens, Status.OK, tokens)
    return Scored(sum((part.score for part in parts), 0.0), Status.OK)


def _requests(sentences: list[str], prefix: str) -> list[Request]:
    return [Request(_utf8(sentence), b"" if number else _utf8(prefix)) for number, sentence in enumerate(sentences)]


def _utf8(text: str) -> bytes:
    """Lone surrogates stand for bytes that could not be read. They stay invalid, for the model to refuse."""
    return text.encode("utf-8", "surrogatepass")


def _ask_once(groups: list[list[Question]], ask: Callable[[list[Question]], list[Answer]]) -> list[list[Answer]]:
    distinct = list(dict.fromkeys(itertools.chain.from_iterable(groups)))
    answers = dict(zip(distinct, ask(distinct) if distinct else [], strict=True))
    return [[answers[question] for question in group] for group in groups]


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
