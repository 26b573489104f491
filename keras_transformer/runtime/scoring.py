"""How a longer pair of texts is scored by a model that takes one sentence."""

import itertools
from collections.abc import Callable, Sequence

from keras_transformer.runtime.results import Scored, Status
from keras_transformer.text.target_languages import NO_CHOICE, TargetLanguages

Pair = tuple[str, str]


def score_by_sentence(
    pairs: Sequence[Sequence[str]], languages: TargetLanguages, split: bool, score: Callable[[list[Pair]], list[Scored]]
) -> list[Scored]:
    """Score each pair by its `sentence_pairs`."""
    by_sentence = [sentence_pairs(source, target, languages, split) for source, target in pairs]
    distinct = list(dict.fromkeys(itertools.chain.from_iterable(by_sentence)))
    scores = dict(zip(distinct, score(distinct) if distinct else [], strict=True))
    return [_total([scores[pair] for pair in sentences]) for sentences in by_sentence]


def sentence_pairs(source: str, target: str, languages: TargetLanguages, split: bool) -> list[Pair]:
    """Pair the sentences if both sides have equally many, and else take each side as one."""
    sources, targets = languages.sentences(source, split), NO_CHOICE.sentences(target, split)
    if len(sources) != len(targets):
        sources, targets = [languages.tagged(source)], [target]
    return list(zip(sources, targets, strict=True))


def _total(parts: list[Scored]) -> Scored:
    """Add the sentences' scores up, or average them by token if they are scores by token."""
    if refused := [part for part in parts if part.status.refused]:
        return refused[0]
    if tokens := sum(part.tokens for part in parts):
        return Scored(sum(part.score * part.tokens for part in parts) / tokens, Status.OK, tokens)
    return Scored(sum((part.score for part in parts), 0.0), Status.OK)
