"""Text in, text out, over any backend that searches and scores single sentences."""

import functools
import math
import warnings
from collections.abc import Iterable, Sequence
from typing import Self, overload

from keras_transformer.decoding.options import NO_OPTIONS, SearchOptions, choose_beam
from keras_transformer.errors import DataError, SettingsError
from keras_transformer.runtime.by_sentence import Request, sample_by_sentence, score_by_sentence, search_by_sentence
from keras_transformer.runtime.results import Scored, Status, Translation
from keras_transformer.text.target_languages import TargetLanguages

# How all translations start, or how each one does.
Prefix = str | Sequence[str | None] | None


class TextTranslator:
    """What a Keras model, a SavedModel and a `.tflite` file have in common. Each gives the methods at the end."""

    max_length: int
    languages: tuple[str, ...] | None
    split: bool

    @overload
    def translate(
        self, text: str, beam: int | None = ..., *, options: SearchOptions = ..., prefix: Prefix = ...
    ) -> str: ...
    @overload
    def translate(
        self,
        text: list[str] | tuple[str, ...],
        beam: int | None = ...,
        *,
        options: SearchOptions = ...,
        prefix: Prefix = ...,
    ) -> list[str]: ...
    def translate(
        self,
        text: str | Sequence[str],
        beam: int | None = None,
        *,
        options: SearchOptions = NO_OPTIONS,
        prefix: Prefix = None,
    ) -> str | list[str]:
        """Translate a text or a list of texts. One that is refused raises DataError; `search` reports it instead."""
        texts = [text] if isinstance(text, str) else list(text)
        best = [found[0] for found in self.search(texts, beam, options=options, prefix=prefix)]
        for number, (source, translation) in enumerate(zip(texts, best, strict=True), 1):
            if translation.status != Status.OK:
                message = f"Text {number}: {self.explain(source, translation.status)}."
                if translation.status.refused:
                    raise DataError(message)
                warnings.warn(message, stacklevel=2)
        return best[0].text if isinstance(text, str) else [translation.text for translation in best]

    def search(
        self,
        texts: Sequence[str],
        beam: int | None = None,
        n_best: int = 1,
        *,
        options: SearchOptions = NO_OPTIONS,
        prefix: Prefix = None,
    ) -> list[list[Translation]]:
        """Return up to `n_best` translations of each text, best first, with scores and status.

        Args:
            texts: each is split into sentences, unless the model has `split=False`.
            beam: 1 is greedy search. The default is 4, or `n_best` if that is more.
            n_best: with sampling, the number of samples.
            options: sampling, and constraints on the translation's length and repeats.
            prefix: how every translation starts, or a list with the start of each.
        """
        if not isinstance(options, SearchOptions):
            raise SettingsError(f"options must be a SearchOptions, not a {type(options).__name__}.")
        beam = self.check_search(beam, n_best, options, prefix)
        if isinstance(texts, str):
            raise DataError("search takes a list of texts. Put the one text in a list.")
        texts = list(texts)
        if not all(isinstance(text, str) for text in texts):
            raise DataError("Each text must be a str.")
        prefixes = _one_for_each(prefix, len(texts))

        def search(requests: list[Request]) -> list[list[Translation]]:
            found = self._search_sentences(requests, beam, 1 if options.samples else n_best, options)
            refused = [Translation("", 0.0, Status.INVALID)]
            return [
                refused if self._lacks_language(request.sentence, best[0].status) else best
                for request, best in zip(requests, found, strict=True)
            ]

        if options.samples:
            return sample_by_sentence(texts, self.target_languages, self.split, search, prefixes, n_best, options)
        return search_by_sentence(texts, self.target_languages, self.split, search, prefixes)

    def score(self, pairs: Iterable[Sequence[str]], *, per_token: bool = False) -> list[float]:
        """Return the score that a search would give each (text, translation). A refused pair warns and gets -inf.

        `per_token` gives the mean log-probability of the translation's tokens instead, which suits a filter.
        """
        results = self.score_pairs(pairs := list(pairs), per_token)
        for number, (pair, scored) in enumerate(zip(pairs, results, strict=True), 1):
            if scored.status.refused:
                warnings.warn(f"Pair {number}: {self.explain(pair[0], scored.status, 'scored')}.", stacklevel=2)
        return [-math.inf if status.refused else score for score, status, _ in results]

    def score_pairs(self, pairs: Sequence[Sequence[str]], per_token: bool = False) -> list[Scored]:
        if any(isinstance(pair, str) or [isinstance(side, str) for side in pair] != [True, True] for pair in pairs):
            raise DataError('score takes a list of pairs of str, such as [("你好。", "Hello.")].')
        return score_by_sentence(
            pairs, self.target_languages, self.split, functools.partial(self._score, per_token=per_token)
        )

    def explain(self, text: str, status: Status, done: str = "translated") -> str:
        """Say why a text has this status, and what to do."""
        return status.explain(self.max_length, done, self.target_languages.fault(text, self.split), self.split)

    def _score(self, pairs: list[tuple[bytes, bytes]], per_token: bool) -> list[Scored]:
        return [
            Scored(0.0, Status.INVALID) if self._lacks_language(source, scored.status) else scored
            for (source, _), scored in zip(pairs, self._score_sentences(pairs, per_token), strict=True)
        ]

    def _lacks_language(self, sentence: bytes, status: Status) -> bool:
        """Tell whether a sentence that the backend took is refused all the same, for a missing or unknown tag."""
        return (
            not status.refused
            and self.target_languages.fault(sentence.decode(errors="replace"), split=False) is not None
        )

    def check_search(
        self, beam: int | None, n_best: int = 1, options: SearchOptions = NO_OPTIONS, prefix: Prefix = None
    ) -> int:
        """Return the beam to search with, and refuse a search that this backend cannot do."""
        return choose_beam(beam, n_best, options)

    @property
    def target_languages(self) -> TargetLanguages:
        """A multilingual model's `choices`, and its `default`."""
        raise NotImplementedError

    def into(self, target_language: str | None) -> Self:
        """Return a multilingual model, with the same weights, that turns untagged text into this language."""
        raise NotImplementedError

    def with_prompt(self, prompt: str | None) -> Self:
        """Return a translator with the same weights and this prompt, or with None this one."""
        raise NotImplementedError

    def _search_sentences(
        self, requests: list[Request], beam: int, n_best: int, options: SearchOptions
    ) -> list[list[Translation]]:
        raise NotImplementedError

    def _score_sentences(self, pairs: list[tuple[bytes, bytes]], per_token: bool) -> list[Scored]:
        raise NotImplementedError


def _one_for_each(prefix: Prefix, count: int) -> list[str]:
    starts = [prefix] * count if prefix is None or isinstance(prefix, str) else list(prefix)
    if not all(isinstance(start, str | None) for start in starts):
        raise DataError("Each prefix is a str, or None for no prefix.")
    if len(starts) != count:
        raise DataError(f"There are {count} texts and {len(starts)} prefixes. Give one, or one for each.")
    return [start or "" for start in starts]
