"""A model with its tokenizers: text in, text out."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import keras
import tensorflow as tf

from keras_transformer.base.atomic import atomic_path
from keras_transformer.base.backend import require_tensorflow
from keras_transformer.base.format_version import check_format_version
from keras_transformer.base.settings import check_value
from keras_transformer.base.sizes import MOST_LENGTH_RATIO, MOST_POSITIONS
from keras_transformer.decoding.options import SearchOptions
from keras_transformer.errors import ModelError, SettingsError
from keras_transformer.layers.registry import serializable
from keras_transformer.models.adapter import ModelAdapter
from keras_transformer.models.copies import default_policy, float32_copy, precision_of
from keras_transformer.models.stored_weights import refuse_unused_weights
from keras_transformer.models.transformer import Transformer
from keras_transformer.runtime.limits import default_max_length, max_text_bytes
from keras_transformer.runtime.metadata import Metadata
from keras_transformer.runtime.results import Scored, Translation
from keras_transformer.runtime.scoring import Pair
from keras_transformer.runtime.staged import Request
from keras_transformer.runtime.text_translator import TextTranslator
from keras_transformer.text.stage.forms import CharacterForms
from keras_transformer.text.stage.patterns import Kinds
from keras_transformer.text.stage.program import TextStage
from keras_transformer.text.target_languages import TargetLanguages
from keras_transformer.text.tokenizer import Tokenizer, tokenizer_pair
from keras_transformer.translator.cache_trial import CacheTrial
from keras_transformer.translator.graph import TranslationGraph
from keras_transformer.translator.runner import GraphRunner

# Version 2 adds the model's class and `split`, and version 3 `protect`. The oldest that will do is written.
FORMAT_VERSION = 3


@serializable
class Translator(keras.Model, TextTranslator):
    """A model with its tokenizers. It shares the model's weights, so it follows further training.

    Args:
        model: a `Transformer`, or any `keras.Model` from `{"source": ids, "target": ids}` to logits.
        tokenizers: one `Tokenizer` for both sides, or the source's and the target's.
        languages: the source's and the target's code, where known.
        max_length: the most tokens in one source sentence. It is lowered if the model has fewer positions.
        length_ratio: a translation has at most `length_ratio` times its source's tokens, plus 16.
        length_penalty: the exponent of the length penalty.
        split: put the text stage around the model. With False, for other tasks, the model gets each text whole.
        protect: the kinds of span that the stage protects or copies, such as `["url", "markup"]`, "all" or "none".
            The default is all for a model with `languages`, and none for any other.
        prompt: text that the model reads before each sentence with no `>>code<<` tag, such as "summarize: ". It takes
            the place of the source tokenizer's, and "" means none. Its tokens count towards `max_length`.
    """

    def __init__(
        self,
        model: keras.Model,
        tokenizers: Tokenizer | Sequence[Tokenizer],
        *,
        languages: Sequence[str] | None = None,
        max_length: int = 256,
        length_ratio: int = 2,
        length_penalty: float = 0.6,
        split: bool = True,
        prompt: str | None = None,
        protect: Kinds | None = None,
    ) -> None:
        super().__init__(name="translator", dtype="float32")
        check_value("max_length", max_length, int, least=1, most=MOST_POSITIONS)
        check_value("length_ratio", length_ratio, int, least=1, most=MOST_LENGTH_RATIO)
        check_value("length_penalty", length_penalty, float, least=0)
        check_value("split", split, bool)
        if languages is not None and (isinstance(languages, str) or len(languages) != 2):
            raise SettingsError(f'languages must be two codes, such as ("zh", "en"), not {languages!r}.')
        self.source_tokenizer, self.target_tokenizer = tokenizer_pair(tokenizers)
        if prompt is not None:
            self.source_tokenizer = self.source_tokenizer.with_prompt(prompt)
        self._adapter = ModelAdapter(model, (self.source_tokenizer.pad_id, self.target_tokenizer.pad_id))
        self.model = model
        _check_vocabularies(self._adapter, *self.tokenizers)
        self.languages = None if languages is None else tuple(languages)
        check_value("languages", self.languages, tuple[str, ...] | None)
        # The end id takes one of the source's positions, and the start id one of the target's.
        self.max_length = self._adapter.longest("source", max_length + 1) - 1
        self.length_ratio = length_ratio
        self.length_penalty = length_penalty
        self.split = split
        self.protect = protect
        if (prompt_tokens := len(self.source_tokenizer.prompt_table.ids(None))) >= self.max_length:
            raise SettingsError(f"The prompt has {prompt_tokens} tokens, and the model takes {self.max_length} in all.")
        self._longest_target = _longest_target(self._adapter, default_max_length(self.max_length, length_ratio))
        self._cache_trial = CacheTrial(self._adapter, self.max_translation_length)
        self._is_storable = False
        self._runner = GraphRunner()
        self.built = True

    @property
    def tokenizers(self) -> tuple[Tokenizer, Tokenizer]:
        return self.source_tokenizer, self.target_tokenizer

    @property
    def target_languages(self) -> TargetLanguages:
        return self.source_tokenizer.target_languages

    @property
    def prompt(self) -> str | None:
        return self.source_tokenizer.prompt

    @property
    def has_only_our_layers(self) -> bool:
        return self._adapter.has_only_our_layers

    @property
    def max_bytes(self) -> int:
        return max_text_bytes(self.max_length, self.split)

    @property
    def max_translation_length(self) -> int:
        longest = default_max_length(self.max_length, self.length_ratio)
        return min(longest, self._longest_target or longest)

    def into(self, target_language: str | None) -> Self:
        """Return a multilingual model, with the same weights, that turns untagged text into this language."""
        return self if target_language is None else self.with_prompt(self.source_tokenizer.into(target_language).prompt)

    def with_prompt(self, prompt: str | None) -> Self:
        """Return a translator with the same weights and another `prompt`, or with None this one."""
        if prompt is None:
            return self
        source, languages = self.source_tokenizer.with_prompt(prompt), self.languages
        if target_language := source.target_languages.default:
            languages = languages and (languages[0], target_language)
        elif source.target_languages.choices and (prompt or not source.has_tag_pieces):
            languages = None  # It has another task now. Only a Marian model still translates with no prompt.
        return type(self)(self.model, (source, self.target_tokenizer), **{**self._settings(), "languages": languages})

    def call(self, inputs: dict[str, tf.Tensor], training: bool = False) -> tf.Tensor:
        return self.model(inputs, training=training)

    def graph(self) -> TranslationGraph:
        """Return what Python and the exports trace."""
        require_tensorflow("Translating or scoring")
        return TranslationGraph(
            self._adapter,
            self.source_tokenizer,
            self.target_tokenizer,
            max_length=self.max_length,
            length_ratio=self.length_ratio,
            length_penalty=self.length_penalty,
            longest_target=self._longest_target,
            cached=self._cache_trial.passes(),
        )

    def metadata(self, beam: int, stage: TextStage | None) -> Metadata:
        return Metadata(
            languages=self.languages,
            beam=beam,
            max_length=self.max_length,
            max_bytes=self.max_bytes,
            target_languages=self.target_languages,
            prompt=self.prompt,
            split=self.split,
            protect=stage.protect if stage else None,
            glossary=stage.glossary.entries if stage else {},
            length_ratio=self.length_ratio,
            model=type(self.model).__name__,
            parameters=self.model.count_params(),
            shape=dataclasses.asdict(self.model.config) if isinstance(self.model, Transformer) else None,
        )

    def for_inference(self) -> Self:
        """Return this translator, or a float32 copy if its model has half precision or lies on several devices."""
        strategy = getattr(self.model, "distribute_strategy", None)  # Only on TensorFlow.
        distributed = strategy is not None and strategy.num_replicas_in_sync > 1
        if not distributed and precision_of(self.model) == "float32":
            return self
        return type(self)(float32_copy(self._adapter), self.tokenizers, **self._settings())

    def for_saving(self) -> Self:
        """Return a float32 copy that a file can describe, or raise ModelError if there is none."""
        copy = type(self)(float32_copy(self._adapter, storable=True), self.tokenizers, **self._settings())
        copy._is_storable = True
        return copy

    def save(self, filepath: str | os.PathLike[str], overwrite: bool = True, **kwargs: Any) -> None:
        """Write one `.keras` file, atomically, with float32 layers and no optimizer.

        It is refused if the model that the file describes would compute something else. Register your own classes.
        """
        if Path(filepath).suffix != ".keras":
            raise ModelError(f"{filepath}: a translator's file name ends in .keras.")
        if not overwrite and Path(filepath).exists():
            raise ModelError(f"{filepath} exists. Choose another name, or pass overwrite=True.")
        storable = self.for_saving()
        with atomic_path(filepath) as draft:
            keras.saving.save_model(storable, draft, **kwargs)

    def get_config(self) -> dict[str, Any]:
        model = self.model
        if isinstance(model, Transformer) and not self._is_storable:
            return self.for_saving().get_config()  # A Transformer's own configuration misses any change to its layers.
        is_ours = type(model) is Transformer
        distinct = self.tokenizers[: 1 if self.source_tokenizer == self.target_tokenizer else 2]
        return {
            "format_version": 3 if self.chosen_protect is not None else 1 if is_ours and self.split else 2,
            "model": model.get_config() if is_ours else keras.saving.serialize_keras_object(model),
            "tokenizers": [tokenizer.get_config() for tokenizer in distinct],
            **self._settings(),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        options = dict(config)
        check_format_version("The translator", options.pop("format_version", None), FORMAT_VERSION)
        tokenizers = [Tokenizer.from_config(entry) for entry in options.pop("tokenizers")]
        stored = options.pop("model")
        with default_policy("float32"):
            if "class_name" in stored:
                model = keras.saving.deserialize_keras_object(stored, custom_objects)
            else:
                model = Transformer.from_config({**stored, "dtype": "float32"})
        return cls(model, (tokenizers[0], tokenizers[-1]), **options)

    def load_own_variables(self, store: Any) -> None:
        refuse_unused_weights(self, store)
        super().load_own_variables(store)

    def _settings(self) -> dict[str, Any]:
        return {
            "languages": None if self.languages is None else list(self.languages),
            "max_length": self.max_length,
            "length_ratio": self.length_ratio,
            "length_penalty": self.length_penalty,
            **({} if self.split else {"split": False}),
            **({} if self.chosen_protect is None else {"protect": list(self.chosen_protect)}),
        }

    @property
    def _forms(self) -> CharacterForms:
        return self.source_tokenizer.character_forms

    def _search_sentences(
        self, requests: list[Request], beam: int, n_best: int, options: SearchOptions
    ) -> list[list[Translation]]:
        return self._runner.search(self.graph(), requests, beam, n_best, options)

    def _score_sentences(self, pairs: list[Pair], per_token: bool) -> list[Scored]:
        return self._runner.score(self.graph(), pairs, per_token)


def _longest_target(adapter: ModelAdapter, needed: int) -> int | None:
    """Return the most tokens that the model can put in a translation, or None if no such limit shows."""
    model = adapter.model
    if (longest := adapter.longest("target", needed + 1) - 1) < needed:
        return longest
    is_learned = isinstance(model, Transformer) and model.config.positions == "learned"
    return model.config.max_positions - 1 if is_learned else None


def _check_vocabularies(adapter: ModelAdapter, source: Tokenizer, target: Tokenizer) -> None:
    model, advice = adapter.model, "Build the model with the tokenizer's vocabulary_size."
    if adapter.vocabulary_size < target.vocabulary_size:
        raise ModelError(
            f"The target tokenizer has {target.vocabulary_size} ids, but the model gives {adapter.vocabulary_size} "
            f"logits. {advice}"
        )
    if not isinstance(model, Transformer):
        for side, tokenizer in (("source", source), ("target", target)):
            if not adapter.takes(side, [tokenizer.vocabulary_size - 1] * 2):
                raise ModelError(
                    f"The {side} tokenizer has {tokenizer.vocabulary_size} ids, and the model fewer. {advice}"
                )
        return
    sides = ("source", source, model.source_embedding), ("target", target, model.target_embedding)
    for side, tokenizer, embedding in sides:
        if (tokenizer.vocabulary_size, tokenizer.pad_id) != (embedding.vocabulary_size, embedding.pad_id):
            raise ModelError(
                f"The {side} tokenizer has {tokenizer.vocabulary_size} ids and pads with {tokenizer.pad_id}, but "
                f"the model has {embedding.vocabulary_size} and pads with {embedding.pad_id}. {advice}"
            )
    if target.start_id == target.pad_id and not model.config.starts_with_pad:
        raise ModelError("The target starts with the padding id. Build the model with starts_with_pad=True.")
