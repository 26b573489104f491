"""SentencePiece's unigram segmentation in TFLite builtins."""

import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.python.xla import dynamic_update_slice

from keras_transformer.export.graph_arrays import column, follow, length, lookup, true_positions, windows
from keras_transformer.export.graph_matcher import GraphMatcher
from keras_transformer.export.graph_normalizer import GraphNormalizer
from keras_transformer.export.graph_tags import NO_TAG, GraphTags
from keras_transformer.export.graph_utf8 import write_characters
from keras_transformer.text.pieces import Pieces, Trie
from keras_transformer.text.tokenizer import Tokenizer

_IMPOSSIBLE = np.float32(-1e30)


class GraphTokenizer:
    """`Tokenizer.encode` for a function that will be converted to TFLite."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._pieces = Pieces.from_model_proto(tokenizer.model_proto, tokenizer.vocabulary_proto)
        self._read_tag = GraphTags(tokenizer) if tokenizer.target_languages.choices else None
        self._normalize = GraphNormalizer(tokenizer.model_proto)
        self._match = GraphMatcher(self._pieces.trie)
        self._match_runs = GraphMatcher(Trie.of(self._pieces.unknown_runs)) if self._pieces.unknown_runs else None
        # Quantisation would round a float table, and so change the segmentation. Row 0 is for id -1.
        self._score_bits = np.append(_IMPOSSIBLE, self._pieces.scores).view(np.int32)

    def __call__(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """uint8[n] → int32[m] ids, and a bool that is false, with meaningless ids, if the text is not valid UTF-8."""
        if self._read_tag is None:
            ids, valid = self._segment(text)
            return ids[1:], valid
        tag_id, text = self._read_tag(text)
        ids, valid = self._segment(text)
        # The tag takes the sentinel's place.
        first = tf.where(tf.not_equal(tag_id, NO_TAG) & (length(ids) > 1), 0, 1)
        return tf.where(tf.range(length(ids)) > 0, ids, tag_id)[first:], valid

    def _segment(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Return a sentinel followed by the ids, and whether the text is valid."""
        points, valid = self._normalize(text)
        longest = self._pieces.trie.longest
        candidates = self._candidates(points)
        scores = tf.bitcast(tf.gather(self._score_bits, candidates + 1), tf.float32)

        # Of equal paths SentencePiece keeps the one whose last piece is longest, and that is the first column.
        best_before = windows(_best_path_scores(scores), longest + 1, 0, before=longest)[:, :-1]
        columns = tf.argmax(best_before + scores, axis=1, output_type=tf.int32)
        positions = tf.range(length(points))
        ends = follow(tf.maximum(positions + columns - longest, 0), length(points) - 1, 0)

        # The first end is position 0, which stands in as the sentinel.
        ids = tf.gather(tf.reshape(candidates, [-1]), tf.gather(positions * longest + columns, ends))
        if self._pieces.byte_ids.size:
            return self._renumber(self._spell_unknown(ids, tf.gather(points, tf.maximum(ends - 1, 0)))), valid
        return self._merge_unknown(ids, ends, points), valid

    def _candidates(self, points: tf.Tensor) -> tf.Tensor:
        """Return [end, longest]: the id, or -1, of each piece that ends just before a position, longest first."""
        longest = self._pieces.trie.longest
        by_start = self._match(points)
        unmatched = np.array([self._pieces.unknown_id] + [-1] * (longest - 1), np.int32)
        by_start = tf.pad(tf.where(by_start < 0, unmatched, by_start), [[longest, 0], [0, 0]], constant_values=-1)
        diagonal = np.arange(1, longest + 1, dtype=np.int32) * (longest - 1)
        return tf.gather(tf.reshape(by_start, [-1]), column(tf.range(length(points))) * longest + diagonal)

    def _spell_unknown(self, ids: tf.Tensor, last_points: tf.Tensor) -> tf.Tensor:
        sizes, data = write_characters(last_points)
        is_unknown = tf.equal(ids, self._pieces.unknown_id)
        spelt = tf.where(column(is_unknown), lookup(self._pieces.byte_ids, data), column(ids))
        used = tf.range(4) < column(tf.where(is_unknown, sizes, 1))
        return tf.gather(tf.reshape(spelt, [-1]), true_positions(tf.reshape(used, [-1])))

    def _merge_unknown(self, ids: tf.Tensor, ends: tf.Tensor, points: tf.Tensor) -> tf.Tensor:
        """Give each run of unknown characters one id: the vocabulary's, if it has the whole run."""
        is_unknown = tf.equal(ids, self._pieces.unknown_id)
        lasts = true_positions(~(is_unknown & tf.concat([is_unknown, [False]], 0)[1:]))
        ids = self._renumber(tf.gather(ids, lasts))
        if self._match_runs is None:
            return ids
        ends = tf.gather(ends, lasts)
        starts = tf.pad(ends, [[1, 0]])[:-1]
        by_size = tf.pad(self._match_runs(points), [[0, 0], [1, 1]], constant_values=-1)  # [start, 0 to too long]
        width = by_size.shape[1]
        run_ids = tf.gather(tf.reshape(by_size, [-1]), starts * width + tf.minimum(ends - starts, width - 1))
        return tf.where(run_ids >= 0, run_ids, ids)

    def _renumber(self, ids: tf.Tensor) -> tf.Tensor:
        table = self._pieces.vocabulary_ids
        return ids if table is None else lookup(table, tf.maximum(ids, 0))


def _best_path_scores(scores: tf.Tensor) -> tf.Tensor:
    """Viterbi: float32[end, longest] scores of candidates → float32[end] score of the best path to each position.

    The sums run from left to right, one piece at a time, because any other order rounds differently from the library.
    No shape changes inside the loop, so TFLite prepares its body once.
    """
    count, longest = tf.shape(scores)[0], scores.shape[1]

    def step(end: tf.Tensor, recent: tf.Tensor, totals: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        best = tf.reduce_max(recent + tf.gather(scores, end), axis=1)
        recent = tf.concat([recent[1:], best], 0)
        return end + 1, recent, dynamic_update_slice(totals, best, end)

    start = (tf.constant([1]), tf.zeros([longest]), tf.zeros([count]))
    return tf.while_loop(lambda end, *_: tf.reshape(end, []) < count, step, start)[2]
