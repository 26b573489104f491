"""The whole of the paper's Figure 1, as a functional Keras model."""

import dataclasses
import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import keras
from keras import ops

from keras_transformer.base.format_version import check_format_version
from keras_transformer.base.memory import require_memory_for_model
from keras_transformer.layers import (
    Decoder,
    Encoder,
    LearnedPositions,
    OutputProjection,
    PositionalEncoding,
    TokenEmbedding,
)
from keras_transformer.layers.block import BLOCK_OPTIONS, OWN_LAYERS
from keras_transformer.layers.cache import AttentionCache, CacheWrite, CallbackCache, KeyValue, append
from keras_transformer.layers.dropout import Dropout
from keras_transformer.layers.registry import Tensor, serializable
from keras_transformer.models.config import IMPORT_FIELDS, MODEL_FORMAT_VERSION, TransformerConfig

# A model is written in the oldest version that can hold it. These are the fields that each later version adds.
# Version 3 also adds the user's own layers, and all activations but the first three.
_ADDED_FIELDS = {
    2: IMPORT_FIELDS,
    3: (
        *("norm", "epsilon", "positions", "max_positions", "relative_buckets", "relative_max_distance"),
        *("gated", "use_bias", "head_width", "num_key_value_heads"),
    ),
}
_FIRST_ACTIVATIONS = ("relu", "gelu", "swish")


class Memory(NamedTuple):
    """What the decoder needs of a batch of source sentences."""

    blocks: tuple[KeyValue, ...]
    mask: Tensor  # [batch, source], or None if no sentence is padded


@dataclass(frozen=True)
class InputPath:
    """The layers between one side's ids and its stack. The model holds them, and this only calls them."""

    embedding: TokenEmbedding
    positions: PositionalEncoding | LearnedPositions | None
    dropout: Dropout

    def __call__(self, ids: Tensor, start: int | Tensor = 0, **training: bool) -> Tensor:
        """Turn ids [batch, length], the first of which is at position `start`, into [batch, length, width]."""
        x = self.embedding(ids)
        if self.positions is not None:
            x = self.positions(x, start=start)
        return self.dropout(x, **training)


@serializable
class Transformer(keras.Model):
    """An encoder-decoder from `{"source": ids, "target": ids}` to logits [batch, target, vocabulary].

    `source` is a sentence's ids and the end id. `target` is the start id and the translation's ids. The logits
    at a position predict the next id, so the labels are the translation's ids and the end id. All are padded on
    the right. The logits carry a Keras mask, so losses and metrics skip padding.

    `attention_layer`, `feed_forward_layer` and `norm_layer` put your own layers into every block: see `EncoderBlock`.

    >>> model = Transformer.from_preset("tiny", vocabulary_size=100)
    >>> tuple(model({"source": ops.array([[7, 8, 3]]), "target": ops.array([[2, 9]])}).shape)
    (1, 2, 100)
    """

    def __init__(
        self,
        config: TransformerConfig,
        name: str = "transformer",
        trainable: bool = True,
        dtype: Any = None,
        *,
        attention_layer: Any = None,
        feed_forward_layer: Any = None,
        norm_layer: Any = None,
    ) -> None:
        require_memory_for_model(config.count_parameters())
        embed_source, embed_target = _input_paths(config, dtype)
        options = {
            name: getattr(config, name) for name in (*BLOCK_OPTIONS, "relative_buckets", "relative_max_distance")
        }
        options.update(attention_layer=attention_layer, feed_forward_layer=feed_forward_layer, norm_layer=norm_layer)
        options.update(positions=config.positions if embed_source.positions is None else None, dtype=dtype)
        encoder = Encoder(config.encoder_layers, **options, name="encoder")
        decoder = Decoder(config.decoder_layers, **options, name="decoder")
        projection = OutputProjection(
            embed_target.embedding, config.tie_output, use_bias=config.output_bias, dtype=dtype, name="logits"
        )

        source = keras.Input((None,), dtype="int32", name="source")
        target = keras.Input((None,), dtype="int32", name="target")
        memory = encoder(embed_source(source))
        hidden = decoder(embed_target(target), memory)
        super().__init__(inputs={"source": source, "target": target}, outputs=projection(hidden), name=name)

        self.config = config
        self.embed_source = embed_source
        self.embed_target = embed_target
        self.source_embedding = embed_source.embedding
        self.target_embedding = embed_target.embedding
        self.positions = embed_source.positions
        self.embedding_dropout = embed_source.dropout
        self.encoder = encoder
        self.decoder = decoder
        self.projection = projection
        self.trainable = trainable

    @classmethod
    def from_preset(cls, preset: str, vocabulary_size: int, *, dtype: Any = None, **overrides: Any) -> Self:
        """Build `tiny`, `small`, `base` or `big`. Overrides are `TransformerConfig` fields, or your layers."""
        own_layers = {name: overrides.pop(name) for name in OWN_LAYERS if name in overrides}
        config = TransformerConfig.from_preset(preset, vocabulary_size=vocabulary_size, **overrides)
        return cls(config, dtype=dtype, **own_layers)

    def hidden_states(self, inputs: dict[str, Tensor], training: bool = False) -> Tensor:
        """Return the decoder's output [batch, target, width]: the model without its last layer."""
        source = self.embed_source(inputs["source"], training=training)
        target = self.embed_target(inputs["target"], training=training)
        return self.decoder(target, self.encoder(source, training=training), training=training)

    def encode(self, source: Tensor) -> Memory:
        """Run the encoder on ids [batch, source], and project its output once for every decoder block."""
        mask = ops.not_equal(source, self.config.pad_id)
        return Memory(self.decoder.project(self.encoder(self.embed_source(source), mask=mask)), mask)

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
        caches = [CallbackCache(stored, position, write, visible) for stored in cache]
        by_row = ops.reshape(tokens, (-1, 1 if visible is None else visible.shape[1]))
        logits, updated = self.decode(by_row, caches, memory)
        return logits, tuple(each.stored for each in updated)

    def decode(
        self, tokens: Tensor, caches: Sequence[AttentionCache], memory: Memory
    ) -> tuple[Tensor, list[AttentionCache]]:
        """`decode_step` for any kind of cache. tokens is [rows of the cache, hypotheses in a row]."""
        states, updated = self.decode_states(tokens, caches, memory)
        return self.projection(states), updated

    def decode_states(
        self, tokens: Tensor, caches: Sequence[AttentionCache], memory: Memory
    ) -> tuple[Tensor, list[AttentionCache]]:
        """`decode` without the output layer. The states are [batch·beam, width]."""
        # All tokens are at the same position, so each is embedded as a sequence of its own.
        inputs = self.embed_target(ops.reshape(tokens, (-1, 1)), caches[0].position)
        inputs = ops.reshape(inputs, (-1, tokens.shape[1], self.config.width))
        hidden, updated = self.decoder.decode(inputs, caches, memory.blocks, memory.mask)
        return ops.reshape(hidden, (-1, self.config.width)), updated

    def get_config(self) -> dict[str, Any]:
        fields, version = dataclasses.asdict(self.config), 1
        for added_in, names in _ADDED_FIELDS.items():
            for name in names:
                if fields[name] == getattr(TransformerConfig, name):
                    del fields[name]
                else:
                    version = added_in
        own_layers = {name: layer for name, layer in self.decoder.get_config().items() if name in OWN_LAYERS and layer}
        return {
            "format_version": 3 if own_layers or self.config.activation not in _FIRST_ACTIVATIONS else version,
            "name": self.name,
            "trainable": self.trainable,
            "dtype": self.decoder.dtype_policy.name,
            "config": fields,
            **own_layers,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        """A key that a subclass's `get_config` adds goes to its `__init__`."""
        options = dict(config)
        check_format_version("The model", options.pop("format_version", None), MODEL_FORMAT_VERSION)
        shape = TransformerConfig(**options.pop("config"))
        parameters = inspect.signature(cls.__init__).parameters
        if all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters.values()):
            options = {name: value for name, value in options.items() if name in parameters}
        try:
            return cls(shape, **options)
        except TypeError as error:
            if "multiple values for keyword argument" not in str(error):
                raise
            # The subclass passes layers of its own on, together with its **kwargs.
            return cls(shape, **{name: value for name, value in options.items() if name not in OWN_LAYERS})


def _input_paths(config: TransformerConfig, dtype: Any) -> tuple[InputPath, InputPath]:
    """Return the source's and the target's. They share all that they can, except learned positions."""

    def embedding(size: int, name: str) -> TokenEmbedding:
        return TokenEmbedding(
            size, config.width, config.pad_id, starts_with_pad=config.starts_with_pad, dtype=dtype, name=name
        )

    if config.target_vocabulary_size is None:
        source = target = embedding(config.vocabulary_size, "embedding")
    else:
        source = embedding(config.vocabulary_size, "source_embedding")
        target = embedding(config.target_vocabulary_size, "target_embedding")
    source_positions = target_positions = None
    if config.positions == "sinusoidal":
        source_positions = target_positions = PositionalEncoding(dtype=dtype, name="positions")
    elif config.positions == "learned":
        source_positions = LearnedPositions(config.max_positions, dtype=dtype, name="source_positions")
        target_positions = LearnedPositions(config.max_positions, dtype=dtype, name="target_positions")
    dropout = Dropout(config.dropout, dtype=dtype, name="embedding_dropout")
    return InputPath(source, source_positions, dropout), InputPath(target, target_positions, dropout)
