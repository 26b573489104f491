"""A model with its tokenizers: text in, text out."""

import functools
import math
import os
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self, overload

import keras
import tensorflow as tf

from keras_transformer.base.atomic import atomic_path
from keras_transformer.base.settings import check_value
from keras_transformer.decoding.options import NO_OPTIONS, SearchOptions, choose_beam
from keras_transformer.errors import DataError, ModelError, SettingsError
from keras_transformer.layers.registry import serializable
from keras_transformer.models.transformer import Transformer, check_format_version
from keras_transformer.runtime.results import (
    BYTES_PER_TOKEN,
    SPARE_TOKENS,
    Prefix,
    Scored,
    Status,
    Translation,
    sample_by_sentence,
    score_by_sentence,
    search_by_sentence,
)
from keras_transformer.text.target_languages import TargetLanguages
from keras_transformer.text.tokenizer import Tokenizer, tokenizer_pair
from keras_transformer.translator.runner import BatchRunner

FORMAT_VERSION = 1


@serializable
class Translator(keras.Model):
    """A `Transformer` with its tokenizers. It shares the model's weights, so it follows further training.

    Args:
        model: the Transformer.
        tokenizers: one `Tokenizer` for both sides, or the source's and the target's.
        languages: the source's and the target's code, where known.
        max_length: the most tokens in one source sentence.
        length_ratio: a translation has at most `length_ratio` times its source's tokens, plus 16.
        length_penalty: the exponent of the length penalty.
    """

    def __init__(
        self,
        model: Transformer,
        tokenizers: Tokenizer | Sequence[Tokenizer],
        *,
        languages: Sequence[str] | None = None,
        max_length: int = 256,
        length_ratio: int = 2,
        length_penalty: float = 0.6,
    ) -> None:
        super().__init__(name="translator", dtype="float32")
        check_value("max_length", max_length, int, least=1)
        check_value("length_ratio", length_ratio, int, least=1)
        check_value("length_penalty", length_penalty, float, least=0)
        if languages is not None and (isinstance(languages, str) or len(languages) != 2):
            raise SettingsError(f'languages must be two codes, such as ("zh", "en"), not {languages!r}.')
        self.model = model
        self.source_tokenizer, self.target_tokenizer = tokenizer_pair(tokenizers)
        self.languages = None if languages is None else tuple(languages)
        self.max_length = max_length
        self.length_ratio = length_ratio
        self.length_penalty = length_penalty
        self._check_vocabularies()
        self._runner = BatchRunner(self)
        self.built = True

    @property
    def tokenizers(self) -> tuple[Tokenizer, Tokenizer]:
        return self.source_tokenizer, self.target_tokenizer

    @property
    def target_languages(self) -> TargetLanguages:
        """A multilingual model's `choices`, and its `default`."""
        return self.source_tokenizer.target_languages

    @property
    def max_bytes(self) -> int:
        return BYTES_PER_TOKEN * self.max_length

    @property
    def max_translation_length(self) -> int:
        return self.length_ratio * self.max_length + SPARE_TOKENS

    def into(self, target_language: str | None) -> Self:
        """Return a multilingual model, with the same weights, that turns untagged text into this language."""
        if target_language is None:
            return self
        return type(self)(
            self.model,
            (self.source_tokenizer.into(target_language), self.target_tokenizer),
            languages=None if self.languages is None else (self.languages[0], target_language),
            max_length=self.max_length,
            length_ratio=self.length_ratio,
            length_penalty=self.length_penalty,
        )

    def call(self, inputs: dict[str, tf.Tensor], training: bool = False) -> tf.Tensor:
        return self.model(inputs, training=training)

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
        for number, translation in enumerate(best, 1):
            fault = self.target_languages.fault(texts[number - 1])
            message = f"Text {number}: {translation.status.explain(self.max_length, fault=fault)}."
            if translation.status.refused:
                raise DataError(message)
            if translation.status != Status.OK:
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
            texts: each is split into sentences.
            beam: 1 is greedy search. The default is 4, or `n_best` if that is more.
            n_best: with sampling, the number of samples.
            options: sampling, and rules for the translation's length and repeats.
            prefix: how every translation starts, or a list with the start of each.
        """
        if not isinstance(options, SearchOptions):
            raise SettingsError(f"options must be a SearchOptions, not a {type(options).__name__}.")
        beam = choose_beam(beam, n_best, options)
        if isinstance(texts, str):
            raise DataError("search takes a list of texts. Put the one text in a list.")
        texts = list(texts)
        if not all(isinstance(text, str) for text in texts):
            raise DataError("Each text must be a str.")
        starts = [prefix] * len(texts) if prefix is None or isinstance(prefix, str) else list(prefix)
        if not all(isinstance(start, str | None) for start in starts):
            raise DataError("Each prefix is a str, or None for no prefix.")
        prefixes = [start or "" for start in starts]
        if len(prefixes) != len(texts):
            raise DataError(f"There are {len(texts)} texts and {len(prefixes)} prefixes. Give one, or one for each.")
        search = functools.partial(self._runner.search, beam=beam, options=options)
        languages = self.target_languages
        if options.samples:
            return sample_by_sentence(texts, languages, functools.partial(search, n_best=1), prefixes, n_best, options)
        return search_by_sentence(texts, languages, functools.partial(search, n_best=n_best), prefixes)

    def score(self, pairs: Iterable[Sequence[str]], *, per_token: bool = False) -> list[float]:
        """Return the score that a search would give each (text, translation). A refused pair warns and gets -inf.

        `per_token` gives the mean log-probability of the translation's tokens instead, which suits a filter.
        """
        results = self.score_pairs(pairs := list(pairs), per_token)
        for number, (_, status, _) in enumerate(results, 1):
            if status.refused:
                fault = self.target_languages.fault(pairs[number - 1][0])
                warnings.warn(f"Pair {number}: {status.explain(self.max_length, 'scored', fault)}.", stacklevel=2)
        return [-math.inf if status.refused else score for score, status, _ in results]

    def score_pairs(self, pairs: Sequence[Sequence[str]], per_token: bool = False) -> list[Scored]:
        if any(isinstance(pair, str) or [isinstance(side, str) for side in pair] != [True, True] for pair in pairs):
            raise DataError('score takes a list of pairs of str, such as [("你好。", "Hello.")].')
        return score_by_sentence(
            pairs, self.target_languages, functools.partial(self._runner.score, per_token=per_token)
        )

    def save(self, filepath: str | os.PathLike[str], overwrite: bool = True, **kwargs: Any) -> None:
        """Write one `.keras` file, atomically, with float32 layers and no optimizer."""
        if Path(filepath).suffix != ".keras":
            raise ModelError(f"{filepath}: a translator's file name ends in .keras.")
        if not overwrite and Path(filepath).exists():
            raise ModelError(f"{filepath} exists. Choose another name, or pass overwrite=True.")
        with atomic_path(filepath) as draft:
            keras.saving.save_model(self.plain(), draft, **kwargs)

    def plain(self) -> Self:
        """Return this translator, or a copy if training has left mixed precision, an optimizer or replicas on it."""
        strategy = getattr(self.model, "distribute_strategy", None)  # Only on TensorFlow.
        distributed = strategy is not None and strategy.num_replicas_in_sync > 1
        if not (self.model.compiled or distributed or self.model.decoder.compute_dtype != "float32"):
            return self
        copy = self.from_config(self.get_config())
        copy.model.set_weights(self.model.get_weights())
        return copy

    def get_config(self) -> dict[str, Any]:
        distinct = self.tokenizers[: 1 if self.source_tokenizer == self.target_tokenizer else 2]
        return {
            "format_version": FORMAT_VERSION,
            "model": self.model.get_config(),
            "tokenizers": [tokenizer.get_config() for tokenizer in distinct],
            "languages": None if self.languages is None else list(self.languages),
            "max_length": self.max_length,
            "length_ratio": self.length_ratio,
            "length_penalty": self.length_penalty,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        options = dict(config)
        check_format_version(options.pop("format_version", None), FORMAT_VERSION)
        tokenizers = [Tokenizer.from_config(entry) for entry in options.pop("tokenizers")]
        model = Transformer.from_config({**options.pop("model"), "dtype": "float32"})
        return cls(model, (tokenizers[0], tokenizers[-1]), **options)

    def _check_vocabularies(self) -> None:
        embeddings = self.model.source_embedding, self.model.target_embedding
        for side, tokenizer, embedding in zip(("source", "target"), self.tokenizers, embeddings, strict=True):
            if (tokenizer.vocabulary_size, tokenizer.pad_id) != (embedding.vocabulary_size, embedding.pad_id):
                raise ModelError(
                    f"The {side} tokenizer has {tokenizer.vocabulary_size} ids and pads with {tokenizer.pad_id}, but "
                    f"the model has {embedding.vocabulary_size} and pads with {embedding.pad_id}. "
                    "Build the model with the tokenizer's vocabulary_size."
                )
        if self.target_tokenizer.start_id == self.target_tokenizer.pad_id and not self.model.config.starts_with_pad:
            raise ModelError("The target starts with the padding id. Build the model with starts_with_pad=True.")
