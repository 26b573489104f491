"""The loop under every search: it advances until each sentence is done, and drops those that are."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from keras_transformer.decoding.task import Cache, CacheGrowth, Hypotheses, take_rows


class State(NamedTuple):
    """Each tensor has a row a sentence. Advancing a done sentence leaves `best` alone."""

    done: tf.Tensor  # [batch, 1]
    limit: tf.Tensor  # [batch, 1]
    best: Hypotheses
    live: Any
    cache: Cache

    @classmethod
    def start(cls, limit: tf.Tensor, *rest: Any) -> "State":
        """limit is [batch]."""
        return cls(tf.zeros([tf.shape(limit)[0], 1], tf.bool), tf.reshape(limit, [-1, 1]), *rest)


class _Batch(NamedTuple):
    """The sentences that are still searched, and the results of those that have left."""

    state: State
    archive: Hypotheses
    """Copies of `state.best`, added at each drop. Only the rows that `places` names are current."""
    places: tf.Tensor
    """For each sentence of the first batch, its row in `all_rows`."""

    def all_rows(self) -> Hypotheses:
        return tf.nest.map_structure(lambda *parts: tf.concat(parts, 0), self.archive, self.state.best)

    def results(self) -> Hypotheses:
        return take_rows(self.all_rows(), self.places)

    def without_done(self, take_cache_rows: Callable[[Cache, tf.Tensor], Cache]) -> "_Batch":
        """All rows join the archive. A sentence that goes on then has its place behind that, in the smaller state."""
        state, archive = self.state, self.all_rows()
        kept, count = tf.cast(tf.where(~state.done)[:, 0], tf.int32), tf.shape(archive.scores)[0]
        goes_on = tf.pad(tf.cast(~state.done[:, 0], tf.int32), [[tf.shape(self.archive.scores)[0], 0]])
        new_places = tf.where(goes_on > 0, count + tf.cumsum(goes_on, exclusive=True), tf.range(count))
        cache = take_cache_rows(state.cache, kept)
        state = take_rows(state._replace(cache=Cache((), ())), kept)._replace(cache=cache)
        return _Batch(state, archive, tf.gather(new_places, self.places))


def run(advance: Callable[[tf.Tensor, State], State], state: State, growth: CacheGrowth | None = None) -> Hypotheses:
    """Call `advance(position, state)` for positions 0, 1, … and return each sentence's `best`.

    Dropping sentences copies the cache, so it waits until an eighth of the batch is done. With `growth` it waits until
    the cache is full, so that shapes change only then.
    """
    size = tf.shape(state.done)[0]
    first = _Batch(state, state.best, size + tf.range(size))
    shapes = tf.nest.map_structure(loop_shape, first)

    def repeat(position: tf.Tensor, batch: _Batch, more: Callable[..., tf.Tensor]) -> tuple[tf.Tensor, _Batch]:
        position, state = tf.while_loop(
            more,
            lambda at, now: (at + 1, advance(at, now)),
            (position, batch.state),
            shape_invariants=(position.shape, shapes.state),
        )
        return position, batch._replace(state=state)

    def advance_an_eighth(position: tf.Tensor, batch: _Batch) -> tuple[tf.Tensor, _Batch]:
        position, batch = repeat(
            position, batch, lambda _, now: 8 * tf.reduce_sum(tf.cast(now.done, tf.int32)) < tf.size(now.done)
        )
        return position, batch.without_done(take_rows)

    def fill_cache(position: tf.Tensor, batch: _Batch) -> tuple[tf.Tensor, _Batch]:
        assert growth is not None
        batch = tf.cond(tf.reduce_any(batch.state.done), lambda: batch.without_done(growth.take_rows), lambda: batch)
        batch = batch._replace(state=batch.state._replace(cache=growth.grow(batch.state.cache)))
        full = position + growth.steps
        return repeat(position, batch, lambda at, now: ~tf.reduce_all(now.done) & (at < full))

    return tf.while_loop(
        lambda _, batch: ~tf.reduce_all(batch.state.done),
        advance_an_eighth if growth is None else fill_cache,
        (tf.constant(0), first),
        shape_invariants=(tf.TensorShape([]), shapes),
    )[1].results()


def loop_shape(tensor: tf.Tensor) -> tf.TensorShape:
    """In a loop the batch may shrink, and an axis that starts empty may grow."""
    return tf.TensorShape([size if axis and size else None for axis, size in enumerate(tensor.shape)])
