"""The graphs from ids to ids and scores, which Python, the SavedModel and the TFLite file all trace."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import tensorflow as tf

from keras_transformer.decoding.beam import beam_search
from keras_transformer.decoding.constraints import NO_TOKEN, Constraints, with_constraints
from keras_transformer.decoding.forced import forced_log_probability
from keras_transformer.decoding.greedy import greedy_search
from keras_transformer.decoding.options import SearchOptions
from keras_transformer.decoding.task import IMPOSSIBLE, Cache, CacheGrowth, DecodingTask, Hypotheses, Step, penalized
from keras_transformer.models.adapter import ModelAdapter
from keras_transformer.runtime.limits import SPARE_TOKENS, default_max_length
from keras_transformer.runtime.results import Status
from keras_transformer.text.normalization import SPACE_MARK
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.translator.decoders import cached_decoder, uncached_decoder


class SearchResult(NamedTuple):
    """The hypotheses for a batch, each with its status [batch, n_best]."""

    hypotheses: Hypotheses
    status: tf.Tensor


@dataclass(frozen=True)
class TranslationGraph:
    """A translator's model and settings at one moment. Two that are equal trace the same graphs."""

    adapter: ModelAdapter
    source: Tokenizer
    target: Tokenizer
    max_length: int
    length_ratio: int
    length_penalty: float
    longest_target: int | None
    """The most tokens in a translation, if the model's positions end."""
    cached: bool
    """Whether the search uses the model's cached step."""

    @property
    def max_translation_length(self) -> int:
        return int(self.default_max_length(self.max_length))

    @property
    def surely_fitting_bytes(self) -> int:
        """A plain sentence has at most a token for each byte, one for its first space, and its prompt."""
        return self.max_length - 1 - max(map(len, self.source.prompt_table.rows))

    def default_max_length(self, lengths: Any) -> Any:
        """Return the most tokens of a translation, for sources of these lengths."""
        return self._within_positions(default_max_length(lengths, self.length_ratio))

    def constrained_max_length(self, lengths: Any, prefix_lengths: Any, options: SearchOptions) -> tf.Tensor:
        """`default_max_length` for a search with options. It never cuts a prefix."""
        if options.max_length is not None:
            return self._within_positions(tf.maximum(prefix_lengths, options.max_length))
        needed = tf.maximum(prefix_lengths, options.min_length) + SPARE_TOKENS
        return self._within_positions(tf.maximum(self.default_max_length(lengths), needed))

    def search(self, ids: tf.Tensor, lengths: tf.Tensor, beam: int, n_best: int = 1) -> SearchResult:
        """Translate a batch. ids is [batch, any width], and lengths [batch] bounds it."""
        limit = tf.where(lengths > 0, self.default_max_length(lengths), 0)
        return self._search(ids, lengths, limit, beam, n_best)

    def search_with_constraints(
        self,
        ids: tf.Tensor,
        lengths: tf.Tensor,
        prefix: tf.Tensor,
        uniform: tf.Tensor,
        beam: int,
        n_best: int,
        options: SearchOptions,
    ) -> SearchResult:
        """`search` with options. `Constraints` describes prefix and uniform."""
        prefix_lengths = tf.reduce_sum(tf.cast(prefix != NO_TOKEN, tf.int32), axis=1)
        limit = tf.where(lengths > 0, self.constrained_max_length(lengths, prefix_lengths, options), 0)
        return self._search(ids, lengths, limit, beam, n_best, options, (prefix, uniform))

    def score(
        self,
        ids: tf.Tensor,
        lengths: tf.Tensor,
        target_ids: tf.Tensor,
        target_lengths: tf.Tensor,
        per_token: bool = False,
    ) -> tf.Tensor:
        """Return the score [batch] that a search would give each target, or its mean log-probability `per_token`."""
        model, source = self.adapter.model, with_end(ids, lengths, self.source.end_id, self.source.pad_id)
        labels = with_end(target_ids, target_lengths, self.target.end_id, self.target.pad_id)
        shifted = tf.pad(labels[:, :-1], [[0, 0], [1, 0]], constant_values=self.target.start_id)
        hidden = model.hidden_states({"source": source, "target": shifted}) if self.cached else None

        def logits_of(row: tf.Tensor) -> tf.Tensor:
            if hidden is not None:
                return model.projection(hidden[row, : target_lengths[row] + 1])
            return self.adapter.logits(
                source[row, None, : lengths[row] + 1], shifted[row, None, : target_lengths[row] + 1]
            )[0]

        total = forced_log_probability(logits_of, labels, target_lengths + 1)
        if per_token:
            scores = total / tf.cast(target_lengths + 1, tf.float32)
        else:
            scores = penalized(total, target_lengths, self.length_penalty)
        # The searches translate nothing into nothing with a score of 0, without asking the model.
        return tf.where(lengths + target_lengths > 0, scores, 0.0)

    def task(self, step: Step, growth: CacheGrowth | None = None) -> DecodingTask:
        target = self.target
        blank_id, control_ids = _invisible_ids(target)
        beyond_vocabulary = range(target.vocabulary_size, self.adapter.vocabulary_size)
        unknown_ids: tuple[int, ...] = (target.unknown_id,)
        silent_ids: tuple[int, ...] = ()
        if target.may_write_unknown:
            unknown_ids, silent_ids = (), tuple(each for each in (target.unknown_id, blank_id) if each is not None)
        return DecodingTask(
            step=step,
            start_id=target.start_id,
            end_id=target.end_id,
            banned_ids=(target.pad_id, *unknown_ids, target.start_id, *control_ids, *beyond_vocabulary),
            blank_id=blank_id,
            length_penalty=self.length_penalty,
            growth=growth,
            silent_ids=silent_ids,
        )

    def _within_positions(self, lengths: Any) -> Any:
        if self.longest_target is None:
            return lengths
        return (tf.minimum if tf.is_tensor(lengths) else min)(lengths, self.longest_target)

    def _search(
        self,
        ids: tf.Tensor,
        lengths: tf.Tensor,
        limit: tf.Tensor,
        beam: int,
        n_best: int,
        options: SearchOptions | None = None,
        constraints: tuple[tf.Tensor, ...] = (),
    ) -> SearchResult:
        def search_batch(ids: tf.Tensor, lengths: tf.Tensor, limit: tf.Tensor, *constraints: tf.Tensor) -> SearchResult:
            source = with_end(ids, lengths, self.source.end_id, self.source.pad_id)
            if self.cached:
                step, cache = cached_decoder(self.adapter.model, source, beam)
            else:
                step, cache = uncached_decoder(self.adapter, source, beam, tf.reduce_max(limit))
            task = self.task(step)
            if options is not None:
                task, cache = with_constraints(task, cache, options, Constraints(limit, *constraints), beam)
            return run_search(task, cache, limit, beam, n_best)

        if self.cached:
            return search_batch(ids, lengths, limit, *constraints)
        return _search_by_length(search_batch, (ids, lengths, limit, *constraints), lengths, limit, n_best)


def run_search(task: DecodingTask, cache: Cache, limit: tf.Tensor, beam: int, n_best: int = 1) -> SearchResult:
    """A sentence whose limit [batch] is 0 gets an empty translation, with a score of 0."""
    best = greedy_search(task, cache, limit) if beam == 1 else beam_search(task, cache, limit, beam, n_best)
    limit = tf.reshape(limit, [-1, 1])
    searched = limit > 0
    status = tf.where(searched & (best.lengths >= limit), int(Status.REACHED_LIMIT), int(Status.OK))
    scores = tf.where(searched | (best.scores < IMPOSSIBLE / 2), best.scores, 0.0)
    return SearchResult(best._replace(scores=scores), status)


def _search_by_length(search: Any, inputs: Any, lengths: tf.Tensor, limit: tf.Tensor, n_best: int) -> SearchResult:
    """Search the sources of each length apart. A user's model may not mask padding."""
    distinct, capacity = tf.unique(lengths).y, tf.maximum(tf.reduce_max(limit), 1)

    def add_group(index: tf.Tensor, results: SearchResult) -> tuple[tf.Tensor, SearchResult]:
        rows = tf.where(tf.equal(lengths, distinct[index]))
        best, status = search(*(tf.gather(tensor, rows[:, 0]) for tensor in inputs))
        ids = tf.pad(best.ids, [[0, 0], [0, 0], [0, capacity - tf.shape(best.ids)[2]]])
        found = SearchResult(best._replace(ids=ids), status)
        return index + 1, tf.nest.map_structure(
            lambda old, new: tf.tensor_scatter_nd_update(old, rows, new), results, found
        )

    nothing = Hypotheses.empty(tf.size(lengths), n_best, capacity, score=0.0)
    start = tf.constant(0), SearchResult(nothing, nothing.lengths)
    return tf.while_loop(lambda index, _: index < tf.size(distinct), add_group, start, parallel_iterations=1)[1]


@functools.lru_cache(maxsize=4)
def _invisible_ids(tokenizer: Tokenizer) -> tuple[int | None, tuple[int, ...]]:
    """Return the piece that is a lone space, and the others that show nothing: no translation needs those."""
    special = {tokenizer.pad_id, tokenizer.unknown_id, tokenizer.start_id, tokenizer.end_id}
    texts = {piece: tokenizer.decode([piece]) for piece in range(tokenizer.vocabulary_size) if piece not in special}
    blank = next((piece for piece, text in texts.items() if not text and tokenizer.piece(piece) == SPACE_MARK), None)
    return blank, tuple(piece for piece, text in texts.items() if not text.strip() and piece != blank)


def with_end(ids: tf.Tensor, lengths: tf.Tensor, end_id: int, pad_id: int) -> tf.Tensor:
    """Return ids [batch, longest + 1]: each sentence, the end id, then padding."""
    positions, lengths = tf.range(tf.maximum(tf.reduce_max(lengths), 0) + 1), tf.expand_dims(lengths, 1)
    ids = tf.gather(tf.pad(ids, [[0, 0], [0, 1]]), positions, axis=1)
    return tf.where(tf.equal(positions, lengths), end_id, tf.where(positions < lengths, ids, pad_id))
