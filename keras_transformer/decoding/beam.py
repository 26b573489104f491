"""Beam search with a length penalty (paper, section 6.1)."""

from typing import NamedTuple

import tensorflow as tf

from keras_transformer.decoding.loop import State, run
from keras_transformer.decoding.task import IMPOSSIBLE, Cache, DecodingTask, Hypotheses
from keras_transformer.decoding.top_k import extend, pick


class Live(NamedTuple):
    """The hypotheses that have not ended, likeliest first."""

    ids: tf.Tensor  # [batch, beam, longest limit]
    last: tf.Tensor  # [batch, beam]
    log_probabilities: tf.Tensor  # [batch, beam]


def beam_search(task: DecodingTask, cache: Cache, limit: tf.Tensor, beam: int, n_best: int = 1) -> Hypotheses:
    """Decode a batch. `limit` [batch] bounds each output's tokens.

    A sentence is done once no live hypothesis could enter its n-best list even if its next `beam / 2` tokens
    were certain. If fewer than `n_best` outputs exist, the others score below `IMPOSSIBLE / 2`.
    """
    positions = tf.range(tf.maximum(tf.reduce_max(limit), 1))

    def advance(position: tf.Tensor, state: State) -> State:
        live = state.live
        logits, cache = task.step(live.last, position, state.cache)
        only_blank = task.only_blank(live.last, position)
        log_probabilities, tokens, parents, ended = extend(task, logits, live.log_probabilities, only_blank)

        # An ending counts only if it would have made the beam. Without that, the small probability that label
        # smoothing leaves on an early end would beat a long translation.
        at_limit = position >= state.limit
        shows_nothing = task.shows_nothing(only_blank, live.ids, positions < position)
        ends = ((ended >= log_probabilities[:, -1:]) & (position > 0) & ~shows_nothing) | at_limit
        ends &= (ended > IMPOSSIBLE / 2) & ~state.done
        scores = tf.where(ends, task.score(ended, position), IMPOSSIBLE)
        best = _best_of(state.best, Hypotheses(live.ids, tf.zeros_like(live.last) + position, scores), n_best)
        # Looking ahead as far as the limit takes much longer, and almost never finds anything better.
        hope = task.score(log_probabilities[:, :1], tf.minimum(state.limit, position + (beam + 1) // 2))
        done = state.done | at_limit | (hope <= best.scores[:, -1:])

        ids = tf.where(tf.equal(positions, position), tf.expand_dims(tokens, 2), pick(live.ids, parents))
        cache = cache._replace(own=tf.nest.map_structure(lambda tensor: pick(tensor, parents), cache.own))
        return state._replace(done=done, best=best, live=Live(ids, tokens, log_probabilities), cache=cache)

    batch, capacity = tf.shape(limit)[0], tf.shape(positions)[0]
    # All hypotheses start alike, so only the first may be extended.
    first_only = tf.tile([[0.0] + [IMPOSSIBLE] * (beam - 1)], [batch, 1])
    live = Live(tf.zeros([batch, beam, capacity], tf.int32), tf.fill([batch, beam], task.start_id), first_only)
    nothing = Hypotheses.empty(batch, n_best, capacity, score=IMPOSSIBLE)
    return run(advance, State.start(limit, nothing, live, cache), task.growth)


def _best_of(old: Hypotheses, new: Hypotheses, count: int) -> Hypotheses:
    ids, lengths, scores = (tf.concat(pair, axis=1) for pair in zip(old, new, strict=True))
    best_scores, order = tf.math.top_k(scores, count)
    return Hypotheses(pick(ids, order), pick(lengths, order), best_scores)
