"""The subword tokenizer. Importing it imports neither TensorFlow nor Keras."""

from __future__ import annotations

import base64
import hashlib
import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import sentencepiece

from keras_transformer.base.format_version import check_format_version
from keras_transformer.errors import DataError, ModelError, SettingsError
from keras_transformer.text.model_check import check_pieces
from keras_transformer.text.normalization import UNPRINTABLE
from keras_transformer.text.pieces import Pieces
from keras_transformer.text.prompts import Prompts, PromptTable
from keras_transformer.text.sampling import SegmentationSampler
from keras_transformer.text.stage.forms import CharacterForms
from keras_transformer.text.target_languages import TargetLanguages, check_one_prompt, tag
from keras_transformer.text.vocabulary_training import train_unigram_model

if TYPE_CHECKING:
    import tensorflow as tf

    from keras_transformer.text.tensor_tokenizer import TensorTokenizer

# Version 2 adds the vocabulary and the target language, and version 3 the prompts. The oldest that will do is written.
_FORMAT_VERSION = 3
_UNPRINTABLE_TO_SPACE = dict.fromkeys(UNPRINTABLE, " ")


class Tokenizer:
    """Turns text into subword ids and back.

    Args:
        model_proto: A serialised SentencePiece model. `Tokenizer.train` makes one.
        vocabulary_proto: For an imported model, which has its own ids and language tags: see `vocabulary.py`.
        target_language: The code whose prompt starts the ids of a text that has no tag.
        prompt: Any other text to start those ids, in place of a language's.
        language_prompts: For an imported model, the prompt that each code stands for, if that is not its tag.

    Example:
        >>> tokenizer = Tokenizer.train(["我喜欢猫。", "I like cats."])
        >>> tokenizer.decode(tokenizer.encode("I like 狗。"))
        'I like 狗。'
    """

    def __init__(
        self,
        model_proto: bytes,
        *,
        vocabulary_proto: bytes | None = None,
        target_language: str | None = None,
        prompt: str | None = None,
        language_prompts: Mapping[str, str] | None = None,
    ) -> None:
        self._model_proto, self._vocabulary_proto = model_proto, vocabulary_proto
        self._processor = _load(model_proto)
        check_pieces(model_proto)
        self._vocabulary = self._processor if vocabulary_proto is None else _load(vocabulary_proto)
        pieces = () if vocabulary_proto is None else map(self._vocabulary.IdToPiece, range(self.vocabulary_size))
        self._tags = {tag(code): code for code in TargetLanguages.among(pieces).choices}
        self._language_prompts = dict(language_prompts or {})
        check_one_prompt(target_language, prompt)
        by_language = {code: text for text, code in self._tags.items()} | self._language_prompts
        prompts = Prompts(tuple(sorted(by_language.items())))
        self._prompts = prompts.with_prompt(prompt) if target_language is None else prompts.into(target_language)
        self.prompt_table = PromptTable(self._prompts, self._encode_prompt, self.unknown_id)
        self.target_languages = self.prompt_table.languages

    @classmethod
    def train(cls, sentences: Iterable[str], vocabulary_size: int = 8000, *, seed: int = 0) -> Tokenizer:
        """Learn a unigram vocabulary with byte fallback.

        Args:
            sentences: Read once. Of a large corpus only a random sample is kept.
            vocabulary_size: An upper bound: a small corpus gives fewer pieces.
            seed: Chooses the sample. The same sentences and seed give the same model.
        """
        return cls(train_unigram_model(sentences, vocabulary_size, seed))

    @property
    def model_proto(self) -> bytes:
        """The serialised SentencePiece model, normalisation rule included."""
        return self._model_proto

    @property
    def vocabulary_proto(self) -> bytes | None:
        return self._vocabulary_proto

    @property
    def vocabulary_size(self) -> int:
        return self._vocabulary.GetPieceSize()

    @property
    def pad_id(self) -> int:
        return self._vocabulary.pad_id()

    @property
    def unknown_id(self) -> int:
        return self._vocabulary.unk_id()

    @property
    def start_id(self) -> int:
        start_id = self._vocabulary.bos_id()
        # MADLAD-400 starts from its unknown id, which SentencePiece does not report as a start id.
        return self.unknown_id if start_id < 0 and self._vocabulary_proto is not None else start_id

    @property
    def end_id(self) -> int:
        return self._vocabulary.eos_id()

    @property
    def prompt(self) -> str | None:
        """The text whose ids start those of a text with no tag."""
        return self._prompts.stored

    @property
    def has_tag_pieces(self) -> bool:
        """Whether the languages' tags are pieces of the vocabulary, as Marian's are."""
        return bool(self._tags)

    @property
    def may_write_unknown(self) -> bool:
        """Whether a search may give the unknown id. An importer says so by having it decode to nothing."""
        return self._vocabulary_proto is not None and not self.decode([self.unknown_id])

    def into(self, target_language: str) -> Tokenizer:
        """Return this tokenizer with another default for the target language."""
        return self.with_prompt(self._prompts.into(target_language).stored)

    def with_prompt(self, prompt: str | None) -> Tokenizer:
        """Return this tokenizer with another stored prompt."""
        return Tokenizer(
            self._model_proto,
            vocabulary_proto=self._vocabulary_proto,
            prompt=prompt,
            language_prompts=self._language_prompts,
        )

    def piece(self, token_id: int) -> str:
        """Return the vocabulary's spelling of an id, such as `▁cat`, `<0xE7>` or `</s>`."""
        return self._vocabulary.IdToPiece(operator.index(token_id)).rstrip(" ")

    def encode(self, text: str) -> list[int]:
        """Return the ids of the most probable segmentation, after those of any prompt, with no start or end id."""
        code, text = self.target_languages.split(_checked(text))
        return self._prompted(code, self.segment(text))

    def segment(self, text: str) -> list[int]:
        """`encode` with no prompt, and with a tag read as text."""
        if self._vocabulary_proto is None:
            return self._processor.Encode(text)
        return list(map(self._vocabulary.PieceToId, self._processor.EncodeAsPieces(text)))

    def unknown_text(self, text: str) -> str:
        """Return the characters of a text that become the unknown id, or if none does so alone, the whole text."""
        known = self.decode(self.segment(text))
        lost = (char for char in dict.fromkeys(text) if char not in known and self.unknown_id in self.segment(char))
        return "".join(lost) or text

    def decode(self, ids: Iterable[int]) -> str:
        """Return one line of text. Padding, start and end give nothing, and each broken byte gives U+FFFD."""
        try:
            text = self._vocabulary.DecodeIds([operator.index(piece_id) for piece_id in ids])
        except (IndexError, TypeError, RuntimeError) as error:
            raise DataError(f"Ids must be a list of whole numbers from 0 to {self.vocabulary_size - 1}.") from error
        return text.translate(_UNPRINTABLE_TO_SPACE)

    def sample(self, texts: Sequence[str], alpha: float, seed: int) -> list[list[int]]:
        """Return a random segmentation of each text, drawn in proportion to its probability to the power `alpha`.

        The same arguments give the same ids in any thread or process. A large `alpha` approaches `encode`.
        """
        if isinstance(texts, str):
            raise DataError("sample takes a list of texts, not one text.")
        if not 0 <= alpha < math.inf:
            raise SettingsError(f"The sampling alpha is {alpha}. It must be 0 or more; 0.1 to 0.5 is usual.")
        parts = [self.target_languages.split(_checked(text)) for text in texts]
        sampled = self._sampler([self._processor.Normalize(text) for _, text in parts], alpha, operator.index(seed))
        return [self._prompted(code, ids) for (code, _), ids in zip(parts, sampled, strict=True)]

    def resample(self, sentences: Sequence[list[int]], alpha: float, seed: int) -> list[list[int]]:
        """`sample` for what `encode` has given. Each sentence keeps its prompt as it is."""
        prompts = list(map(self.prompt_table.leading, sentences))
        texts = (self.decode(ids[len(prompt) :]) for prompt, ids in zip(prompts, sentences, strict=True))
        sampled = self._sampler(list(map(self._processor.Normalize, texts)), alpha, seed)
        # The text behind an unknown id is lost, so such a sentence stays as it is.
        return [
            old if self.unknown_id in old else [*prompt, *new]
            for old, prompt, new in zip(sentences, prompts, sampled, strict=True)
        ]

    def tokenize(self, strings: tf.Tensor) -> tf.RaggedTensor:
        """`encode` for `tf.data` and `tf.function`: string[batch] → int32[batch, (pieces)]."""
        return self._tensor_tokenizer.tokenize(strings)

    def detokenize(self, ids: tf.RaggedTensor) -> tf.Tensor:
        """`decode` for `tf.data` and `tf.function`: int32[batch, (pieces)] → string[batch]."""
        return self._tensor_tokenizer.detokenize(ids)

    def get_config(self) -> dict[str, Any]:
        """Return the whole tokenizer as JSON-able values."""
        config = {"format_version": 1, **_stored(self._model_proto)}
        if self._vocabulary_proto is not None:
            config.update(format_version=2, vocabulary=_stored(self._vocabulary_proto))
        if self._language_prompts or self.target_languages.has_other_prompt:
            config.update(format_version=3, prompt=self.prompt, language_prompts=self._language_prompts)
        elif self._vocabulary_proto is not None:
            config.update(target_language=self.target_languages.default)
        return config

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Tokenizer:
        """Rebuild a tokenizer from the result of `get_config`."""
        try:
            check_format_version("The tokenizer", config["format_version"], _FORMAT_VERSION)
            model_proto = _restored(config)
            vocabulary_proto = (
                _restored(config["vocabulary"]) if "vocabulary" in config or config["format_version"] == 2 else None
            )
        except (KeyError, TypeError, ValueError) as error:
            raise ModelError(f"The tokenizer's configuration is damaged: {error!r}.") from error
        prompts = {name: config.get(name) for name in ("target_language", "prompt", "language_prompts")}
        return cls(model_proto, vocabulary_proto=vocabulary_proto, **prompts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tokenizer) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __reduce__(self) -> tuple[Callable[..., Tokenizer], tuple[dict[str, Any]]]:
        # Copies must leave out the cached TensorFlow resource, which cannot be copied.
        return self.from_config, (self.get_config(),)

    def __repr__(self) -> str:
        return f"<Tokenizer of {self.vocabulary_size} pieces>"

    def _encode_prompt(self, prompt: str) -> list[int]:
        """A tag is one piece of the vocabulary, which SentencePiece does not know."""
        if prompt in self._tags:
            return [self._vocabulary.PieceToId(prompt)]
        ids = self.segment(_checked(prompt))
        if self.unknown_id in ids and prompt not in self._language_prompts.values():
            raise SettingsError(f"The vocabulary lacks {self.unknown_text(prompt)!r}. Write the prompt without it.")
        return ids

    def _prompted(self, code: str | None, ids: list[int]) -> list[int]:
        return [*self.prompt_table.ids(code), *ids] if ids else ids

    @property
    def _identity(self) -> tuple[bytes, bytes | None, Prompts]:
        return self._model_proto, self._vocabulary_proto, self._prompts

    @cached_property
    def character_forms(self) -> CharacterForms:
        return CharacterForms(self.segment)

    @cached_property
    def _sampler(self) -> SegmentationSampler:
        return SegmentationSampler(Pieces.from_model_proto(self._model_proto, self._vocabulary_proto))

    @cached_property
    def _tensor_tokenizer(self) -> TensorTokenizer:
        return self.as_module()

    def as_module(self) -> TensorTokenizer:
        """Return a new `tf.Module` that tokenises and detokenises, for a SavedModel to hold."""
        from keras_transformer.text.tensor_tokenizer import TensorTokenizer

        return TensorTokenizer(self._model_proto, self._vocabulary_proto, self.prompt_table)


def tokenizer_pair(tokenizers: Tokenizer | Sequence[Tokenizer]) -> tuple[Tokenizer, Tokenizer]:
    """Return the source's and the target's tokenizer, given those two or one for both sides."""
    pair = tuple(tokenizers) if isinstance(tokenizers, Iterable) else (tokenizers, tokenizers)
    if len(pair) == 2 and all(isinstance(tokenizer, Tokenizer) for tokenizer in pair):
        source, target = pair
        # A prompt is for the source alone, also where one tokenizer serves both sides.
        return source, target if target.prompt is None else target.with_prompt(None)
    raise SettingsError("tokenizers must be one Tokenizer, or a list of two: the source's and the target's.")


def _load(model_proto: bytes) -> sentencepiece.SentencePieceProcessor:
    if not isinstance(model_proto, bytes) or not model_proto:
        raise ModelError("A tokenizer needs the bytes of a SentencePiece model. Make one with Tokenizer.train.")
    try:
        return sentencepiece.SentencePieceProcessor(model_proto=model_proto)
    except (RuntimeError, ValueError, OSError, IndexError) as error:
        raise ModelError("The vocabulary is damaged: it is not a SentencePiece model.") from error


def _stored(model_proto: bytes) -> dict[str, Any]:
    # A model with a changed or missing part often still parses, and then tokenises differently.
    checksum = hashlib.sha256(model_proto).hexdigest()
    return {"sentencepiece_model": base64.b64encode(model_proto).decode("ascii"), "sha256": checksum}


def _restored(stored: Mapping[str, Any]) -> bytes:
    model_proto = base64.b64decode(stored["sentencepiece_model"], validate=True)
    if hashlib.sha256(model_proto).hexdigest() != stored["sha256"]:
        raise ModelError("The vocabulary is damaged: it does not match its checksum.")
    return model_proto


def _checked(text: str) -> str:
    if not isinstance(text, str):
        raise DataError(f"The text is of type {type(text).__name__}. Pass a str.")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise DataError(f"The text has a lone surrogate at character {error.start + 1}. Check its encoding.") from error
    return text
