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
        use_bias: add a learned number to each id's logit.

    >>> tuple(OutputProjection(TokenEmbedding(100, 8))(ops.ones((2, 5, 8))).shape)
    (2, 5, 100)
    """

    def __init__(self, embedding: TokenEmbedding, tied: bool = True, *, use_bias: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.tied = tied
        self.use_bias = use_bias
        if not tied:
            embedding = TokenEmbedding(embedding.vocabulary_size, embedding.width, dtype=self.dtype_policy, name="own")
        self.embedding = embedding

    def build(self, input_shape: Shape) -> None:
        if not self.embedding.built:
            self.embedding.build(None)
        if self.use_bias:
            self.bias = self.add_weight((self.embedding.vocabulary_size,), "zeros", name="bias", autocast=False)

    def call(self, inputs: Tensor) -> Tensor:
        rows = ops.reshape(inputs, (-1, self.embedding.width))
        logits = ops.matmul(rows, ops.transpose(ops.cast(self.embedding.table, inputs.dtype)))
        logits = ops.cast(logits, "float32")
        if self.use_bias:
            logits = ops.add(logits, ops.cast(self.bias, "float32"))
        return ops.reshape(logits, (*ops.shape(inputs)[:-1], self.embedding.vocabulary_size))

    def compute_output_spec(self, inputs: Tensor) -> keras.KerasTensor:
        return keras.KerasTensor((*inputs.shape[:-1], self.embedding.vocabulary_size), "float32")

    def get_config(self) -> dict[str, Any]:
        # Keras marks an object that one file holds twice, and loads it once: that keeps the tie.
        embedding = keras.saving.serialize_keras_object(self.embedding)
        return {**super().get_config(), "embedding": embedding, "tied": self.tied, "use_bias": self.use_bias}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**{**config, "embedding": keras.saving.deserialize_keras_object(config["embedding"])})
