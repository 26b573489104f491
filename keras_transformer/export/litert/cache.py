"""The decoder's cache in TFLite, where a loop copies all that changes at each turn, and plans anew for each shape.

Steps write in place, so shapes change only when the cache is full. A sentence's hypotheses share one cache. Each owns
only a mask of the places that hold its tokens, so beam search reorders masks and never keys or values. In return,
attention's cost grows with the square of the beam.

In beam search a full cache joins an older part, which steps only read, and which the loop need not copy. Greedy search
has too little to copy for that to pay, and lengthens its one part.
"""

from typing import Any, NamedTuple

import tensorflow as tf
from tensorflow.compiler.tf2xla.python.xla import dynamic_update_slice

from keras_transformer.decoding.task import Cache, CacheGrowth
from keras_transformer.layers.cache import KeyValue
from keras_transformer.models.transformer import Memory, Transformer

# Every step pays for unused places, and a change of shape costs about two steps. So there is room for a short
# translation, which is a little longer than its source. At beam 4, the most just fits the 64 places that XNNPACK
# packs in two blocks.
_SPARE_STEPS, _MOST_STEPS = 4, 15


class _Shared(NamedTuple):
    recent: tuple[KeyValue, ...]
    older: tuple[KeyValue, ...]
    memory: tuple[KeyValue, ...]


class SharedCache:
    """The `step` and `room` of a search for sources [batch, length] without padding, and its `first` cache."""

    def __init__(self, model: Transformer, sources: tf.Tensor, beam: int) -> None:
        self._model, self._beam = model, beam
        batch, length = tf.shape(sources)[0], tf.shape(sources)[1]
        self.room = CacheGrowth(tf.minimum(length + _SPARE_STEPS, _MOST_STEPS), self._grow)
        self._itself = tf.broadcast_to(tf.eye(beam, dtype=tf.bool), [batch, beam, beam])
        self._unseen = tf.zeros([batch, beam, self.room.steps * beam], tf.bool)
        self._unwritten = model.decoder.empty_cache(batch, self.room.steps * beam)
        # Some kernels refuse an empty tensor, so each part starts with one place. The tracer must not know its size.
        one = tf.minimum(length, 1)
        part = model.decoder.empty_cache(batch, one)
        shared = _Shared(part, part if beam > 1 else (), model.encode(sources).blocks)
        self.first = Cache(tf.zeros([batch, beam, 2 * one if shared.older else one], tf.bool), shared)

    def step(self, tokens: tf.Tensor, position: tf.Tensor, cache: Cache) -> tuple[tf.Tensor, Cache]:
        recent, older, memory = cache.shared
        turn = position % self.room.steps if older else position
        older_parts, written = tf.nest.flatten(older), []

        def write(cached: tf.Tensor, new: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
            """The decoder calls this for each block's keys and then its values, which is the order of their nest."""
            written.append(self._write(cached, new, turn))
            return _joined(written[-1], older_parts.pop(0)) if older else written[-1]

        visible, source = self._write(cache.own, self._itself, turn), Memory(memory, mask=tf.constant([[True]]))
        logits, _ = self._model.decode_step(tf.reshape(tokens, [-1]), position, recent, source, write, visible=visible)
        return logits, Cache(visible, _Shared(tf.nest.pack_sequence_as(recent, written), older, memory))

    def _grow(self, cache: Cache) -> Cache:
        recent, older, memory = cache.shared
        if older:
            return Cache(_joined(self._unseen, cache.own), _Shared(self._unwritten, _joined(recent, older), memory))
        return Cache(_joined(cache.own, self._unseen), _Shared(_joined(recent, self._unwritten), older, memory))

    def _write(self, cached: tf.Tensor, new: tf.Tensor, turn: tf.Tensor) -> tf.Tensor:
        """This operator is a builtin in TFLite. In a SavedModel it would need XLA."""
        written = dynamic_update_slice(cached, new, tf.constant([0, 0, self._beam, 0][: cached.shape.rank]) * turn)
        written.set_shape(cached.shape)
        return written


def _joined(first: Any, second: Any) -> Any:
    """Masks, keys and values all have their places on axis 2."""
    return tf.nest.map_structure(lambda *parts: tf.concat(parts, 2), first, second)
