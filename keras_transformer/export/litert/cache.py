"""The decoder's cache in TFLite, where a loop copies all that changes at each turn, and plans anew for each shape.

Steps write in place, so shapes change only when the cache is full. A sentence's hypotheses share one cache. Each owns
only a mask of the slots that hold its tokens, so beam search reorders masks and never keys or values. In return,
attention's cost grows with the square of the beam.

In beam search a full cache joins an older part, which steps only read, and which the loop need not copy. Greedy search
has too little to copy for that to pay, and lengthens its one part.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from keras_transformer.decoding.task import Cache, CacheGrowth, take_rows
from keras_transformer.export.litert.workspace import after_reserving_workspace
from keras_transformer.layers.cache import AttentionCache, KeyValue
from keras_transformer.models.transformer import Memory, Transformer

# Every step pays for unused slots, and a change of shape costs about two steps. So the cache grows by the steps of a
# short translation, which is a little longer than its source. At beam 4, the most just fits the 64 slots that XNNPACK
# packs in two blocks.
_SPARE_STEPS, _MOST_STEPS = 4, 15
# A batch shares the cost of a change of shape, and only then can its finished sentences leave.
_STEPS_IN_A_BATCH = 4


@dataclass(frozen=True)
class _LayerCache(AttentionCache):
    """`stored` is the recent part. Its slots come before the older ones, so a slot's number is not a position."""

    older: KeyValue | None
    turn: tf.Tensor
    """The number of this step among those that the recent part holds."""
    visible: tf.Tensor
    slot_positions: tf.Tensor | None

    @property
    def is_shared(self) -> bool:
        return True

    def read(self) -> KeyValue:
        return self.stored if self.older is None else _joined(self.stored, self.older)

    def mask(self) -> tf.Tensor:
        return self.visible

    def key_positions(self) -> tf.Tensor:
        return self.slot_positions

    def _write(self, cached: tf.Tensor, new: tf.Tensor) -> tf.Tensor:
        return _write_turn(cached, new, self.turn)


class _Shared(NamedTuple):
    recent: tuple[KeyValue, ...]
    older: tuple[KeyValue, ...]
    memory: Memory
    itself: tf.Tensor
    """[batch, beam, beam]: of the slots that a step writes, each hypothesis sees its own."""
    slot_positions: tuple[tf.Tensor, ...]
    """One vector [slots] for a model with relative positions, and else none."""


class SharedCache:
    """The `step` and `growth` of a search for padded sources [batch, length], and its `first` cache."""

    def __init__(self, model: Transformer, sources: tf.Tensor, beam: int, longest: tf.Tensor) -> None:
        """`longest` is the most tokens that a translation may have."""
        self._model, self._beam = model, beam
        sources = after_reserving_workspace(sources, model, beam, longest + _MOST_STEPS)
        batch, length = tf.shape(sources)[0], tf.shape(sources)[1]
        steps = tf.where(batch > 1, _STEPS_IN_A_BATCH, tf.minimum(length + _SPARE_STEPS, _MOST_STEPS))
        self.growth = CacheGrowth(steps, self._grow, _take_rows)
        itself = tf.broadcast_to(tf.eye(beam, dtype=tf.bool), [batch, beam, beam])
        # Some kernels refuse an empty tensor, so each part starts with one slot. The tracer must not know its size.
        one = tf.minimum(length, 1)
        part, slots = model.decoder.empty_cache(batch, one), 2 * one if beam > 1 else one
        slot_positions = (tf.zeros([slots], tf.int32),) if model.decoder.positions == "relative" else ()
        shared = _Shared(part, part if beam > 1 else (), model.encode(sources), itself, slot_positions)
        self.first = Cache(tf.zeros([batch, beam, slots], tf.bool), shared)

    def step(self, tokens: tf.Tensor, position: tf.Tensor, cache: Cache) -> tuple[tf.Tensor, Cache]:
        return self._step(self._model.decode, tokens, position, cache)

    def step_to_states(self, tokens: tf.Tensor, position: tf.Tensor, cache: Cache) -> tuple[tf.Tensor, Cache]:
        """`step` without the output layer."""
        return self._step(self._model.decode_states, tokens, position, cache)

    def _step(self, decode: Any, tokens: tf.Tensor, position: tf.Tensor, cache: Cache) -> tuple[tf.Tensor, Cache]:
        shared = cache.shared
        turn = position % self.growth.steps if shared.older else position
        visible, slot_positions = _write_turn(cache.own, shared.itself, turn), next(iter(shared.slot_positions), None)
        caches = [
            _LayerCache(recent, position, older, turn, visible, slot_positions)
            for recent, older in zip(shared.recent, shared.older or [None] * len(shared.recent), strict=True)
        ]
        outputs, updated = decode(tokens, caches, shared.memory)
        return outputs, Cache(visible, shared._replace(recent=tuple(each.stored for each in updated)))

    def _grow(self, cache: Cache) -> Cache:
        batch, new_slots = tf.shape(cache.own)[0], self.growth.steps * self._beam
        unseen = tf.zeros([batch, self._beam, new_slots], tf.bool)
        unwritten = self._model.decoder.empty_cache(batch, new_slots)
        shared = cache.shared._replace(slot_positions=tuple(map(self._grown_positions, cache.shared.slot_positions)))
        if shared.older:
            shared = shared._replace(recent=unwritten, older=_joined(shared.recent, shared.older))
            return Cache(_joined(unseen, cache.own), shared)
        return Cache(_joined(cache.own, unseen), shared._replace(recent=_joined(shared.recent, unwritten)))

    def _grown_positions(self, old: tf.Tensor) -> tf.Tensor:
        slots, new_slots = tf.shape(old)[0], self.growth.steps * self._beam
        if self._beam == 1:
            return tf.range(slots + new_slots)
        # The two slots that the cache starts with hold no token.
        return tf.concat([(tf.range(new_slots) + slots - 2) // self._beam, old], 0)


def _take_rows(cache: Cache, rows: tf.Tensor) -> Cache:
    """All sentences have the same `slot_positions`."""
    own, shared = take_rows((cache.own, cache.shared._replace(slot_positions=())), rows)
    return Cache(own, shared._replace(slot_positions=cache.shared.slot_positions))


def _write_turn(cached: tf.Tensor, new: tf.Tensor, turn: tf.Tensor) -> tf.Tensor:
    """Write one slot for each hypothesis. This operator is a builtin in TFLite. In a SavedModel it would need XLA."""
    start = tf.constant([0, 0, new.shape[2], 0][: cached.shape.rank]) * turn
    written = keras.ops.slice_update(cached, start, new)
    written.set_shape(cached.shape)
    return written


def _joined(first: Any, second: Any) -> Any:
    """Masks, keys and values all have their slots on axis 2."""
    return tf.nest.map_structure(lambda *parts: tf.concat(parts, 2), first, second)
