"""The projection from the decoder's output to logits (paper, section 3.4)."""

from typing import Any, Self

import keras
from keras import ops

from keras_transformer.layers.registry import Shape, Tensor, serializable
from keras_transformer.layers.token_embedding import TokenEmbedding


@serializable
class OutputProjection(keras.layers.Layer):
    """Turn [..., width] into float32 logits [..., vocabulary].

    Args:
        embedding: the target side's embedding.
        tied: use the embedding's own table, as in the paper. Otherwise learn a second one of its shape.

    >>> tuple(OutputProjection(TokenEmbedding(100, 8))(ops.ones((2, 5, 8))).shape)
    (2, 5, 100)
    """

    def __init__(self, embedding: TokenEmbedding, tied: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.tied = tied
        if not tied:
            embedding = TokenEmbedding(embedding.vocabulary_size, embedding.width, dtype=self.dtype_policy, name="own")
        self.embedding = embedding

    def build(self, input_shape: Shape) -> None:
        if not self.embedding.built:
            self.embedding.build(None)

    def call(self, inputs: Tensor) -> Tensor:
        rows = ops.reshape(inputs, (-1, self.embedding.width))
        logits = ops.matmul(rows, ops.transpose(ops.cast(self.embedding.table, inputs.dtype)))
        return ops.reshape(ops.cast(logits, "float32"), (*ops.shape(inputs)[:-1], self.embedding.vocabulary_size))

    def compute_output_spec(self, inputs: Tensor) -> keras.KerasTensor:
        return keras.KerasTensor((*inputs.shape[:-1], self.embedding.vocabulary_size), "float32")

    def get_config(self) -> dict[str, Any]:
        # Keras marks an object that one file holds twice, and loads it once: that keeps the tie.
        embedding = keras.saving.serialize_keras_object(self.embedding)
        return {**super().get_config(), "embedding": embedding, "tied": self.tied}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**{**config, "embedding": keras.saving.deserialize_keras_object(config["embedding"])})
