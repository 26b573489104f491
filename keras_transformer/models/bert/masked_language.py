"""BERT's masked-language head."""

from typing import Any

import keras
from keras import ops

from keras_transformer.layers.layer_norm import LayerNorm
from keras_transformer.layers.registry import Shape, Tensor


class MaskedLanguageHead(keras.layers.Layer):
    """LayerNorm(GELU(x·W + b))·Eᵀ + bias: from [batch, length, width] to float32 [batch, length, vocabulary].

    E is the table of the token embedding, which the head shares.
    """

    def __init__(self, embedding: keras.layers.Embedding, epsilon: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.embedding = embedding
        self.dense = keras.layers.Dense(embedding.output_dim, "gelu", dtype=self.dtype_policy, name="dense")
        self.norm = LayerNorm(epsilon, dtype=self.dtype_policy, name="norm")

    def build(self, input_shape: Shape) -> None:
        self.dense.build(input_shape)
        self.norm.build(input_shape)
        self.bias = self.add_weight((self.embedding.input_dim,), "zeros", name="bias", autocast=False)

    def call(self, inputs: Tensor) -> Tensor:
        rows = self.norm(self.dense(ops.reshape(inputs, (-1, self.embedding.output_dim))))
        logits = ops.matmul(rows, ops.transpose(ops.cast(self.embedding.embeddings, rows.dtype)))
        logits = ops.cast(logits, "float32") + ops.cast(self.bias, "float32")
        return ops.reshape(logits, (*ops.shape(inputs)[:-1], self.embedding.input_dim))

    def compute_output_spec(self, inputs: Tensor) -> keras.KerasTensor:
        return keras.KerasTensor((*inputs.shape[:-1], self.embedding.input_dim), "float32")
