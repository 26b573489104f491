"""Reading the tag of a target language, such as `>>fra<<`, and writing a sentence's prompt, in TFLite builtins."""

import re

import numpy as np
import tensorflow as tf

from keras_transformer.export.tensors.vectors import length, lookup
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
        table = self._table
        if not table.languages.choices:
            return tf.constant(table.untagged_row), text
        head = tf.reshape(tf.pad(tf.cast(text, tf.int32), [[0, _LONGEST_TAG]])[:_LONGEST_TAG], [_LONGEST_TAG])
        # The first byte that is no part of a code. If the code is too long there is none, and that gives 0 too.
        code_size = tf.argmin(lookup(_IN_CODE, head[2 : LONGEST_CODE + 3]), output_type=tf.int32)
        marks = tf.gather(head, tf.constant([0, 1, 2, 3]) + tf.constant([0, 0, 1, 1]) * code_size)
        tagged = tf.equal(_differences(marks, list(b">><<")), 0) & (code_size > 0)
        size = tf.where(tagged, code_size + len(">><<"), 0)

        spelling = head * tf.cast(tf.range(_LONGEST_TAG) < size, tf.int32)
        matches = tf.equal(_differences(spelling, self._spellings), 0)
        row = tf.reduce_min(tf.where(matches, tf.range(table.unknown_row), table.unknown_row))
        return tf.where(tagged, row, table.untagged_row), text[size:]

    def prepend(self, row: tf.Tensor, ids: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Put a row's prompt in place of the sentinel that starts the ids, unless nothing follows that.

        Also return whether the sentence has a language, which an empty one need not have.
        """
        prompts, has_text = self._table.right_aligned(), length(ids) > 1
        width = prompts.shape[1]
        count = tf.where(has_text, lookup(list(map(len, self._table.rows)), row), 0)
        # An empty tensor may be only the last step's result, so the sentinel stays until then, behind the ids.
        joined = tf.concat([tf.gather(prompts, row), tf.pad(ids, [[0, 1]])[1:]], 0)
        return joined[width - count : -1], (lookup(self._table.has_language(), row) > 0) | ~has_text


def _differences(data: tf.Tensor, expected: np.ndarray | list[int]) -> tf.Tensor:
    return tf.reduce_sum(tf.cast(tf.not_equal(data, expected), tf.int32), axis=-1)
