"""The loop under every search: it advances until each sentence is done, and drops those that are."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from keras_transformer.decoding.problem import Hypotheses, MakeRoom


class State(NamedTuple):
    """Each tensor has the same number of rows for every sentence. Advancing a done sentence leaves `best` alone."""

    done: tf.Tensor  # [batch]
    limit: tf.Tensor  # [batch]
    best: Hypotheses
    live: Any
    cache: Any
    context: Any


def run(advance: Callable[[tf.Tensor, State], State], state: State, make_room: MakeRoom | None = None) -> Hypotheses:
    """Call `advance(position, state)` for positions 0, 1, … and return each sentence's `best`."""
    single = state.done.shape[0] == 1
    shapes = tf.nest.map_structure(lambda tensor: _loop_shape(tensor, single), state)

    def repeat(body: Callable[..., Any], position: tf.Tensor, state: State, more: Callable[..., tf.Tensor]) -> Any:
        return tf.while_loop(more, body, (position, state), shape_invariants=(position.shape, shapes))

    def step(position: tf.Tensor, state: State) -> Any:
        return position + 1, advance(position, state)

    def advance_while(position: tf.Tensor, state: State, more: Callable[[State], tf.Tensor]) -> Any:
        if make_room is None:
            return repeat(step, position, state, lambda _, state: more(state))

        def fill_cache(position: tf.Tensor, state: State) -> Any:
            cache, full = make_room(state.cache, position)
            return repeat(step, position, state._replace(cache=cache), lambda at, state: more(state) & (at < full))

        return repeat(fill_cache, position, state, lambda _, state: more(state))

    if single:
        return advance_while(tf.constant(0), state, lambda state: ~tf.reshape(state.done, []))[1].best

    def advance_and_drop(position: tf.Tensor, state: State, places: tf.Tensor, results: Hypotheses) -> Any:
        # Dropping copies the cache, so it waits until an eighth of the batch is done.
        batch = tf.size(places)
        position, state = advance_while(position, state, lambda s: 8 * tf.reduce_sum(tf.cast(s.done, tf.int32)) < batch)
        results = tf.nest.map_structure(
            lambda result, best: tf.tensor_scatter_nd_update(result, places[:, None], best), results, state.best
        )
        kept = tf.cast(tf.where(~state.done)[:, 0], tf.int32)
        state, places = tf.nest.map_structure(lambda tensor: _sentences(tensor, kept, batch), (state, places))
        return position, state, places, results

    return tf.while_loop(
        lambda position, state, places, results: tf.size(places) > 0,
        advance_and_drop,
        (tf.constant(0), state, tf.range(tf.size(state.done)), state.best),
        shape_invariants=(tf.TensorShape([]), shapes, tf.TensorShape([None]), shapes.best),
    )[3]


def _loop_shape(tensor: tf.Tensor, single: bool) -> tf.TensorShape:
    rows, *rest = tensor.shape
    return tf.TensorShape([rows if single else None, *(size or None for size in rest)])


def _sentences(tensor: tf.Tensor, kept: tf.Tensor, batch: tf.Tensor) -> tf.Tensor:
    """Keep the rows of the `kept` sentences."""
    each = tf.shape(tensor)[0] // batch
    return tf.gather(tensor, tf.reshape(kept[:, None] * each + tf.range(each), [-1]))
