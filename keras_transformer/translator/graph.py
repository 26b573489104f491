"""The graphs from ids to ids and scores, which Python, the SavedModel and the TFLite file all trace."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, NamedTuple

import tensorflow as tf

from keras_transformer.decoding.beam import beam_search
from keras_transformer.decoding.constraints import NO_TOKEN, Constraints, with_constraints
from keras_transformer.decoding.forced import forced_log_probability
from keras_transformer.decoding.greedy import greedy_search
from keras_transformer.decoding.options import SearchOptions
from keras_transformer.decoding.task import IMPOSSIBLE, Cache, CacheGrowth, DecodingTask, Hypotheses, Step, penalized
from keras_transformer.runtime.results import SPARE_TOKENS, Status
from keras_transformer.text.normalization import SPACE_MARK
from keras_transformer.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from keras_transformer.models.transformer import Transformer
    from keras_transformer.translator.translator import Translator


class SearchResult(NamedTuple):
    """The hypotheses for a batch, each with its status [batch, n_best]."""

    hypotheses: Hypotheses
    status: tf.Tensor


class Rules(NamedTuple):
    """The options of a search, with the `prefix` and `uniform` of `Constraints`."""

    options: SearchOptions
    prefix: tf.Tensor
    uniform: tf.Tensor


def search_ids(
    translator: Translator,
    ids: tf.Tensor,
    lengths: tf.Tensor,
    beam: int,
    n_best: int = 1,
    *,
    rules: Rules | None = None,
) -> SearchResult:
    """Translate a batch. ids is [batch, any width], and lengths [batch] bounds it."""
    too_long = lengths > translator.max_length
    lengths = tf.where(too_long, 0, lengths)
    source = with_end(ids, lengths, translator.source_tokenizer.end_id, translator.source_tokenizer.pad_id)
    limit = own_limit(translator, lengths)
    if rules is not None:
        prefix_lengths = tf.reduce_sum(tf.cast(rules.prefix != NO_TOKEN, tf.int32), axis=1)
        limit = ruled_limit(limit, prefix_lengths, rules.options)
    limit = tf.where(lengths > 0, limit, 0)

    step, cache = _decoder(translator.model, source, beam)
    problem = problem_of(translator, step)
    if rules is not None:
        problem, cache = with_constraints(
            problem, cache, rules.options, Constraints(limit, rules.prefix, rules.uniform), beam
        )
    best, status = search(problem, cache, limit, beam, n_best)
    return SearchResult(best, tf.where(tf.expand_dims(too_long, 1), int(Status.TOO_LONG), status))


def search(problem: DecodingTask, cache: Cache, limit: tf.Tensor, beam: int, n_best: int = 1) -> SearchResult:
    """A sentence whose limit [batch] is 0 gets an empty translation, with a score of 0."""
    best = greedy_search(problem, cache, limit) if beam == 1 else beam_search(problem, cache, limit, beam, n_best)
    limit = tf.reshape(limit, [-1, 1])
    searched = limit > 0
    status = tf.where(searched & (best.lengths >= limit), int(Status.REACHED_LIMIT), int(Status.OK))
    scores = tf.where(searched | (best.scores < IMPOSSIBLE / 2), best.scores, 0.0)
    return SearchResult(best._replace(scores=scores), status)


def _decoder(model: Transformer, source: tf.Tensor, beam: int) -> tuple[Step, Cache]:
    """Return a step for which each hypothesis owns its keys and values, and the cache to start with."""

    def regroup(blocks: Any, *sizes: Any) -> Any:
        def reshape(part: tf.Tensor) -> tf.Tensor:
            return tf.reshape(part, [*sizes, part.shape[-3], tf.shape(part)[-2], part.shape[-1]])

        return tf.nest.map_structure(reshape, blocks)

    def step(tokens: tf.Tensor, position: tf.Tensor, cache: Cache) -> tuple[tf.Tensor, Cache]:
        rows = tf.reshape(tokens, [-1])
        logits, blocks = model.decode_step(rows, position, regroup(cache.own, tf.size(rows)), cache.shared)
        return logits, cache._replace(own=regroup(blocks, tf.shape(tokens)[0], beam))

    batch = tf.shape(source)[0]
    return step, Cache(regroup(model.decoder.empty_cache(batch * beam), batch, beam), model.encode(source))


def own_limit(translator: Translator, lengths: tf.Tensor | int) -> tf.Tensor:
    """Return the most tokens of a translation, for sources of these lengths."""
    return translator.length_ratio * lengths + SPARE_TOKENS


def ruled_limit(own: tf.Tensor, prefix_lengths: tf.Tensor, options: SearchOptions) -> tf.Tensor:
    """Return the most tokens of a translation, given the model's `own` limit. It never cuts a prefix."""
    if options.max_length is not None:
        return tf.maximum(prefix_lengths, options.max_length)
    return tf.maximum(own, tf.maximum(prefix_lengths, options.min_length) + SPARE_TOKENS)


def score_ids(
    translator: Translator,
    ids: tf.Tensor,
    lengths: tf.Tensor,
    target_ids: tf.Tensor,
    target_lengths: tf.Tensor,
    per_token: bool = False,
) -> tf.Tensor:
    """Return the score [batch] that a search would give each target, or its mean log-probability `per_token`."""
    model, (source, target) = translator.model, translator.tokenizers
    labels = with_end(target_ids, target_lengths, target.end_id, target.pad_id)
    shifted = tf.pad(labels[:, :-1], [[0, 0], [1, 0]], constant_values=target.start_id)
    hidden = model.hidden_states({"source": with_end(ids, lengths, source.end_id, source.pad_id), "target": shifted})
    total = forced_log_probability(model.projection, hidden, labels, target_lengths + 1)
    if per_token:
        scores = total / tf.cast(target_lengths + 1, tf.float32)
    else:
        scores = penalized(total, target_lengths, translator.length_penalty)
    # The searches translate nothing into nothing with a score of 0, without asking the model.
    return tf.where(lengths + target_lengths > 0, scores, 0.0)


def lacks_language(tokenizer: Tokenizer, ids: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
    """Return, for a model that needs one, which sentences [batch] do not start with a language's tag."""
    matches = tf.equal(tf.pad(ids, [[0, 0], [0, 1]])[:, :1], tokenizer.tag_ids)
    return tf.equal(tf.reduce_sum(tf.cast(matches, tf.int32), axis=1), 0) & (lengths > 0)


def problem_of(translator: Translator, step: Step, room: CacheGrowth | None = None) -> DecodingTask:
    target = translator.target_tokenizer
    blank_id, control_ids = _invisible_ids(target)
    return DecodingTask(
        step=step,
        start_id=target.start_id,
        end_id=target.end_id,
        banned_ids=(target.pad_id, target.unknown_id, target.start_id, *control_ids),
        blank_id=blank_id,
        length_penalty=translator.length_penalty,
        growth=room,
    )


@functools.lru_cache(maxsize=4)
def _invisible_ids(tokenizer: Tokenizer) -> tuple[int | None, tuple[int, ...]]:
    """Return the piece that is a lone space, and the others that show nothing: no translation needs those."""
    special = {tokenizer.pad_id, tokenizer.unknown_id, tokenizer.start_id, tokenizer.end_id}
    texts = {piece: tokenizer.decode([piece]) for piece in range(tokenizer.vocabulary_size) if piece not in special}
    blank = next((piece for piece, text in texts.items() if not text and tokenizer.piece(piece) == SPACE_MARK), None)
    return blank, tuple(piece for piece, text in texts.items() if not text.strip() and piece != blank)


def with_end(ids: tf.Tensor, lengths: tf.Tensor, end_id: int, pad_id: int) -> tf.Tensor:
    """Return ids [batch, longest + 1]: each sentence, the end id, then padding."""
    places, lengths = tf.range(tf.maximum(tf.reduce_max(lengths), 0) + 1), tf.expand_dims(lengths, 1)
    ids = tf.gather(tf.pad(ids, [[0, 0], [0, 1]]), places, axis=1)
    return tf.where(tf.equal(places, lengths), end_id, tf.where(places < lengths, ids, pad_id))
