"""What a search is given, and what it returns."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import tensorflow as tf

# The log-probability of what may not happen. It is finite, so that arithmetic on it gives no NaN.
IMPOSSIBLE = -1e9


class Cache(NamedTuple):
    """What a step keeps, as two nests of tensors. An axis that starts at size 0 may grow."""

    own: Any  # [batch, beam, ...]: what a hypothesis hands on to those that extend it
    shared: Any  # [batch, ...]: what a sentence's hypotheses have in common


# (tokens [batch, beam], position, cache) -> (logits [batch·beam, vocabulary], cache)
Step: TypeAlias = Callable[[tf.Tensor, tf.Tensor, Cache], tuple[tf.Tensor, Cache]]


def take_rows(nest: Any, rows: tf.Tensor) -> Any:
    """Return these rows of each tensor."""
    return tf.nest.map_structure(lambda tensor: tf.gather(tensor, rows), nest)


class CacheGrowth(NamedTuple):
    """For a step that writes in place: each call of `grow` adds cache slots for this many steps."""

    steps: tf.Tensor
    grow: Callable[[Cache], Cache]
    take_rows: Callable[[Cache, tf.Tensor], Cache] = take_rows
    """Keeps only these sentences. `grow` is called next."""


class Hypotheses(NamedTuple):
    """The best outputs for each sentence, best first, with no start or end token."""

    ids: tf.Tensor  # [batch, n_best, longest limit]; what lies past a length means nothing
    lengths: tf.Tensor  # [batch, n_best]
    scores: tf.Tensor  # [batch, n_best]

    @classmethod
    def empty(cls, batch: tf.Tensor, n_best: int, capacity: tf.Tensor, score: float) -> "Hypotheses":
        shape = [batch, n_best]
        return cls(tf.zeros([*shape, capacity], tf.int32), tf.zeros(shape, tf.int32), tf.fill(shape, score))


@dataclass(frozen=True)
class DecodingTask:
    """A model as a search sees it. An output has from 1 to its limit of tokens, none of them banned, then the end.

    `blank_id` is a token that shows nothing. If an output starts with it, another token has to come next.
    `silent_ids` are more such tokens, which may follow each other. An output may not end before it has any other.
    `normalized` says that the step gives log-probabilities, whose sum may be below 1, in place of logits.
    """

    step: Step
    start_id: int
    end_id: int
    banned_ids: tuple[int, ...] = ()
    length_penalty: float = 0.6
    growth: CacheGrowth | None = None
    blank_id: int | None = None
    normalized: bool = False
    silent_ids: tuple[int, ...] = ()

    def only_blank(self, tokens: tf.Tensor, position: tf.Tensor) -> tf.Tensor:
        """Tell where the output so far, whose last tokens these are, is one blank."""
        blank_id = -1 if self.blank_id is None else self.blank_id
        return tf.equal(tokens, blank_id) & tf.equal(position, 1)

    def shows_nothing(self, only_blank: tf.Tensor, ids: tf.Tensor, written: tf.Tensor) -> tf.Tensor:
        """Tell which outputs [batch, beam, length] may not end yet. `written` [length] marks their tokens so far."""
        if not self.silent_ids:
            return only_blank
        is_silent = functools.reduce(tf.logical_or, (tf.equal(ids, token) for token in self.silent_ids))
        return tf.reduce_all(is_silent | ~written, axis=2)

    def score(self, log_probability: tf.Tensor, length: tf.Tensor) -> tf.Tensor:
        return penalized(log_probability, length, self.length_penalty)


def penalized(log_probability: tf.Tensor, length: tf.Tensor, alpha: float) -> tf.Tensor:
    """log P / ((5 + |Y|) / 6)^alpha (Wu et al. 2016), where |Y| is `length` plus the end token."""
    return log_probability / tf.pow((6.0 + tf.cast(length, tf.float32)) / 6.0, alpha)
