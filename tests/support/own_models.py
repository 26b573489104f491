"""Layers and models as users write them. Tests import this module, and name it with `--import`."""

import keras
from keras import ops

import keras_transformer as kt
from keras_transformer import layers
from keras_transformer.layers.masks import combine_masks

register = keras.saving.register_keras_serializable(package="own")
SMALL = {"encoder_layers": 1, "decoder_layers": 2, "width": 16, "inner_width": 24, "num_heads": 4, "dropout": 0.0}


def randomized(model, seed=0):
    """The converter drops biases of 0 and gains of 1, and a relative bias starts at 0."""
    generator = keras.random.SeedGenerator(seed)
    for weight in model.weights:
        weight.assign_add(keras.random.normal(weight.shape, stddev=0.1, seed=generator))
    return model


@register
def squared_relu(x):
    return ops.square(ops.relu(x))


@register
class Highway(keras.layers.Layer):
    """A feed-forward network whose sublayers are built by its first call."""

    def build(self, shape):
        self.gate, self.update = keras.layers.Dense(shape[-1], "sigmoid"), keras.layers.Dense(shape[-1], "tanh")

    def call(self, x):
        return self.gate(x) * self.update(x)


@register
class DynamicTanh(keras.layers.Layer):
    """Takes the place of a norm."""

    def build(self, shape):
        self.slope = self.add_weight((), keras.initializers.Constant(0.5))
        self.gain = self.add_weight(shape[-1:], "ones")

    def call(self, x):
        return ops.tanh(x * self.slope) * self.gain


@register
class CosineAttention(layers.ScaledDotProductAttention):
    def call(self, query, key, value, attention_mask=None, **options):
        query, key = (x * ops.rsqrt(ops.sum(x * x, axis=-1, keepdims=True) + 1e-6) for x in (query, key))
        return super().call(8 * query, key, value, attention_mask, **options)


@register
class CosineHeads(layers.MultiHeadAttention):
    def __init__(self, num_heads, **kwargs):
        super().__init__(num_heads, **kwargs)
        self.attention = CosineAttention(dtype=self.dtype_policy)


@register
class CausalConvolution(keras.layers.Layer):
    """A feed-forward network that reads the position before too, which a cached step cannot show it."""

    def build(self, shape):
        self.dense = keras.layers.Dense(shape[-1], "relu")

    def call(self, x):
        return self.dense(x + ops.pad(x, [[0, 0], [1, 0], [0, 0]])[:, :-1])


class WindowScores(layers.ScaledDotProductAttention):
    """Takes a token's index for its position, which it is not in a step."""

    def call(self, query, key, value, attention_mask=None, **options):
        offsets = ops.arange(ops.shape(query)[2])[:, None] - ops.arange(ops.shape(key)[2])
        return super().call(query, key, value, combine_masks(attention_mask, ops.abs(offsets) < 16), **options)


class MaskedScores(layers.ScaledDotProductAttention):
    """Needs a mask, which a step may not have."""

    def call(self, query, key, value, attention_mask=None, **options):
        return super().call(query, key, value, ops.logical_and(attention_mask, True), **options)


def heads_with(scores):
    class Heads(layers.MultiHeadAttention):
        def __init__(self, num_heads, **kwargs):
            super().__init__(num_heads, **kwargs)
            self.attention = scores()

    return Heads(4)


class EncoderSeesPadding(kt.Transformer):
    def __init__(self, config):
        super().__init__(config)
        self.encoder.blocks[0].feed_forward.inner_dense.activation = lambda rows: rows + ops.mean(rows, axis=0)


class CutsLongSources(kt.Transformer):
    def call(self, inputs, training=None, mask=None):
        return super().call({**inputs, "source": inputs["source"][:, :64]}, training=training)


@register
class SoftmaxHead(kt.Transformer):
    def __init__(self, config, **kwargs):
        super().__init__(config, **kwargs)
        self.head = keras.layers.Dense(config.vocabulary_size, "softmax")

    def call(self, inputs, training=None, mask=None):
        return self.head(super().call(inputs, training=training))


class UnregisteredTanh(kt.Transformer):
    def __init__(self, config, **kwargs):
        super().__init__(config, **kwargs)
        for block in (*self.encoder.blocks, *self.decoder.blocks):
            block.feed_forward.inner_dense.activation = keras.activations.tanh


@register
class Tanh(UnregisteredTanh):
    pass


@register
class WithHighway(kt.Transformer):
    def __init__(self, config, **kwargs):
        super().__init__(config, feed_forward_layer=Highway(), **kwargs)


@register
class Sharper(kt.Transformer):
    def __init__(self, config, factor=2.0, **kwargs):
        super().__init__(config, **kwargs)
        self.factor = factor

    def call(self, inputs, training=None, mask=None):
        return self.factor * super().call(inputs, training=training)

    def get_config(self):
        return {**super().get_config(), "factor": self.factor}


class OwnTrainStep(kt.Transformer):
    def __init__(self, config):
        super().__init__(config)

    def train_step(self, data):
        return {**super().train_step(data), "mine": 1.0}


def _inputs(length=None, dtype="int32"):
    return {name: keras.Input((length,), dtype=dtype, name=name) for name in ("source", "target")}


def of_our_layers(source_size, target_size):
    inputs, positions = _inputs(), layers.PositionalEncoding()
    embedding = layers.TokenEmbedding(target_size, 32)
    memory = layers.Encoder(1, 2, 48, dropout=0.0)(positions(layers.TokenEmbedding(source_size, 32)(inputs["source"])))
    hidden = layers.Decoder(1, 2, 48, dropout=0.0)(positions(embedding(inputs["target"])), memory)
    return keras.Model(inputs, layers.OutputProjection(embedding)(hidden))


@register
class TokensAndPositions(keras.layers.Layer):
    def __init__(self, vocabulary_size, positions, **kwargs):
        super().__init__(**kwargs)
        self.tokens, self.positions = keras.layers.Embedding(vocabulary_size, 32), keras.layers.Embedding(positions, 32)

    def call(self, ids):
        return self.tokens(ids) + self.positions(ops.arange(ops.shape(ids)[-1]))

    def compute_mask(self, ids, mask=None):
        return ops.not_equal(ids, 0)


def of_stock_layers(source_size, target_size, length=None):
    """As in keras.io's tutorial: int64 ids in a list, 24 learned positions, spare ids, and a softmax at the end."""

    def add_and_norm(x, update):
        return keras.layers.LayerNormalization()(x + update)

    def feed_forward(x):
        return add_and_norm(x, keras.layers.Dense(32)(keras.layers.Dense(48, "relu")(x)))

    source, target = _inputs(length, "int64").values()
    x = TokensAndPositions(source_size, 24)(source)
    memory = feed_forward(add_and_norm(x, keras.layers.MultiHeadAttention(2, 16)(x, x)))
    x = TokensAndPositions(target_size + 5, 24)(target)
    x = add_and_norm(x, keras.layers.MultiHeadAttention(2, 16)(x, x, use_causal_mask=True))
    x = feed_forward(add_and_norm(x, keras.layers.MultiHeadAttention(2, 16)(x, memory)))
    return keras.Model([source, target], keras.layers.Dense(target_size + 5, "softmax")(keras.layers.Dropout(0.1)(x)))


def of_fixed_length(source_size, target_size):
    return of_stock_layers(source_size, target_size, length=20)


def recurrent(source_size, target_size):
    inputs = _inputs()
    source = keras.layers.Embedding(source_size, 32, mask_zero=True)(inputs["source"])
    memory = keras.layers.Bidirectional(keras.layers.GRU(16, return_sequences=True))(source)
    states = keras.layers.GRU(32, return_sequences=True)(keras.layers.Embedding(target_size, 32)(inputs["target"]))
    context = layers.AdditiveAttention(16)(states, memory)
    return keras.Model(inputs, keras.layers.Dense(target_size)(keras.layers.Concatenate()([states, context])))


@register
class Subclassed(keras.Model):
    """It has no weights until it is called."""

    def __init__(self, source_size, target_size, **kwargs):
        super().__init__(**kwargs)
        self.source, self.target = keras.layers.Embedding(source_size, 32), keras.layers.Embedding(target_size, 32)
        self.encoder = keras.layers.LSTM(32, return_sequences=True, return_state=True)
        self.decoder = keras.layers.LSTM(32, return_sequences=True)
        self.attention, self.logits = keras.layers.AdditiveAttention(), keras.layers.Dense(target_size)

    def call(self, inputs):
        memory, *state = self.encoder(self.source(inputs["source"]))
        states = self.decoder(self.target(inputs["target"]), initial_state=state)
        return self.logits(states + self.attention([states, memory]))

    def get_config(self):
        return {**super().get_config(), "source_size": self.source.input_dim, "target_size": self.target.input_dim}
