"""Greedy search: the likeliest token at each step."""

import tensorflow as tf

from keras_transformer.decoding.loop import State, run
from keras_transformer.decoding.task import Cache, DecodingTask, Hypotheses
from keras_transformer.decoding.top_k import extend


def greedy_search(task: DecodingTask, cache: Cache, limit: tf.Tensor) -> Hypotheses:
    """Decode a batch. `limit` [batch] is the most tokens that each output may have."""
    positions = tf.range(tf.maximum(tf.reduce_max(limit), 1))

    def advance(position: tf.Tensor, state: State) -> State:
        logits, cache = task.step(state.live, position, state.cache)
        best, only_blank = state.best, task.only_blank(state.live, position)
        going_on, tokens, _, ended = extend(task, logits, best.scores, only_blank)
        shows_nothing = task.shows_nothing(only_blank, best.ids, positions < position)
        ends = ((ended >= going_on) & (position > 0) & ~shows_nothing) | (position >= state.limit)
        done = state.done | ends
        best = Hypotheses(
            ids=tf.where(tf.equal(positions, position), tf.expand_dims(tokens, 2), best.ids),
            lengths=tf.where(state.done, best.lengths, position),
            scores=tf.where(state.done, best.scores, tf.where(ends, ended, going_on)),
        )
        return state._replace(done=done, best=best, live=tokens, cache=cache)

    batch = tf.shape(limit)[0]
    empty = Hypotheses.empty(batch, 1, tf.shape(positions)[0], score=0.0)
    state = State.start(limit, empty, tf.fill([batch, 1], task.start_id), cache)
    best = run(advance, state, task.growth)
    return best._replace(scores=task.score(best.scores, best.lengths))
