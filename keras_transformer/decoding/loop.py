"""The loop under every search: it advances until each sentence is done, and drops those that are."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from keras_transformer.decoding.task import Cache, CacheGrowth, Hypotheses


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


def run(advance: Callable[[tf.Tensor, State], State], state: State, growth: CacheGrowth | None = None) -> Hypotheses:
    """Call `advance(position, state)` for positions 0, 1, … and return each sentence's `best`.

    With `growth`, shapes change only when the cache is full, and no sentence is dropped.
    """
    shapes = tf.nest.map_structure(loop_shape, state)

    def repeat(body: Callable[..., Any], position: tf.Tensor, state: State, more: Callable[..., tf.Tensor]) -> Any:
        return tf.while_loop(more, body, (position, state), shape_invariants=(position.shape, shapes))

    def step(position: tf.Tensor, state: State) -> Any:
        return position + 1, advance(position, state)

    def unfinished(_: tf.Tensor, state: State) -> tf.Tensor:
        return ~tf.reduce_all(state.done)

    if growth is not None:

        def fill_cache(position: tf.Tensor, state: State) -> Any:
            full, state = position + growth.steps, state._replace(cache=growth.grow(state.cache))
            return repeat(step, position, state, lambda at, now: unfinished(at, now) & (at < full))

        return repeat(fill_cache, tf.constant(0), state, unfinished)[1].best

    def advance_and_drop(position: tf.Tensor, state: State, rows: tf.Tensor, results: Hypotheses) -> Any:
        # Dropping copies the cache, so it waits until an eighth of the batch is done.
        batch = tf.size(rows)
        position, state = repeat(
            step, position, state, lambda _, now: 8 * tf.reduce_sum(tf.cast(now.done, tf.int32)) < batch
        )
        results = tf.nest.map_structure(
            lambda result, best: tf.tensor_scatter_nd_update(result, rows[:, None], best), results, state.best
        )
        kept = tf.where(~state.done)[:, 0]
        state, rows = tf.nest.map_structure(lambda tensor: tf.gather(tensor, kept), (state, rows))
        return position, state, rows, results

    return tf.while_loop(
        lambda position, state, rows, results: tf.size(rows) > 0,
        advance_and_drop,
        (tf.constant(0), state, tf.range(tf.size(state.done)), state.best),
        shape_invariants=(tf.TensorShape([]), shapes, tf.TensorShape([None]), shapes.best),
    )[3]


def loop_shape(tensor: tf.Tensor) -> tf.TensorShape:
    """In a loop the batch may shrink, and an axis that starts empty may grow."""
    return tf.TensorShape([size if axis and size else None for axis, size in enumerate(tensor.shape)])
