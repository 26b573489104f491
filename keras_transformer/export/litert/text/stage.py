"""The text stage in TFLite builtins, around the file's translation of sentences."""

import keras
import numpy as np
import tensorflow as tf

from keras_transformer.export.litert.batches import call_sentences
from keras_transformer.export.litert.passes.link import call_placeholder
from keras_transformer.export.litert.text.utf8 import read_characters, starts_character, write_characters
from keras_transformer.export.tensors.arrays import TensorArrays, TensorVector
from keras_transformer.export.tensors.vectors import compress, length
from keras_transformer.runtime.metadata import END_OF_TEXT
from keras_transformer.runtime.results import Status
from keras_transformer.text.stage.program import Sentences, TextStage, Translations
from keras_transformer.text.stage.symbols import END

Outputs = dict[str, tf.Tensor]

_REPLACEMENT = 0xFFFD
# A batch's hypotheses, and those times its longest source: about the memory that one sentence of 256 tokens takes.
_HYPOTHESES, _HYPOTHESIS_TOKENS = 40, 1024


def _write_row(rows: tf.Tensor, index: tf.Tensor, row: tf.Tensor) -> tf.Tensor:
    written = keras.ops.slice_update(rows, index * np.eye(rows.shape.rank, dtype=np.int32)[0], tf.expand_dims(row, 0))
    written.set_shape(rows.shape)
    return written


_XP = TensorArrays(_write_row)


class GraphStage:
    """`translate` calls the file's subgraph `sentence` or `stage`. `run` is the second, and calls `sentences`."""

    def __init__(self, stage: TextStage, max_bytes: int, plain_bytes: int, beam: int) -> None:
        self._stage, self._max_bytes, self._plain_bytes = stage, max_bytes, plain_bytes
        self._batch_limits = [_HYPOTHESES // beam, _HYPOTHESIS_TOKENS // beam]

    def translate(self, text: tf.Tensor) -> Outputs:
        size = length(text)
        rows = _as_rows(_framed(text[: max(self._plain_bytes, 0)]))
        unusual = tf.reduce_sum(self._stage.unusual(_XP, TensorVector(rows)).tensor)
        # LiteRT prepares even an unused branch, as far as its first shape that depends on a value: hence the slice.
        score, status, translation = tf.cond(
            tf.equal(unusual, 0) & (size <= self._plain_bytes),
            lambda: _call("sentence", text),
            lambda: _call("stage", text[: tf.minimum(size, self._max_bytes + 1)]),
        )
        return {"translation": translation[:-1], "score": tf.reshape(score, []), "status": tf.reshape(status, [])}

    def run(self, text: tf.Tensor) -> Outputs:
        """The translation is followed by `END_OF_TEXT`."""
        data = _framed(text)
        is_valid = tf.equal(tf.reduce_sum(read_characters(data)[0]), length(text))
        refusal = tf.where(is_valid, int(Status.OK), int(Status.INVALID))
        refusal = tf.where(length(text) > self._max_bytes, int(Status.TOO_LONG), refusal)
        rows = _as_rows(data)
        rows = tf.concat([rows[: tf.where(refusal > 0, 1, length(rows) - 1)], [END]], 0)
        translation, scores, statuses = self._stage.translate(_XP, TensorVector(rows), self._translate_sentences)
        data = tf.cast(_as_bytes(translation.tensor), tf.uint8)
        return {"translation": data[1:], "score": scores.tensor[1], "status": statuses.tensor[1] + refusal}

    def _translate_sentences(self, sentences: Sentences) -> Translations:
        found = call_sentences(tf.cast(_as_bytes(sentences.text.tensor), tf.uint8), tf.constant(self._batch_limits))
        texts = _as_rows(tf.cast(found["translations"], tf.int32))
        return Translations(*map(TensorVector, (texts, found["scores"], found["statuses"])))


def _call(callee: str, text: tf.Tensor) -> list[tf.Tensor]:
    return call_placeholder(callee, [text], [tf.float32, tf.int32, tf.uint8])


def _framed(text: tf.Tensor) -> tf.Tensor:
    return tf.pad(tf.cast(text, tf.int32), [[1, 1]], constant_values=END_OF_TEXT)


def _as_rows(data: tf.Tensor) -> tf.Tensor:
    """int32[n] bytes → code points. `END_OF_TEXT` becomes `END`, and any other broken character U+FFFD."""
    points = read_characters(data)[1]
    points = tf.where(points >= 0, points, tf.where(tf.equal(data, END_OF_TEXT), END, _REPLACEMENT))
    return compress(points, starts_character(data))


def _as_bytes(rows: tf.Tensor) -> tf.Tensor:
    """The result is int32: LiteRT takes uint8 for quantised numbers, and aborts on comparing them."""
    sizes, data = write_characters(rows)
    is_end = tf.equal(rows, END)
    data = tf.where(tf.reshape(is_end, [-1, 1]), END_OF_TEXT, data)
    return compress(data, tf.gather(np.tri(5, 4, -1, bool), tf.where(is_end, 1, sizes)))
