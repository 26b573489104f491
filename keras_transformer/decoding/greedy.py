"""Greedy search: the likeliest token at each step."""

from typing import Any

import tensorflow as tf

from keras_transformer.decoding.loop import State, run
from keras_transformer.decoding.problem import Hypotheses, Problem, batch_size


def greedy_search(problem: Problem, cache: Any, context: Any, limit: tf.Tensor) -> Hypotheses:
    """Decode a batch. `limit` [batch] is the most tokens that each output may have."""
    places = tf.range(tf.maximum(tf.reduce_max(limit), 1))

    def advance(position: tf.Tensor, state: State) -> State:
        go_on, end, cache = problem.predict(state.live, position, state.cache, state.context)
        chosen, tokens = (column[:, 0] for column in tf.math.top_k(go_on))
        ends = ((end >= chosen) & (position > 0)) | (position >= state.limit)
        gained = tf.where(state.done, 0.0, tf.where(ends, end, chosen))
        done = state.done | ends
        best = Hypotheses(
            ids=tf.where(tf.equal(places, position), tokens[:, None, None], state.best.ids),
            lengths=state.best.lengths + tf.cast(~done, tf.int32)[:, None],
            scores=state.best.scores + gained[:, None],
        )
        return state._replace(done=done, best=best, live=tokens, cache=cache)

    batch = batch_size(limit)
    empty = Hypotheses.empty(batch, 1, tf.size(places), score=0.0)
    start = tf.fill([batch], problem.start_id)
    best = run(advance, State(tf.zeros([batch], tf.bool), limit, empty, start, cache, context))
    return best._replace(scores=problem.score(best.scores, best.lengths))
