"""Teach a model to copy: in a share of each batch's pairs, words that translate each other become markers or numbers.

Few corpora have enough placeholders, tags or long numbers for a model to learn that they are to be copied.
"""

import random
from collections.abc import Iterator
from typing import NamedTuple, TypeVar

import numpy as np
import regex

from keras_transformer.text.stage.markers import MOST_MARKERS, TAG_MARKERS, WORD_MARKERS
from keras_transformer.training.encoded import EncodedPairs
from keras_transformer.training.lexicon import learn_lexicon
from keras_transformer.training.marking import is_in_word, join_with_markers

Ids = list[int]
Choice = TypeVar("Choice")

# Not a part of 3,000 or 7:30, and not 1, which would leave a noun in the singular.
_NUMBER = regex.compile(r"(?<![0-9][.,:]?)(?!1(?![0-9]))[0-9]+(?![.,:]?[0-9])")
# Numbers in Chinese or Japanese numerals, other than 1. The lexicon tells what they are in the other language.
_NUMERAL = regex.compile(r"[一二两兩三四五六七八九十百千万萬]{2,}|[二两兩三四五六七八九十]")
_WORD = regex.compile(r"\p{Lu}\p{Ll}+")
_MOST_DIGITS = 8
# What a pair teaches, and how many of its words change, each with its weight.
_LESSONS = {"numbers": 4, "words": 4, "tags": 2}
_COUNTS = {1: 6, 2: 3, 3: 1}
# Only a quantity teaches that a noun follows a number or a `%d`: a model that sees them mostly in place of nouns drops
# that noun. So pairs with a quantity make up half of the share, as long as some of them stay as they are.
_QUANTITY_LESSONS = {"numbers": 3, "words": 1}
_MOST_QUANTITY_RATE, _SURVEYED_PAIRS = 0.8, 2000


class _Link(NamedTuple):
    """Where a word lies in the source, and its translation in the target."""

    source: range
    target: range


class CopyTraining:
    def __init__(self, pairs: EncodedPairs, share: float, max_length: int) -> None:
        self._tokenizers, self._max_length = pairs.tokenizers, max_length
        self._lexicon = learn_lexicon(pairs)
        self._rarity = {piece: rank for rank, piece in enumerate(self._lexicon)}
        self._numerals = [words for words in self._lexicon.values() if any(map(_NUMERAL.fullmatch, words))]
        frequency = self._frequency_of_quantities(pairs)
        changed = min(share / 2, _MOST_QUANTITY_RATE * frequency)
        self._quantity_rate = changed / frequency if frequency else 0.0
        self._word_rate = (share - changed) / (1 - changed)

    def __call__(self, sources: list[Ids], targets: list[Ids], seed: int) -> tuple[list[Ids], list[Ids]]:
        """Return a batch with some of its pairs changed. The same seed gives the same result."""
        draw = random.Random(seed)
        pairs = [self._changed(source, target, draw) for source, target in zip(sources, targets, strict=True)]
        return [source for source, _ in pairs], [target for _, target in pairs]

    def _changed(self, source_ids: Ids, target_ids: Ids, draw: random.Random) -> tuple[Ids, Ids]:
        takes_quantity, takes_word = draw.random() < self._quantity_rate, draw.random() < self._word_rate
        if not takes_quantity and not takes_word:
            return source_ids, target_ids
        source_tokenizer, target_tokenizer = self._tokenizers
        prompt = source_tokenizer.prompt_table.leading(source_ids)
        source, target = source_tokenizer.decode(source_ids[len(prompt) :]), target_tokenizer.decode(target_ids)
        # The text behind an unknown id is lost, and a pair with markers of its own has its lesson.
        has_unknown = source_tokenizer.unknown_id in source_ids or target_tokenizer.unknown_id in target_ids
        if has_unknown or WORD_MARKERS[0] in source or TAG_MARKERS[0] in source:
            return source_ids, target_ids
        links = _apart(self._quantities(source, target), max(_COUNTS)) if takes_quantity else []
        lessons = _QUANTITY_LESSONS
        if takes_word and not links:
            links, lessons = _apart(self._words(source, target, source_ids, draw), _weighted(_COUNTS, draw)), _LESSONS
        if not links:
            return source_ids, target_ids

        frames = _frames(_weighted(lessons, draw), len(links), draw)
        source = _framed(source, [link.source for link in links], frames)
        target = _framed(target, [link.target for link in links], frames)
        changed = [*prompt, *source_tokenizer.segment(source)], target_tokenizer.segment(target)
        return changed if max(map(len, changed)) <= self._max_length else (source_ids, target_ids)

    def _frequency_of_quantities(self, pairs: EncodedPairs) -> float:
        sample = np.random.default_rng(0).choice(len(pairs), _SURVEYED_PAIRS)
        sides = []
        for side, tokenizer in enumerate(self._tokenizers):
            ids, lengths = pairs.take(sample, side)
            sides.append([tokenizer.decode(row.tolist()) for row in np.split(ids, np.cumsum(lengths)[:-1])])
        return sum(any(self._quantities(*pair)) for pair in zip(*sides, strict=True)) / _SURVEYED_PAIRS

    def _quantities(self, source: str, target: str) -> Iterator[_Link]:
        numerals = {*_NUMERAL.findall(source), *_NUMERAL.findall(target)}
        translated = [words for words in self._numerals if not numerals.isdisjoint(words)]
        return _links([*((digits, digits) for digits in _NUMBER.findall(source)), *translated], source, target)

    def _words(self, source: str, target: str, source_ids: Ids, draw: random.Random) -> Iterator[_Link]:
        """Yield names first, then rare words before common ones, as spans mostly stand for nouns."""
        known = sorted(self._lexicon.keys() & source_ids, key=lambda piece: self._rarity[piece] * draw.uniform(0.5, 1))
        names = [(word, word) for word in _WORD.findall(source)]
        return _links([*names, *map(self._lexicon.__getitem__, known)], source, target)


def _links(translations: list[tuple[str, str]], source: str, target: str) -> Iterator[_Link]:
    for source_word, target_word in translations:
        if (here := _only_place(source_word, source)) and (there := _only_place(target_word, target)):
            yield _Link(here, there)


def _only_place(word: str, text: str) -> range | None:
    """Return where a word lies, if it is there just once and is no part of a longer word."""
    if text.count(word) != 1:
        return None
    before, _, after = text.partition(word)
    if (is_in_word(before[-1:]) and is_in_word(word[0])) or (is_in_word(word[-1]) and is_in_word(after[:1])):
        return None
    return range(len(before), len(before) + len(word))


def _apart(links: Iterator[_Link], count: int) -> list[_Link]:
    """Return the first `count` links that do not overlap, in the order of the source."""
    chosen: list[_Link] = []
    for link in links:
        if not any(set(mine) & set(theirs) for other in chosen for mine, theirs in zip(link, other, strict=True)):
            chosen.append(link)
        if len(chosen) == count:
            break
    return sorted(chosen, key=lambda link: link.source.start)


def _frames(lesson: str, count: int, draw: random.Random) -> list[tuple[str, ...]]:
    """Return for each word the one text that replaces it, or the two that enclose it."""
    if lesson == "numbers":
        digits = [draw.randint(1, _MOST_DIGITS) for _ in range(count)]
        return [(str(draw.randrange(max(2, 10 ** (size - 1)), 10**size)),) for size in digits]
    # A sentence's markers count from 1. A later start teaches those that only a sentence with many spans has.
    first = draw.randrange(MOST_MARKERS - 2 * count + 1) if draw.random() < 0.2 else 0
    if lesson == "words":
        return [(marker,) for marker in WORD_MARKERS[first : first + count]]
    return [tuple(TAG_MARKERS[start : start + 2]) for start in range(first, first + 2 * count, 2)]


def _framed(text: str, places: list[range], frames: list[tuple[str, ...]]) -> str:
    parts, done = [], 0
    for place, frame in sorted(zip(places, frames, strict=True), key=lambda pair: pair[0].start):
        parts += [(text[done : place.start], False), (frame[0], True)]
        if len(frame) == 2:
            parts += [(text[place.start : place.stop], False), (frame[1], True)]
        done = place.stop
    return join_with_markers([*parts, (text[done:], False)])


def _weighted(weights: dict[Choice, int], draw: random.Random) -> Choice:
    return draw.choices(list(weights), list(weights.values()))[0]
