"""The encoder-only model (BERT, Devlin et al. 2019): the left half of Figure 1, as a functional Keras model."""

import dataclasses
from typing import TYPE_CHECKING, Any, Self

import keras
from keras import ops

from keras_transformer.base.format_version import check_format_version
from keras_transformer.base.memory import require_memory_for_model
from keras_transformer.errors import ModelError
from keras_transformer.layers.dropout import Dropout
from keras_transformer.layers.encoder import Encoder
from keras_transformer.layers.layer_norm import LayerNorm
from keras_transformer.layers.learned_positions import LearnedPositions
from keras_transformer.layers.registry import Tensor, serializable
from keras_transformer.models.bert.config import BertConfig
from keras_transformer.models.bert.masked_language import MaskedLanguageHead
from keras_transformer.models.stored_weights import refuse_unused_weights

if TYPE_CHECKING:
    from keras_transformer.text.wordpiece import WordPieceTokenizer

FORMAT_VERSION = 1


@serializable
class Bert(keras.Model):
    """An encoder from `{"ids": [batch, length], "segments": [batch, length]}` to what `config.head` names.

    - `hidden_states`: the last block's output, [batch, length, width].
    - `pooled`: tanh(h·W + b) of the first token's hidden state h, [batch, width].
    - `masked_language`: logits for the token at each position, [batch, length, vocabulary].
    - `classifier`: logits from the pooled state, [batch, classes].

    `ids` are padded on the right with `config.pad_id`. An output with a length carries a Keras mask. `segments` is
    1 in the second text of a pair and 0 elsewhere.

    Args:
        config: the model's shape and head.
        tokenizer: what makes these inputs from text. The model does not call it, but keeps it in its `.keras` file.

    >>> model = Bert(BertConfig(vocabulary_size=100, num_layers=1, width=24, head="classifier", classes=3))
    >>> tuple(model({"ids": ops.array([[2, 7, 3]]), "segments": ops.array([[0, 0, 0]])}).shape)
    (1, 3)
    """

    def __init__(
        self,
        config: BertConfig,
        tokenizer: "WordPieceTokenizer | None" = None,
        *,
        name: str = "bert",
        trainable: bool = True,
        dtype: Any = None,
    ) -> None:
        require_memory_for_model(config.count_parameters())
        if tokenizer is not None:
            _check_tokenizer(tokenizer, config)
        # Unlike the paper's `TokenEmbedding`, these are not multiplied by √width.
        tokens, segments = (
            keras.layers.Embedding(size, config.width, _initializer(), dtype=dtype, name=f"{kind}_embedding")
            for kind, size in (("token", config.vocabulary_size), ("segment", config.num_segments))
        )
        options = ("num_layers", "num_heads", "inner_width", "dropout", "attention_dropout", "epsilon")
        # Keras's "gelu" is the exact one, not the approximation by tanh.
        encoder = Encoder(
            **{option: getattr(config, option) for option in options}, activation="gelu", dtype=dtype, name="encoder"
        )

        inputs = {key: keras.Input((None,), dtype="int32", name=key) for key in ("ids", "segments")}
        x = tokens(inputs["ids"]) + segments(inputs["segments"])
        x = LearnedPositions(config.max_length, dtype=dtype, name="positions")(x)
        x = LayerNorm(config.epsilon, dtype=dtype, name="embedding_norm")(x)
        x = Dropout(config.dropout, dtype=dtype, name="embedding_dropout")(x)
        hidden = encoder(x, mask=ops.not_equal(inputs["ids"], config.pad_id))
        super().__init__(inputs=inputs, outputs=_head(hidden, config, tokens, dtype), name=name)

        self.config = config
        self.tokenizer = tokenizer
        self.trainable = trainable
        self._awaits_its_weights = False

    def get_config(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "name": self.name,
            "trainable": self.trainable,
            "dtype": self.get_layer("encoder").dtype_policy.name,
            "config": dataclasses.asdict(self.config),
            "tokenizer": keras.saving.serialize_keras_object(self.tokenizer),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        check_format_version("The model", config.get("format_version"), FORMAT_VERSION)
        tokenizer = keras.saving.deserialize_keras_object(config["tokenizer"])
        options = {option: config[option] for option in ("name", "trainable", "dtype")}
        model = cls(BertConfig(**config["config"]), tokenizer, **options)
        model._awaits_its_weights = True
        return model

    def load_own_variables(self, store: Any) -> None:
        # A file's weights must all fit its own configuration. `load_weights` may take a part of another model's.
        if self._awaits_its_weights:
            self._awaits_its_weights = False
            refuse_unused_weights(self, store)
        super().load_own_variables(store)


def _head(hidden: Tensor, config: BertConfig, tokens: keras.layers.Embedding, dtype: Any) -> Tensor:
    if config.head == "hidden_states":
        return hidden
    if config.head == "masked_language":
        return MaskedLanguageHead(tokens, config.epsilon, dtype=dtype, name="masked_language")(hidden)
    pooler = keras.layers.Dense(config.width, "tanh", kernel_initializer=_initializer(), dtype=dtype, name="pooler")
    pooled = pooler(hidden[:, 0])
    if config.head == "pooled":
        return pooled
    pooled = Dropout(config.dropout, dtype=dtype, name="classifier_dropout")(pooled)
    classifier = keras.layers.Dense(
        config.classes, kernel_initializer=_initializer(), dtype="float32", name="classifier"
    )
    return classifier(pooled)


def _initializer() -> keras.Initializer:
    return keras.initializers.TruncatedNormal(stddev=0.02)


def _check_tokenizer(tokenizer: "WordPieceTokenizer", config: BertConfig) -> None:
    size, pad_id, length = len(tokenizer.vocabulary), tokenizer.pad_id, tokenizer.max_length
    # Some checkpoints round their embedding up beyond the vocabulary.
    if size > config.vocabulary_size or pad_id != config.pad_id or length > config.max_length:
        raise ModelError(
            f"The tokenizer has {size} ids, pads with {pad_id} and allows {length} tokens, but the model has "
            f"{config.vocabulary_size}, pads with {config.pad_id} and allows {config.max_length}. "
            "Use the tokenizer that belongs to the model."
        )
