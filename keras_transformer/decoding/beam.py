"""Beam search with a length penalty (paper, section 6.1)."""

from typing import Any, NamedTuple

import tensorflow as tf

from keras_transformer.decoding.extension import extend, rows_of
from keras_transformer.decoding.loop import State, run
from keras_transformer.decoding.problem import IMPOSSIBLE, Hypotheses, Problem, batch_size


class Live(NamedTuple):
    """The hypotheses that have not ended, likeliest first."""

    ids: tf.Tensor  # [batch·beam, longest limit]
    last: tf.Tensor  # [batch, beam]
    log_probabilities: tf.Tensor  # [batch, beam]


def beam_search(problem: Problem, cache: Any, context: Any, limit: tf.Tensor, beam: int, n_best: int = 1) -> Hypotheses:
    """Decode a batch. The cache has `beam` rows a sentence, and `limit` [batch] bounds each output's tokens.

    A sentence is done once no live hypothesis could enter its n-best list even if its next `beam / 2` tokens
    were certain. If fewer than `n_best` outputs exist, the others score below `IMPOSSIBLE / 2`.
    """
    places = tf.range(tf.maximum(tf.reduce_max(limit), 1))

    def advance(position: tf.Tensor, state: State) -> State:
        live = state.live
        logits, cache = problem.step(tf.reshape(live.last, [-1]), position, state.cache, state.context)
        only_blank = problem.only_blank(live.last, position)
        log_probabilities, tokens, parents, ended = extend(problem, logits, live.log_probabilities, only_blank)

        # An ending counts only if it would have made the beam. Without that, the small probability that label
        # smoothing leaves on an early end would beat a long translation.
        at_limit = position >= state.limit
        ends = ((ended >= log_probabilities[:, -1:]) & (position > only_blank)) | tf.expand_dims(at_limit, 1)
        ends &= (ended > IMPOSSIBLE / 2) & tf.expand_dims(~state.done, 1)
        finished = Hypotheses(
            ids=tf.reshape(live.ids, [batch_size(state.done), beam, tf.size(places)]),
            lengths=tf.zeros_like(live.last) + position,
            scores=tf.where(ends, problem.score(ended, position), IMPOSSIBLE),
        )
        best = _best_of(state.best, finished, n_best)
        # Looking ahead as far as the limit takes much longer, and almost never finds anything better.
        hope = problem.score(log_probabilities[:, 0], tf.minimum(state.limit, position + (beam + 1) // 2))
        done = state.done | at_limit | (hope <= best.scores[:, -1])

        parents = tf.reshape(parents, [-1])
        ids = tf.where(tf.equal(places, position), tf.reshape(tokens, [-1, 1]), tf.gather(live.ids, parents))
        cache = tf.nest.map_structure(lambda tensor: tf.gather(tensor, parents), cache)
        live = Live(ids, tokens, log_probabilities)
        return _with_shapes_of(state, state._replace(done=done, best=best, live=live, cache=cache))

    batch = batch_size(limit)
    # All hypotheses start alike, so only the first may be extended.
    first_only = tf.tile([[0.0] + [IMPOSSIBLE] * (beam - 1)], [batch, 1])
    no_ids = tf.zeros([batch * beam, tf.size(places)], tf.int32)
    live = Live(no_ids, tf.fill([batch, beam], problem.start_id), first_only)
    nothing = Hypotheses.empty(batch, n_best, tf.size(places), score=IMPOSSIBLE)
    return run(advance, State(tf.zeros([batch], tf.bool), limit, nothing, live, cache, context), problem.make_room)


def _best_of(old: Hypotheses, new: Hypotheses, count: int) -> Hypotheses:
    ids, lengths, scores = (tf.concat(pair, axis=1) for pair in zip(old, new, strict=True))
    best_scores, order = tf.math.top_k(scores, count)
    rows = tf.reshape(rows_of(order, scores.shape[1]), [-1, count])
    ids = tf.gather(tf.reshape(ids, [batch_size(scores) * scores.shape[1], tf.shape(ids)[2]]), rows)
    return Hypotheses(ids, tf.gather(tf.reshape(lengths, [-1]), rows), best_scores)


def _with_shapes_of(old: State, new: State) -> State:
    """Tell the tracer that a step keeps the number of rows, which it loses track of in the gathers."""
    for before, after in zip(tf.nest.flatten(old), tf.nest.flatten(new), strict=True):
        after.set_shape([before.shape[0], *after.shape[1:]])
    return new
