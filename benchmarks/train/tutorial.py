"""Keras as tutorials use it: stock layers, one-hot labels, and batches of 64 random sentences."""

import keras
from keras import layers, ops

from benchmarks.train.keras_fit import fit_on
from benchmarks.train.protocol import LEARNING_RATE, SMOOTHING, read_job, serve
from keras_transformer import TransformerConfig
from keras_transformer.layers import OutputProjection, PositionalEncoding, TokenEmbedding
from keras_transformer.layers.registry import Tensor


def build(config: TransformerConfig) -> keras.Model:
    def add_and_norm(x: Tensor, update: Tensor) -> Tensor:
        return layers.LayerNormalization()(layers.Add()([x, layers.Dropout(config.dropout)(update)]))

    def attend(x: Tensor, memory: Tensor, causal: bool = False) -> Tensor:
        attention = layers.MultiHeadAttention(config.num_heads, config.width // config.num_heads)
        return add_and_norm(x, attention(x, memory, use_causal_mask=causal))

    def feed_forward(x: Tensor) -> Tensor:
        return add_and_norm(x, layers.Dense(config.width)(layers.Dense(config.inner_width, "relu")(x)))

    inputs = {name: keras.Input((None,), dtype="int32", name=name) for name in ("source", "target")}
    embedding = TokenEmbedding(config.vocabulary_size, config.width)
    memory, x = (layers.Dropout(config.dropout)(PositionalEncoding()(embedding(ids))) for ids in inputs.values())
    for _ in range(config.encoder_layers):
        memory = feed_forward(attend(memory, memory))
    for _ in range(config.decoder_layers):
        x = feed_forward(attend(attend(x, x, causal=True), memory))
    return keras.Model(inputs, OutputProjection(embedding)(x))


def one_hot_loss(labels: Tensor, logits: Tensor) -> Tensor:
    wanted = ops.one_hot(ops.cast(labels, "int32"), logits.shape[-1])
    return keras.losses.categorical_crossentropy(wanted, logits, from_logits=True, label_smoothing=SMOOTHING)


def main() -> None:
    job = read_job()
    model = build(TransformerConfig(**job["config"]))
    model.compile(keras.optimizers.Adam(LEARNING_RATE), one_hot_loss)
    serve(lambda batches: fit_on(model, batches), model.count_params())


if __name__ == "__main__":
    main()
