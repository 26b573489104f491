"""Tokenise many sentences in one pass. For a short one, LiteRT takes longer to plan the operators than to run them."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_transformer.export.litert.text.normalizer import ROW_OPENING
from keras_transformer.export.litert.text.prompts import GraphPrompts
from keras_transformer.export.litert.text.tokenizer import GraphTokenizer
from keras_transformer.export.litert.text.utf8 import read_characters
from keras_transformer.export.tensors.vectors import positions_of, ranges_by_row
from keras_transformer.runtime.limits import max_bytes, refusal
from keras_transformer.runtime.metadata import END_OF_TEXT
from keras_transformer.runtime.results import Status
from keras_transformer.text.tokenizer import Tokenizer


class Sources(NamedTuple):
    """A source is a sentence's prompt, its ids and the end id. That of a refused sentence is the end id alone."""

    ids: tf.Tensor  # all sources, one after the other
    counts: tf.Tensor  # [sentences]
    refusals: tf.Tensor  # [sentences]


class BulkReader:
    """Gives each sentence the source and the status that it gets alone."""

    def __init__(self, tokenize: GraphTokenizer, tokenizer: Tokenizer, max_length: int) -> None:
        self._tokenize, self._tokenizer, self._max_length = tokenize, tokenizer, max_length
        self._prompts = GraphPrompts(tokenizer.prompt_table)

    def __call__(self, text: tf.Tensor) -> Sources:
        """text is uint8[n], in which `END_OF_TEXT` comes first and follows each sentence."""
        data = tf.cast(text, tf.int32)
        bounds = positions_of(data, END_OF_TEXT)
        starts, sizes = bounds[:-1] + 1, _increments(bounds) - 1
        bytes_in_characters = _increments(tf.gather(tf.cumsum(read_characters(data)[0]), bounds))
        is_valid = tf.equal(bytes_in_characters, sizes)
        prompt_rows, tag_sizes = self._prompts.read_tags(data, starts)

        zeros, opening = tf.zeros_like(starts), len(ROW_OPENING)
        kept = tf.where(is_valid & (sizes <= max_bytes(self._max_length)), sizes - tag_sizes, 0)
        indices = ranges_by_row((zeros, zeros + opening), (opening + starts + tag_sizes, kept))
        ids, firsts, counts = self._tokenize.segment_rows(tf.gather(tf.concat([ROW_OPENING, data], 0), indices))

        prompt_counts, has_language = self._prompts.measure(prompt_rows, counts > 0)
        refusals = refusal(
            self._max_length,
            size=sizes,
            is_valid=is_valid,
            tokens=prompt_counts + counts,
            has_language=has_language,
            where=tf.where,
        )
        accepted = tf.cast(tf.equal(refusals, int(Status.OK)), tf.int32)
        prompt_counts, counts = prompt_counts * accepted, counts * accepted

        prompts = self._tokenizer.prompt_table.right_aligned()
        known = np.append(prompts, self._tokenizer.end_id).astype(np.int32)
        indices = ranges_by_row(
            ((prompt_rows + 1) * prompts.shape[1] - prompt_counts, prompt_counts),
            (len(known) + firsts, counts),
            (zeros + prompts.size, zeros + 1),
        )
        return Sources(tf.gather(tf.concat([known, ids], 0), indices), prompt_counts + counts + 1, refusals)


def _increments(vector: tf.Tensor) -> tf.Tensor:
    return vector[1:] - vector[:-1]
