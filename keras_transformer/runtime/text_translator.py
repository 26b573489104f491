"""Text in, text out, over any backend that searches and scores single sentences."""

import functools
import math
import secrets
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Self, overload

from keras_transformer.decoding.options import NO_OPTIONS, SearchOptions, choose_beam
from keras_transformer.errors import DataError, SettingsError
from keras_transformer.runtime.refusals import target_fault, too_many_bytes
from keras_transformer.runtime.results import Scored, Status, Translation
from keras_transformer.runtime.scoring import Pair, score_by_sentence, sentence_pairs
from keras_transformer.runtime.staged import REFUSED, Job, Request, asking_once, search_whole, search_with_stage
from keras_transformer.text.stage.dictionary import Dictionary
from keras_transformer.text.stage.forms import CharacterForms
from keras_transformer.text.stage.glossary import NO_GLOSSARY, glossary_of
from keras_transformer.text.stage.patterns import Kinds, checked_kinds, protected_kinds
from keras_transformer.text.stage.program import TextStage
from keras_transformer.text.target_languages import NO_CHOICE, TargetLanguages

Terms = Mapping[str, str] | None
# How all translations start, or how each one does.
Prefix = str | Sequence[str | None] | None


class TextTranslator:
    """What a Keras model, a SavedModel and a `.tflite` file have in common. Each gives the methods at the end."""

    max_length: int
    languages: tuple[str, ...] | None
    split: bool

    glossary: Dictionary = NO_GLOSSARY
    """The terms of an export, or of a command's `--glossary`."""
    chosen_protect: tuple[str, ...] | None = None
    """What `protect` was set to, if it was."""

    @property
    def protect(self) -> tuple[str, ...]:
        """The kinds of span that are protected or copied. Unless set, all if the model names languages, else none."""
        return protected_kinds(self.chosen_protect, self.languages, self.split)

    @protect.setter
    def protect(self, kinds: Kinds | None) -> None:
        self.chosen_protect = None if kinds is None else checked_kinds(kinds)

    @overload
    def translate(
        self,
        text: str,
        beam: int | None = ...,
        *,
        options: SearchOptions = ...,
        prefix: Prefix = ...,
        glossary: Terms = ...,
        protect: Kinds | None = ...,
    ) -> str: ...
    @overload
    def translate(
        self,
        text: list[str] | tuple[str, ...],
        beam: int | None = ...,
        *,
        options: SearchOptions = ...,
        prefix: Prefix = ...,
        glossary: Terms = ...,
        protect: Kinds | None = ...,
    ) -> list[str]: ...
    def translate(
        self,
        text: str | Sequence[str],
        beam: int | None = None,
        *,
        options: SearchOptions = NO_OPTIONS,
        prefix: Prefix = None,
        glossary: Terms = None,
        protect: Kinds | None = None,
    ) -> str | list[str]:
        """Translate a text or a list of texts. One that is refused raises DataError; `search` reports it instead."""
        texts = [text] if isinstance(text, str) else list(text)
        found = self.search(texts, beam, options=options, prefix=prefix, glossary=glossary, protect=protect)
        best = [translations[0] for translations in found]
        prefixes = _one_for_each(prefix, len(texts))
        for number, (source, start, translation) in enumerate(zip(texts, prefixes, best, strict=True), 1):
            if translation.status != Status.OK:
                message = f"Text {number}: {self.explain_search(source, start, translation.status)}."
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
        glossary: Terms = None,
        protect: Kinds | None = None,
    ) -> list[list[Translation]]:
        """Return up to `n_best` translations of each text, best first, with scores and status.

        Args:
            texts: each goes through the text stage, unless the model has `split=False`.
            beam: 1 is greedy search. The default is 4, or `n_best` if that is more.
            n_best: with sampling, the number of samples.
            options: sampling, and constraints on the translation's length and repeats.
            prefix: how every translation starts, or a list with the start of each.
            glossary: source terms with the translations that they must get. They add to an export's own.
            protect: the kinds of span to protect in this call, such as `["url", "markup"]`, "all" or "none".
        """
        if not isinstance(options, SearchOptions):
            raise SettingsError(f"options must be a SearchOptions, not a {type(options).__name__}.")
        beam = self.check_search(beam, n_best, options, prefix)
        if isinstance(texts, str):
            raise DataError("search takes a list of texts. Put the one text in a list.")
        texts = list(texts)
        if not all(isinstance(text, str) for text in texts):
            raise DataError("Each text must be a str.")
        jobs = list(map(Job, texts, _one_for_each(prefix, len(texts))))
        stage = self.stage(glossary, protect, "".join(texts))

        @asking_once
        def search(requests: list[Request]) -> list[list[Translation]]:
            tagged = [request._replace(sentence=self.target_languages.tagged(request.sentence)) for request in requests]
            found = self._search_sentences(tagged, beam, 1 if options.samples else n_best, options)
            return [
                [REFUSED] if self._lacks_language(request.sentence, best[0].status) else best
                for request, best in zip(tagged, found, strict=True)
            ]

        if options.samples:
            jobs = _samples(jobs, n_best, options)
        results = search_whole(jobs, search) if stage is None else search_with_stage(jobs, stage, search)
        if not options.samples:
            return results
        groups = ([best for best, *_ in results[start : start + n_best]] for start in range(0, len(jobs), n_best))
        return [sorted(group, key=lambda translation: -translation.score) for group in groups]

    def stage(self, glossary: Terms = None, protect: Kinds | None = None, text: str | None = None) -> TextStage | None:
        """Return the text stage, or None if it is off. Given a `text`, the stage serves only for that text's parts."""
        terms = self.glossary if glossary is None else glossary_of(glossary, self.glossary)
        kinds = self.protect if protect is None else checked_kinds(protect)
        if not self.split:
            if terms or kinds:
                raise SettingsError(
                    "A glossary and protected spans need the text stage, which --no-split (split=False) turns off."
                )
            return None
        forms = self._forms.of_all_characters() if text is None else self._forms.of_text(text)
        return TextStage(kinds, terms, forms, has_language_tags=bool(self.target_languages.choices))

    def score(self, pairs: Iterable[Sequence[str]], *, per_token: bool = False) -> list[float]:
        """Return the score that a search would give each (text, translation). A refused pair warns and gets -inf.

        `per_token` gives the mean log-probability of the translation's tokens instead, which suits a filter.
        """
        results = self.score_pairs(pairs := list(pairs), per_token)
        for number, (pair, scored) in enumerate(zip(pairs, results, strict=True), 1):
            if scored.status.refused:
                warnings.warn(f"Pair {number}: {self.explain_pair(pair[0], pair[1], scored.status)}.", stacklevel=2)
        return [-math.inf if status.refused else score for score, status, _ in results]

    def score_pairs(self, pairs: Sequence[Sequence[str]], per_token: bool = False) -> list[Scored]:
        if any(isinstance(pair, str) or [isinstance(side, str) for side in pair] != [True, True] for pair in pairs):
            raise DataError('score takes a list of pairs of str, such as [("你好。", "Hello.")].')
        return score_by_sentence(
            pairs, self.target_languages, self.split, functools.partial(self._score, per_token=per_token)
        )

    def explain(self, text: str, status: Status, done: str = "translated") -> str:
        """Say why a text has this status, and what to do."""
        if status == Status.TOO_LONG and (fault := too_many_bytes(self._sentences(text), self.max_length, self.split)):
            return f"not {done}: {fault}"
        return status.explain(self.max_length, done, self.target_languages.fault(text, self.split), self.split)

    def explain_search(self, text: str, prefix: str | None, status: Status) -> str:
        """`explain` for a text whose translation had to start with a prefix."""
        if prefix and self._is_to_blame([prefix], status):
            return f"not translated: {target_fault('the prefix', [prefix], status, self.max_translation_length)}"
        return self.explain(text, status)

    def explain_pair(self, source: str, target: str, status: Status) -> str:
        """`explain` for a pair that was not scored."""
        sources, targets = zip(*sentence_pairs(source, target, self.target_languages, self.split), strict=True)
        if self._is_to_blame(targets, status):
            cause = f"not scored: {target_fault('the target', targets, status, self.max_translation_length)}"
        elif status == Status.TOO_LONG and (fault := too_many_bytes(sources, self.max_length, self.split)):
            cause = f"not scored: {fault}"
        else:
            cause = self.explain(source, status, "scored")
        counts = len(self._sentences(source)), len(NO_CHOICE.sentences(target, self.split))
        if status == Status.TOO_LONG and counts[0] != counts[1]:
            return f"{cause}. Each side was taken as one sentence, since they have {counts[0]} and {counts[1]}"
        return cause

    def _sentences(self, text: str) -> list[str]:
        return self.target_languages.sentences(text, self.split)

    def _is_to_blame(self, targets: Sequence[str], status: Status) -> bool:
        """A status does not say which side it is for, so ask the backend about the targets with a harmless source."""
        pairs = [(self.target_languages.tagged(self.target_languages.example("a")), target) for target in targets]
        return status.refused and any(scored.status == status for scored in self._score_sentences(pairs, False))

    def _score(self, pairs: list[Pair], per_token: bool) -> list[Scored]:
        return [
            Scored(0.0, Status.INVALID) if self._lacks_language(source, scored.status) else scored
            for (source, _), scored in zip(pairs, self._score_sentences(pairs, per_token), strict=True)
        ]

    def _lacks_language(self, sentence: str, status: Status) -> bool:
        """Tell whether a sentence that the backend took is refused all the same, for a missing or unknown tag."""
        return not status.refused and self.target_languages.fault(sentence, split=False) is not None

    def check_search(
        self, beam: int | None, n_best: int = 1, options: SearchOptions = NO_OPTIONS, prefix: Prefix = None
    ) -> int:
        """Return the beam to search with, and refuse a search that this backend cannot do."""
        return choose_beam(beam, n_best, options)

    @property
    def max_translation_length(self) -> int | None:
        """The most tokens in the translation of a sentence. An export does not record it."""
        return None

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

    @property
    def _forms(self) -> CharacterForms:
        raise NotImplementedError

    def _search_sentences(
        self, requests: list[Request], beam: int, n_best: int, options: SearchOptions
    ) -> list[list[Translation]]:
        raise NotImplementedError

    def _score_sentences(self, pairs: list[Pair], per_token: bool) -> list[Scored]:
        raise NotImplementedError


def _samples(jobs: list[Job], count: int, options: SearchOptions) -> list[Job]:
    """Repeat each job `count` times, with a seed for each."""
    seeds = (options.after(index).seed for index in range(len(jobs)))
    drawn = [secrets.randbits(64) if seed is None else seed for seed in seeds]
    return [job._replace(seed=(sample, seed)) for job, seed in zip(jobs, drawn, strict=True) for sample in range(count)]


def _one_for_each(prefix: Prefix, count: int) -> list[str]:
    starts = [prefix] * count if prefix is None or isinstance(prefix, str) else list(prefix)
    if not all(isinstance(start, str | None) for start in starts):
        raise DataError("Each prefix is a str, or None for no prefix.")
    if len(starts) != count:
        raise DataError(f"There are {count} texts and {len(starts)} prefixes. Give one, or one for each.")
    return [start or "" for start in starts]
