"""Greedy search: the likeliest token at each step."""

from typing import Any

import tensorflow as tf

from keras_transformer.decoding.extension import extend
from keras_transformer.decoding.loop import State, run
from keras_transformer.decoding.problem import Hypotheses, Problem, batch_size


def greedy_search(problem: Problem, cache: Any, context: Any, limit: tf.Tensor) -> Hypotheses:
    """Decode a batch. `limit` [batch] is the most tokens that each output may have."""
    places = tf.range(tf.maximum(tf.reduce_max(limit), 1))

    def advance(position: tf.Tensor, state: State) -> State:
        logits, cache = problem.step(state.live, position, state.cache, state.context)
        best = state.best
        only_blank = tf.expand_dims(problem.only_blank(state.live, position), 1)
        going_on, tokens, _, ended = extend(problem, logits, best.scores, only_blank)
        was_done, limit = tf.expand_dims(state.done, 1), tf.expand_dims(state.limit, 1)
        ends = ((ended >= going_on) & (position > only_blank)) | (position >= limit)
        done = was_done | ends
        best = Hypotheses(
            ids=tf.where(tf.equal(places, position), tf.expand_dims(tokens, 2), best.ids),
            lengths=best.lengths + tf.cast(~done, tf.int32),
            scores=tf.where(was_done, best.scores, tf.where(ends, ended, going_on)),
        )
        return state._replace(done=tf.reshape(done, [-1]), best=best, live=tf.reshape(tokens, [-1]), cache=cache)

    batch = batch_size(limit)
    empty = Hypotheses.empty(batch, 1, tf.size(places), score=0.0)
    start = tf.fill([batch], problem.start_id)
    best = run(advance, State(tf.zeros([batch], tf.bool), limit, empty, start, cache, context), problem.make_room)
    return best._replace(scores=problem.score(best.scores, best.lengths))
