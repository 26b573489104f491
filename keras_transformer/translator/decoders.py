"""A model as the step function of a search: with a cache of keys and values, or run whole for each token."""

from typing import Any

import tensorflow as tf

from keras_transformer.decoding.task import Cache, Step
from keras_transformer.layers.cache import AttentionCache
from keras_transformer.layers.output_projection import OutputProjection
from keras_transformer.models.adapter import ModelAdapter
from keras_transformer.models.transformer import Transformer


def cached_decoder(model: Transformer, source: tf.Tensor, beam: int) -> tuple[Step, Cache]:
    """Return a step for which each hypothesis owns its keys and values, and the cache to start with.

    The cache is copied at each step. The shared one of TFLite is slower in TensorFlow, whose kernels for its attention
    cost more than these copies.
    """

    def regroup(blocks: Any, *sizes: Any) -> Any:
        def reshape(part: tf.Tensor) -> tf.Tensor:
            return tf.reshape(part, [*sizes, part.shape[-3], tf.shape(part)[-2], part.shape[-1]])

        return tf.nest.map_structure(reshape, blocks)

    def step(tokens: tf.Tensor, position: tf.Tensor, cache: Cache) -> tuple[tf.Tensor, Cache]:
        caches = [AttentionCache(stored, position) for stored in regroup(cache.own, tf.size(tokens))]
        states, updated = model.decode_states(tf.reshape(tokens, [-1, 1]), caches, cache.shared)
        own = regroup(tuple(each.stored for each in updated), tf.shape(tokens)[0], beam)
        return _logits(model.projection, states), cache._replace(own=own)

    batch = tf.shape(source)[0]
    return step, Cache(regroup(model.decoder.empty_cache(batch * beam), batch, beam), model.encode(source))


def uncached_decoder(adapter: ModelAdapter, source: tf.Tensor, beam: int, longest: tf.Tensor) -> tuple[Step, Cache]:
    """Return a step that runs the model on all tokens so far, and its cache, which holds only those and the source.

    `longest` is the most tokens that an output may have.
    """
    positions = tf.range(longest + 1)
    # TFLite can convert a recurrent layer only if it knows the size of the batch.
    rows = -1 if source.shape[0] is None else source.shape[0] * beam

    def step(tokens: tf.Tensor, position: tf.Tensor, cache: Cache) -> tuple[tf.Tensor, Cache]:
        history = tf.where(tf.equal(positions, position), tf.expand_dims(tokens, 2), cache.own)
        sources = tf.reshape(cache.shared, [rows, tf.shape(source)[1]])
        logits = adapter.logits(sources, tf.reshape(history[:, :, : position + 1], [rows, position + 1]))
        return tf.reshape(tf.gather(logits, position, axis=1), [-1, adapter.vocabulary_size]), cache._replace(
            own=history
        )

    history = tf.zeros([tf.shape(source)[0], beam, longest + 1], tf.int32)
    return step, Cache(history, tf.tile(source, [1, beam]))


def _logits(projection: OutputProjection, states: tf.Tensor) -> tf.Tensor:
    """`projection(states)` as (table·statesᵀ)ᵀ. With few rows, TensorFlow's states·tableᵀ is up to six times slower."""
    table = tf.cast(projection.embedding.table, states.dtype)
    logits = tf.cast(tf.transpose(tf.matmul(table, states, transpose_b=True)), tf.float32)
    return logits + tf.cast(projection.bias, tf.float32) if projection.use_bias else logits
