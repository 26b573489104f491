"""The subword tokenizer. Importing it imports neither TensorFlow nor Keras."""

from __future__ import annotations

import base64
import hashlib
import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import sentencepiece

from keras_transformer.errors import DataError, ModelError, SettingsError
from keras_transformer.text.normalization import UNPRINTABLE
from keras_transformer.text.pieces import Pieces
from keras_transformer.text.sampling import SegmentationSampler
from keras_transformer.text.vocabulary_training import train_unigram_model

if TYPE_CHECKING:
    import tensorflow as tf

    from keras_transformer.text.tensor_tokenizer import TensorTokenizer

_FORMAT_VERSION = 1
_UNPRINTABLE_TO_SPACE = dict.fromkeys(UNPRINTABLE, " ")


class Tokenizer:
    """Turns text into subword ids and back.

    Args:
        model_proto: A serialised SentencePiece model. `Tokenizer.train` makes one.

    Example:
        >>> tokenizer = Tokenizer.train(["我喜欢猫。", "I like cats."])
        >>> tokenizer.decode(tokenizer.encode("I like 狗。"))
        'I like 狗。'
    """

    def __init__(self, model_proto: bytes) -> None:
        if not isinstance(model_proto, bytes) or not model_proto:
            raise ModelError("A tokenizer needs the bytes of a SentencePiece model. Make one with Tokenizer.train.")
        self._model_proto = model_proto
        try:
            self._processor = sentencepiece.SentencePieceProcessor(model_proto=model_proto)
        except (RuntimeError, ValueError, OSError, IndexError) as error:
            raise ModelError("The vocabulary is damaged: it is not a SentencePiece model.") from error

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
    def vocabulary_size(self) -> int:
        return self._processor.GetPieceSize()

    @property
    def pad_id(self) -> int:
        return self._processor.pad_id()

    @property
    def unknown_id(self) -> int:
        return self._processor.unk_id()

    @property
    def start_id(self) -> int:
        return self._processor.bos_id()

    @property
    def end_id(self) -> int:
        return self._processor.eos_id()

    def encode(self, text: str) -> list[int]:
        """Return the ids of the most probable segmentation, with no start or end id."""
        return self._processor.Encode(_checked(text))

    def decode(self, ids: Iterable[int]) -> str:
        """Return one line of text. Padding, start and end give nothing, and each broken byte gives U+FFFD."""
        try:
            text = self._processor.DecodeIds([operator.index(piece_id) for piece_id in ids])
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
        normalized = [self._processor.Normalize(_checked(text)) for text in texts]
        return self._sampler(normalized, alpha, operator.index(seed))

    def tokenize(self, strings: tf.Tensor) -> tf.RaggedTensor:
        """`encode` for `tf.data` and `tf.function`: string[batch] → int32[batch, (pieces)]."""
        return self._tensor_tokenizer.tokenize(strings)

    def detokenize(self, ids: tf.RaggedTensor) -> tf.Tensor:
        """`decode` for `tf.data` and `tf.function`: int32[batch, (pieces)] → string[batch]."""
        return self._tensor_tokenizer.detokenize(ids)

    def get_config(self) -> dict[str, Any]:
        """Return the whole tokenizer as JSON-able values."""
        return {
            "format_version": _FORMAT_VERSION,
            "sentencepiece_model": base64.b64encode(self._model_proto).decode("ascii"),
            # A model with a changed or missing part often still parses, and then tokenises differently.
            "sha256": hashlib.sha256(self._model_proto).hexdigest(),
        }

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Tokenizer:
        """Rebuild a tokenizer from the result of `get_config`."""
        try:
            if config["format_version"] > _FORMAT_VERSION:
                raise ModelError(
                    f"The tokenizer has format version {config['format_version']}, and this release reads up to "
                    f"{_FORMAT_VERSION}. Upgrade keras-transformer-nmt."
                )
            model_proto = base64.b64decode(config["sentencepiece_model"], validate=True)
            checksum = config["sha256"]
        except (KeyError, TypeError, ValueError) as error:
            raise ModelError(f"The tokenizer's configuration is damaged: {error!r}.") from error
        if hashlib.sha256(model_proto).hexdigest() != checksum:
            raise ModelError("The vocabulary is damaged: it does not match its checksum.")
        return cls(model_proto)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tokenizer) and self._model_proto == other._model_proto

    def __hash__(self) -> int:
        return hash(self._model_proto)

    def __reduce__(self) -> tuple[type[Tokenizer], tuple[bytes]]:
        # Copies must leave out the cached TensorFlow resource, which cannot be copied.
        return type(self), (self._model_proto,)

    def __repr__(self) -> str:
        return f"<Tokenizer of {self.vocabulary_size} pieces>"

    @cached_property
    def _sampler(self) -> SegmentationSampler:
        return SegmentationSampler(Pieces.from_model_proto(self._model_proto))

    @cached_property
    def _tensor_tokenizer(self) -> TensorTokenizer:
        from keras_transformer.text.tensor_tokenizer import TensorTokenizer

        return TensorTokenizer(self)


def _checked(text: str) -> str:
    if not isinstance(text, str):
        raise DataError(f"The text is of type {type(text).__name__}. Pass a str.")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise DataError(f"The text has a lone surrogate at character {error.start + 1}. Check its encoding.") from error
    return text
