"""Reading the tag of a target language, such as `>>fra<<`, in TFLite builtins."""

import re

import numpy as np
import tensorflow as tf

from keras_transformer.export.litert.text.arrays import lookup
from keras_transformer.text.target_languages import CODE_CHARACTER, LONGEST_CODE, tag
from keras_transformer.text.tokenizer import Tokenizer

NO_TAG = -1
_IN_CODE = np.array([re.fullmatch(CODE_CHARACTER, chr(value)) is not None for value in range(256)])
_LONGEST_TAG = LONGEST_CODE + len(">><<")


class GraphTags:
    """`TargetLanguages.split` for a function that will be converted to TFLite."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        languages = tokenizer.target_languages
        spellings = [tag(code).encode().ljust(_LONGEST_TAG, b"\0") for code in languages.choices]
        self._spellings = np.array([list(spelling) for spelling in spellings], np.int32)
        self._ids = np.array(tokenizer.tag_ids, np.int32)
        self._unknown_id = tokenizer.unknown_id
        self._default_id = dict(zip(languages.choices, tokenizer.tag_ids, strict=True)).get(
            languages.default or "", NO_TAG
        )

    def __call__(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """uint8[n] → the id of the tag that holds for the text, or `NO_TAG`, and the text without its tag."""
        head = tf.reshape(tf.pad(tf.cast(text, tf.int32), [[0, _LONGEST_TAG]])[:_LONGEST_TAG], [_LONGEST_TAG])
        # The first byte that is no part of a code. If the code is too long there is none, and that gives 0 too.
        code_size = tf.argmin(lookup(_IN_CODE, head[2 : LONGEST_CODE + 3]), output_type=tf.int32)
        marks = tf.gather(head, tf.constant([0, 1, 2, 3]) + tf.constant([0, 0, 1, 1]) * code_size)
        tagged = tf.equal(_differences(marks, list(b">><<")), 0) & (code_size > 0)
        size = tf.where(tagged, code_size + len(">><<"), 0)

        spelling = head * tf.cast(tf.range(_LONGEST_TAG) < size, tf.int32)
        found = tf.reduce_max(tf.where(tf.equal(_differences(spelling, self._spellings), 0), self._ids, NO_TAG))
        return tf.where(tagged, tf.where(found >= 0, found, self._unknown_id), self._default_id), text[size:]


def _differences(data: tf.Tensor, expected: np.ndarray | list[int]) -> tf.Tensor:
    return tf.reduce_sum(tf.cast(tf.not_equal(data, expected), tf.int32), axis=-1)
