"""What it takes to translate with an export of either format."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self

from keras_transformer.decoding.options import NO_OPTIONS, SearchOptions
from keras_transformer.errors import SettingsError
from keras_transformer.runtime.limits import utf8
from keras_transformer.runtime.metadata import Metadata
from keras_transformer.runtime.results import Translation
from keras_transformer.runtime.staged import Request
from keras_transformer.runtime.text_translator import Prefix, TextTranslator
from keras_transformer.text.stage.forms import CharacterForms
from keras_transformer.text.stage.glossary import glossary_of
from keras_transformer.text.target_languages import TargetLanguages


class ExportedTranslator(TextTranslator, ABC):
    """Its search is built in, so it takes no other beam and no options."""

    def __init__(self, path: Path, metadata: bytes) -> None:
        self.path = path
        self.metadata = Metadata.from_json(metadata)
        self.max_length, self.languages = self.metadata.max_length, self.metadata.languages
        self.split, self._target_languages = self.metadata.split, self.metadata.target_languages
        self.protect, self.glossary = self.metadata.protect, glossary_of(self.metadata.glossary)
        self._character_forms = CharacterForms(self._segment)

    @property
    def target_languages(self) -> TargetLanguages:
        return self._target_languages

    def into(self, target_language: str | None) -> Self:
        if target_language is None:
            return self
        other = copy.copy(self)
        other._target_languages = self._target_languages.choose(target_language)
        other.languages = self.languages and (self.languages[0], target_language)
        return other

    def with_prompt(self, prompt: str | None) -> Self:
        if prompt is None:
            return self
        if self.metadata.prompt is None or prompt.strip() != self.metadata.prompt.strip():
            raise SettingsError(
                f"{self.path} has the prompt that it was exported with. Choose a language with --target-language, or "
                "use the .keras model for another prompt."
            )
        other = copy.copy(self)
        other._target_languages, other.languages = self.metadata.target_languages, self.metadata.languages
        return other

    def check_search(
        self, beam: int | None, n_best: int = 1, options: SearchOptions = NO_OPTIONS, prefix: Prefix = None
    ) -> int:
        if beam not in (None, self.metadata.beam) or n_best != 1:
            raise SettingsError(
                f"{self.path} gives one translation, at the beam of {self.metadata.beam} that it was exported with. "
                "Use the .keras model for other --beam or --n-best values."
            )
        if options != NO_OPTIONS or prefix is not None:
            raise SettingsError(
                f"{self.path} has the search that it was exported with. "
                "Use the .keras model for sampling, a prefix, or constraints on length and repeats."
            )
        return self.metadata.beam

    def execution_modes(self) -> list[Callable[[Sequence[str]], list[Translation]]]:
        """Return a function for each way in which the export can translate, the one that apps use first."""
        return [self.translate_as_an_app, lambda texts: [best for best, *_ in self.search(texts)]]

    def translate_as_an_app(self, texts: Sequence[str]) -> list[Translation]:
        """Give the texts to the signature that apps call, with nothing of ours around it."""
        return self._translate_texts(list(map(utf8, texts)))

    def warm_up(self, requests: Mapping[str, Mapping[str, str]]) -> None:
        """Call each signature with its inputs. Only a SavedModel has such requests."""

    @property
    def _forms(self) -> CharacterForms:
        return self._character_forms

    def _search_sentences(
        self, requests: list[Request], beam: int, n_best: int, options: SearchOptions
    ) -> list[list[Translation]]:
        return [[found] for found in self._translate_sentences([utf8(request.sentence) for request in requests])]

    @abstractmethod
    def _translate_texts(self, texts: list[bytes]) -> list[Translation]: ...

    @abstractmethod
    def _translate_sentences(self, sentences: list[bytes]) -> list[Translation]:
        """Go past the export's own text stage, if it has one."""

    @abstractmethod
    def _segment(self, text: str) -> list[int]:
        """Return the source's ids, perhaps after those of a prompt."""
