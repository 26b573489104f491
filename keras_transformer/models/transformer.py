"""The whole of the paper's Figure 1, as a functional Keras model."""

import dataclasses
from typing import Any, NamedTuple, Self

import keras
from keras import ops

from keras_transformer.errors import ModelError
from keras_transformer.layers import Decoder, Encoder, OutputProjection, PositionalEncoding, TokenEmbedding
from keras_transformer.layers.cache import CacheWrite, KeyValue, append
from keras_transformer.layers.dropout import Dropout
from keras_transformer.layers.registry import Tensor, serializable
from keras_transformer.models.config import IMPORT_FIELDS, TransformerConfig

# Version 2 adds the fields for imported models. A model that uses none of them is still written as version 1.
FORMAT_VERSION = 2


class Memory(NamedTuple):
    """What the decoder needs of a batch of source sentences."""

    blocks: tuple[KeyValue, ...]
    mask: Tensor  # [batch, source]


def check_format_version(found: Any, newest: int) -> None:
    """Refuse a stored model that a later release wrote."""
    if not isinstance(found, int) or found > newest:
        raise ModelError(f"The model has format version {found}, and this release reads up to {newest}. Upgrade it.")


@serializable
class Transformer(keras.Model):
    """An encoder-decoder from `{"source": ids, "target": ids}` to logits [batch, target, vocabulary].

    `source` is a sentence's ids and the end id. `target` is the start id and the translation's ids. The logits
    at a position predict the next id, so the labels are the translation's ids and the end id. All are padded on
    the right. The logits carry a Keras mask, so losses and metrics skip padding.

    >>> model = Transformer.from_preset("tiny", vocabulary_size=100)
    >>> tuple(model({"source": ops.array([[7, 8, 3]]), "target": ops.array([[2, 9]])}).shape)
    (1, 2, 100)
    """

    def __init__(
        self, config: TransformerConfig, name: str = "transformer", trainable: bool = True, dtype: Any = None
    ) -> None:
        def embedding(size: int, name: str) -> TokenEmbedding:
            return TokenEmbedding(
                size, config.width, config.pad_id, starts_with_pad=config.starts_with_pad, dtype=dtype, name=name
            )

        if config.target_vocabulary_size is None:
            source_embedding = target_embedding = embedding(config.vocabulary_size, "embedding")
        else:
            source_embedding = embedding(config.vocabulary_size, "source_embedding")
            target_embedding = embedding(config.target_vocabulary_size, "target_embedding")
        shared = ("num_heads", "inner_width", "dropout", "attention_dropout", "activation_dropout", "activation")
        options = {option: getattr(config, option) for option in (*shared, "norm_first")}
        positions = PositionalEncoding(dtype=dtype, name="positions")
        dropout = Dropout(config.dropout, dtype=dtype, name="embedding_dropout")
        encoder = Encoder(config.encoder_layers, **options, dtype=dtype, name="encoder")
        decoder = Decoder(config.decoder_layers, **options, dtype=dtype, name="decoder")
        projection = OutputProjection(
            target_embedding, config.tie_output, use_bias=config.output_bias, dtype=dtype, name="logits"
        )

        source = keras.Input((None,), dtype="int32", name="source")
        target = keras.Input((None,), dtype="int32", name="target")
        memory = encoder(dropout(positions(source_embedding(source))))
        hidden = decoder(dropout(positions(target_embedding(target))), memory)
        super().__init__(inputs={"source": source, "target": target}, outputs=projection(hidden), name=name)

        self.config = config
        self.source_embedding = source_embedding
        self.target_embedding = target_embedding
        self.positions = positions
        self.embedding_dropout = dropout
        self.encoder = encoder
        self.decoder = decoder
        self.projection = projection
        self.trainable = trainable

    @classmethod
    def from_preset(cls, preset: str, vocabulary_size: int, *, dtype: Any = None, **overrides: Any) -> Self:
        """Build `tiny`, `small`, `base` or `big`. Overrides are fields of `TransformerConfig`."""
        return cls(TransformerConfig.from_preset(preset, vocabulary_size=vocabulary_size, **overrides), dtype=dtype)

    def hidden_states(self, inputs: dict[str, Tensor], training: bool = False) -> Tensor:
        """Return the decoder's output [batch, target, width]: the model without its last layer."""
        source, target = (
            self.embedding_dropout(self.positions(embedding(inputs[name])), training=training)
            for name, embedding in (("source", self.source_embedding), ("target", self.target_embedding))
        )
        return self.decoder(target, self.encoder(source, training=training), training=training)

    def encode(self, source: Tensor) -> Memory:
        """Run the encoder on ids [batch, source], and project its output once for every decoder block."""
        mask = ops.not_equal(source, self.config.pad_id)
        encoded = self.encoder(self.positions(self.source_embedding(source)), mask=mask)
        return Memory(self.decoder.project(encoded), mask)

    def decode_step(
        self,
        tokens: Tensor,
        position: int | Tensor,
        cache: tuple[KeyValue, ...],
        memory: Memory,
        write: CacheWrite = append,
        *,
        visible: Tensor | None = None,
    ) -> tuple[Tensor, tuple[KeyValue, ...]]:
        """Return the logits [batch·beam, vocabulary] that follow tokens [batch·beam], and the new cache.

        The cache has a row for each hypothesis. With `visible` it has one for each sentence, whose hypotheses share
        it: see `MultiHeadAttention.step`.
        """
        inputs = self.positions(self.target_embedding(ops.expand_dims(tokens, 1)), start=position)
        if visible is not None:
            inputs = ops.reshape(inputs, (-1, visible.shape[1], self.config.width))
        hidden, cache = self.decoder.step(inputs, cache, position, memory.blocks, memory.mask, write, visible=visible)
        return self.projection(ops.reshape(hidden, (-1, self.config.width))), cache

    def get_config(self) -> dict[str, Any]:
        fields = {
            name: value for name, value in dataclasses.asdict(self.config).items() if value or name not in IMPORT_FIELDS
        }
        return {
            "format_version": 1 if fields.keys().isdisjoint(IMPORT_FIELDS) else 2,
            "name": self.name,
            "trainable": self.trainable,
            "dtype": self.decoder.dtype_policy.name,
            "config": fields,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        check_format_version(config.get("format_version"), FORMAT_VERSION)
        return cls(TransformerConfig(**config["config"]), config["name"], config["trainable"], config.get("dtype"))
