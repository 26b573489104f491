"""Find out whether a model with a user's classes in it may use the cached step.

That step skips the `call` of the model, of its decoder and of its attention, shows each layer one position at a time,
and pads the source. A user's class may then compute something else. Only a comparison with the whole pass can tell.
"""

from functools import cached_property
from typing import Any

import tensorflow as tf

from keras_transformer.decoding.loop import loop_shape
from keras_transformer.layers import MultiHeadAttention
from keras_transformer.models.adapter import ModelAdapter
from keras_transformer.models.copies import precision_of
from keras_transformer.models.transformer import Transformer
from keras_transformer.translator.decoders import cached_decoder

_SOURCE_LENGTH, _FEW_STEPS, _BEAM = 6, 4, 2


class CacheTrial:
    """`longest` is the most tokens in a translation."""

    def __init__(self, adapter: ModelAdapter, longest: int) -> None:
        self._adapter, self._steps = adapter, longest + 1

    def passes(self) -> bool:
        """Try every position once, which finds attention in a window. Training changes a layer, so always try a few."""
        if self._adapter.has_only_our_layers:
            return True
        return self._passes_at_every_position and self._agrees(min(_FEW_STEPS, self._steps))

    @cached_property
    def _passes_at_every_position(self) -> bool:
        model = self._adapter.model
        if not isinstance(model, Transformer):
            return False
        layers = [layer for block in model.decoder.blocks for layer in (block.self_attention, block.cross_attention)]
        if any(type(layer).call is not MultiHeadAttention.call for layer in layers):
            return False
        try:
            return self._agrees(self._steps)
        except Exception:  # The whole pass runs, so it is only the step that a user's layer cannot take.
            return False

    def _agrees(self, steps: int) -> bool:
        tolerance = 1e-4 if precision_of(self._adapter.model) == "float32" else 3e-2
        return bool(self._traced(tf.constant(self._adapter.trial_ids(_BEAM, steps))) <= tolerance)

    @cached_property
    def _traced(self) -> Any:
        source = self._adapter.trial_ids(1, self._adapter.longest("source", _SOURCE_LENGTH) - 1)
        signature = [tf.TensorSpec([_BEAM, None], tf.int32)]
        return tf.function(
            lambda targets: self._largest_error(tf.constant(source), targets), signature, autograph=False
        )

    def _largest_error(self, source: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        """Decode targets [beam, steps] in both kinds of cache. The error is relative to the largest logit."""
        model = self._adapter.model
        whole = self._adapter.logits(tf.tile(source, [_BEAM, 1]), targets)
        # Keras and the SavedModel pad the source, and each hypothesis has its own cache.
        padded = tf.pad(source, [[0, 0], [0, 1]], constant_values=model.config.pad_id)
        step, first_own = cached_decoder(model, padded, _BEAM)
        # In TFLite hypotheses share a cache, in which a slot's number is not a position.
        memory = model.encode(source)._replace(mask=None)

        def advance(position: tf.Tensor, error: tf.Tensor, own: Any, shared: Any) -> Any:
            tokens, visible = targets[:, position], tf.tile(tf.eye(_BEAM, dtype=tf.bool)[None], [1, 1, position + 1])
            from_own, cache = step(tf.reshape(tokens, [1, _BEAM]), position, first_own._replace(own=own))
            visible = tf.ensure_shape(visible, [1, _BEAM, None])
            from_shared, shared = model.decode_step(tokens, position, shared, memory, visible=visible)
            error = tf.maximum(error, tf.reduce_max(tf.abs(tf.stack([from_own, from_shared]) - whole[:, position])))
            return position + 1, error, cache.own, shared

        start = tf.constant(0), tf.constant(0.0), first_own.own, model.decoder.empty_cache(1)
        shapes = tf.nest.map_structure(loop_shape, start)
        error = tf.while_loop(lambda position, *_: position < tf.shape(targets)[1], advance, start, shapes)[1]
        return error / tf.reduce_max(tf.abs(whole))
