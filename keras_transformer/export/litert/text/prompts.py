"""Reading the tag of a target language, such as `>>fra<<`, and writing a sentence's prompt, in TFLite builtins."""

import re

import numpy as np
import tensorflow as tf

from keras_transformer.export.tensors.vectors import column, length, lookup
from keras_transformer.text.prompts import PromptTable
from keras_transformer.text.target_languages import CODE_CHARACTER, LONGEST_CODE, tag

_IN_CODE = np.array([re.fullmatch(CODE_CHARACTER, chr(value)) is not None for value in range(256)])
_LONGEST_TAG = LONGEST_CODE + len(">><<")


class GraphPrompts:
    """A `PromptTable` for a function that will be converted to TFLite."""

    def __init__(self, table: PromptTable) -> None:
        self._table = table
        spellings = [tag(code).encode().ljust(_LONGEST_TAG, b"\0") for code in table.languages.choices]
        self._spellings = np.array([list(spelling) for spelling in spellings], np.int32)

    def read_tag(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """uint8[n] → the row of the table that holds for the text, and the text without its tag."""
        if not self._table.languages.choices:
            return tf.constant(self._table.untagged_row), text
        rows, sizes = self.read_tags(tf.cast(text, tf.int32), tf.constant([0]))
        return rows[0], text[sizes[0] :]

    def read_tags(self, data: tf.Tensor, starts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """For the sentences at `starts` in int32[n] bytes, return their rows of the table and their tags' sizes."""
        table = self._table
        if not table.languages.choices:
            return tf.zeros_like(starts) + table.untagged_row, tf.zeros_like(starts)
        data, starts = tf.pad(data, [[0, _LONGEST_TAG]]), column(starts)
        # The first byte that is no part of a code. If the code is too long there is none, and that gives 0 too.
        in_code = lookup(_IN_CODE, tf.gather(data, starts + tf.range(2, LONGEST_CODE + 3)))
        code_sizes = tf.argmin(in_code, axis=1, output_type=tf.int32)
        marks = tf.gather(data, starts + tf.constant([0, 1, 2, 3]) + tf.constant([0, 0, 1, 1]) * column(code_sizes))
        tagged = tf.equal(_differences(marks, list(b">><<")), 0) & (code_sizes > 0)
        sizes = tf.where(tagged, code_sizes + len(">><<"), 0)

        within = tf.range(_LONGEST_TAG)
        spellings = tf.gather(data, starts + within) * tf.cast(within < column(sizes), tf.int32)
        matches = tf.equal(_differences(tf.expand_dims(spellings, 1), self._spellings), 0)
        rows = tf.reduce_min(tf.where(matches, tf.range(table.unknown_row), table.unknown_row), axis=1)
        return tf.where(tagged, rows, table.untagged_row), sizes

    def prepend(self, row: tf.Tensor, ids: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Put a row's prompt in place of the sentinel that starts the ids, unless nothing follows that.

        Also return whether the sentence has a language, which an empty one need not have.
        """
        prompts = self._table.right_aligned()
        count, has_language = self.measure(row, length(ids) > 1)
        # An empty tensor may be only the last step's result, so the sentinel stays until then, behind the ids.
        joined = tf.concat([tf.gather(prompts, row), tf.pad(ids, [[0, 1]])[1:]], 0)
        return joined[prompts.shape[1] - count : -1], has_language

    def measure(self, rows: tf.Tensor, has_text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the number of ids in each sentence's prompt, and whether it has a language or needs none."""
        counts = tf.where(has_text, lookup(list(map(len, self._table.rows)), rows), 0)
        return counts, (lookup(self._table.has_language(), rows) > 0) | ~has_text


def _differences(data: tf.Tensor, expected: np.ndarray | list[int]) -> tf.Tensor:
    return tf.reduce_sum(tf.cast(tf.not_equal(data, expected), tf.int32), axis=-1)
