"""SentencePiece's unigram segmentation in TFLite builtins."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from keras_transformer.export.litert.text.matcher import GraphMatcher
from keras_transformer.export.litert.text.normalizer import ROW_START, GraphNormalizer
from keras_transformer.export.litert.text.prompts import GraphPrompts
from keras_transformer.export.litert.text.utf8 import write_characters
from keras_transformer.export.tensors.vectors import (
    column,
    compress,
    follow,
    length,
    lookup,
    positions_of,
    window_indices,
)
from keras_transformer.text.pieces import Pieces
from keras_transformer.text.tokenizer import Tokenizer

_IMPOSSIBLE = np.float32(-1e30)
_ROW_START_SCORE = np.float32(-1e9)  # Possible, and below any path's score.


class GraphTokenizer:
    """`Tokenizer.encode` for a function that will be converted to TFLite."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._pieces = Pieces.from_model_proto(tokenizer.model_proto, tokenizer.vocabulary_proto)
        self._prompts = GraphPrompts(tokenizer.prompt_table) if tokenizer.prompt_table else None
        self._normalize = GraphNormalizer(tokenizer.model_proto)
        # Quantisation would round a float table, and so change the segmentation.
        self._score_bits = np.append(self._pieces.scores, [_IMPOSSIBLE, _ROW_START_SCORE]).view(np.int32)
        no_piece_id, row_start_id = len(self._pieces.scores), len(self._pieces.scores) + 1
        self._match = GraphMatcher(self._pieces.ids | {ROW_START: row_start_id}, no_piece_id, self._pieces.unknown_id)
        self._row_start_id = row_start_id if self._pieces.vocabulary_ids is None else -1
        self._match_runs = GraphMatcher(self._pieces.unknown_runs, -1, -1) if self._pieces.unknown_runs else None

    def __call__(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor | None]:
        """uint8[n] → int32[m] ids, whether the text is valid UTF-8, and with prompts, whether it has a language.

        The ids of a text that is not valid mean nothing.
        """
        if self._prompts is None:
            ids, valid = self._segment(text)
            return ids[1:], valid, None
        row, text = self._prompts.read_tag(text)
        ids, valid = self._segment(text)
        ids, has_language = self._prompts.prepend(row, ids)
        return ids, valid, has_language

    def segment_rows(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Segment valid sentences, each after `ROW_OPENING`. Return ids, and each one's start and count in them."""
        points = self._normalize.rows(text)
        ids = self._best_ids(points, lambda scores, count: _best_path_scores_by_row(scores, count, points))
        starts = positions_of(ids, self._row_start_id) + 1
        return ids, starts, tf.concat([starts - 1, tf.shape(ids)], 0)[1:] - starts

    def _segment(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Return a sentinel followed by the ids, and whether the text is valid."""
        points, valid = self._normalize(text)
        return self._best_ids(points, _best_path_scores), valid

    def _best_ids(self, points: tf.Tensor, path_scores: Callable[[tf.Tensor, tf.Tensor], tf.Tensor]) -> tf.Tensor:
        count, longest = length(points), self._match.longest
        indices = window_indices(count, longest)
        candidates = self._match(points, indices)
        scores = tf.bitcast(tf.gather(self._score_bits, candidates), tf.float32)

        # Of equal paths SentencePiece keeps the one whose last piece is longest, and that is the first column.
        totals = tf.pad(path_scores(scores, count), [[longest, 0]], constant_values=_IMPOSSIBLE)
        columns = tf.argmax(tf.gather(totals, indices) + scores, axis=1, output_type=tf.int32)
        is_end = follow(tf.range(count) + columns - longest, count - 1, 0, count)

        # The sentinel is an end too. Whether or not it is a known character, it gives one id.
        ids = tf.gather(candidates, columns, axis=1, batch_dims=1)
        if self._pieces.byte_ids.size:
            return self._renumber(self._spell_unknown(ids, is_end, points))
        return self._merge_unknown(compress(ids, is_end), compress(tf.range(count), is_end), points)

    def _spell_unknown(self, ids: tf.Tensor, is_end: tf.Tensor, points: tf.Tensor) -> tf.Tensor:
        sizes, data = write_characters(points)
        is_unknown = tf.equal(ids, self._pieces.unknown_id)
        spelt = tf.where(column(is_unknown), lookup(self._pieces.byte_ids, data), column(ids))
        return compress(spelt, tf.gather(np.tri(5, 4, -1, bool), tf.where(is_unknown, sizes, 1) * is_end))

    def _merge_unknown(self, ids: tf.Tensor, ends: tf.Tensor, points: tf.Tensor) -> tf.Tensor:
        """Give each run of unknown characters one id: the vocabulary's, if it has the whole run."""
        is_unknown = tf.equal(ids, self._pieces.unknown_id) & (ends > 0)
        is_last = ~(is_unknown & tf.concat([is_unknown, [False]], 0)[1:])
        ids = self._renumber(compress(ids, is_last))
        if self._match_runs is None:
            return ids
        ends, longest = compress(ends, is_last), self._match_runs.longest
        sizes = ends - tf.pad(ends, [[1, 0]], constant_values=-1)[:-1]
        runs = tf.gather(self._match_runs(points, window_indices(length(points), longest)), ends)
        run_ids = tf.gather(runs, tf.maximum(longest - sizes, 0), axis=1, batch_dims=1)
        return tf.where((run_ids >= 0) & (sizes <= longest), run_ids, ids)

    def _renumber(self, ids: tf.Tensor) -> tf.Tensor:
        table = self._pieces.vocabulary_ids
        return ids if table is None else lookup(np.append(table, [self._row_start_id] * 2), ids)


def _best_path_scores(scores: tf.Tensor, count: tf.Tensor, fixed: tuple[float, ...] = ()) -> tf.Tensor:
    """Viterbi: float32[end, longest] scores of candidates → float32[end] score of the best path to each position.

    The sums run from left to right, one piece at a time, because any other order rounds differently from the library.
    No shape changes inside the loop, so TFLite prepares its body once. For each of `fixed`, the scores have one more
    column, which is added to that number in place of an earlier path's score.
    """
    longest = scores.shape[1] - len(fixed)

    def step(end: tf.Tensor, recent: tf.Tensor, totals: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        best = tf.reduce_max(recent + tf.gather(scores, end), axis=1)
        recent = tf.concat([recent[1:longest], best, *([number] for number in fixed)], 0)
        return end + 1, recent, keras.ops.slice_update(totals, end, best)

    # Only the sentinel's end is a place for a first piece to start.
    start = (tf.constant([1]), tf.constant([_IMPOSSIBLE] * (longest - 1) + [0, *fixed], tf.float32), tf.zeros([count]))
    return tf.while_loop(lambda end, *_: tf.reshape(end, []) < count, step, start)[2]


def _best_path_scores_by_row(scores: tf.Tensor, count: tf.Tensor, points: tf.Tensor) -> tf.Tensor:
    """Each sentence's sums start from 0, so that they round as they would alone."""
    restarts = tf.where(tf.equal(points, ord(ROW_START)), np.float32(0), _IMPOSSIBLE)
    return _best_path_scores(tf.concat([scores, column(restarts)], 1), count, fixed=(0.0,))
