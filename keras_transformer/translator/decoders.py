"""A model as the step function of a search: with a cache of keys and values, or run whole for each token."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_transformer.decoding.task import Cache, Step
from keras_transformer.layers import MultiHeadAttention
from keras_transformer.layers.cache import AttentionCache
from keras_transformer.models.adapter import ModelAdapter
from keras_transformer.models.copies import precision_of
from keras_transformer.models.serialization import all_layers
from keras_transformer.models.transformer import Transformer

_TRIAL_STEPS = 4


def cached_decoder(model: Transformer, source: tf.Tensor, beam: int) -> tuple[Step, Cache]:
    """Return a step for which each hypothesis owns its keys and values, and the cache to start with."""

    def regroup(blocks: Any, *sizes: Any) -> Any:
        def reshape(part: tf.Tensor) -> tf.Tensor:
            return tf.reshape(part, [*sizes, part.shape[-3], tf.shape(part)[-2], part.shape[-1]])

        return tf.nest.map_structure(reshape, blocks)

    def step(tokens: tf.Tensor, position: tf.Tensor, cache: Cache) -> tuple[tf.Tensor, Cache]:
        caches = [AttentionCache(stored, position) for stored in regroup(cache.own, tf.size(tokens))]
        logits, updated = model.decode(tf.reshape(tokens, [-1, 1]), caches, cache.shared)
        return logits, cache._replace(own=regroup(tuple(each.stored for each in updated), tf.shape(tokens)[0], beam))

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


def has_only_our_layers(model: keras.Model) -> bool:
    """Tell whether this is our Transformer with none of the user's classes in it."""
    return isinstance(model, Transformer) and all(
        type(layer).__module__.startswith("keras_transformer.")
        or type(layer) in (keras.layers.Dense, keras.layers.InputLayer)
        for layer in all_layers(model)
    )


def cache_trial(adapter: ModelAdapter) -> Callable[[], bool]:
    """Return a function that tells whether, with its weights as they then are, the model may use its cached step.

    That step skips the `call` of the model, of its decoder and of its attention, and shows each layer one position at a
    time. So a user's class may compute something else in it. Only a comparison with the whole pass can tell.
    """
    model = adapter.model
    if has_only_our_layers(model):
        return lambda: True
    if not isinstance(model, Transformer) or not _can_decode(model):
        return lambda: False
    steps = adapter.longest("target", _TRIAL_STEPS)
    source, targets = adapter.trial_ids(1, adapter.longest("source", _TRIAL_STEPS + 1)), adapter.trial_ids(2, steps)
    tolerance = 1e-4 if precision_of(model) == "float32" else 3e-2

    @tf.function(autograph=False)
    def agrees() -> tf.Tensor:
        whole = adapter.logits(tf.constant(np.repeat(source, 2, axis=0)), tf.constant(targets))
        # Two hypotheses share a cache, as in TFLite, where a slot's number is not a position.
        memory, cache, stepwise = model.encode(tf.constant(source)), model.decoder.empty_cache(1), []
        for position in range(steps):
            visible = tf.constant(np.tile(np.eye(2, dtype=bool), (1, 1, position + 1)))
            logits, cache = model.decode_step(
                tf.constant(targets[:, position]), position, cache, memory, visible=visible
            )
            stepwise.append(logits)
        return tf.reduce_max(tf.abs(tf.stack(stepwise, 1) - whole)) <= tolerance * tf.reduce_max(tf.abs(whole))

    return lambda: bool(agrees())


def _can_decode(model: Transformer) -> bool:
    """Tell whether each of the decoder's attention layers has a cached step that belongs to its `call`.

    A trial on a few tokens would miss a `call` that differs only on longer ones, as attention in a window does.
    """
    layers = [layer for block in model.decoder.blocks for layer in (block.self_attention, block.cross_attention)]
    return all(
        isinstance(layer, MultiHeadAttention) and type(layer).call is MultiHeadAttention.call for layer in layers
    )
