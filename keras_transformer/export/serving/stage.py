"""The text stage in the SavedModel, around its searches of single sentences."""

from collections.abc import Callable

import tensorflow as tf

from keras_transformer.export.tensors.arrays import TensorArrays, TensorVector
from keras_transformer.runtime.results import Status
from keras_transformer.text.stage.program import Sentences, TextStage, Translations
from keras_transformer.text.stage.symbols import END

Outputs = dict[str, tf.Tensor]
Search = Callable[[tf.Tensor], Outputs]

_XP = TensorArrays(lambda rows, index, row: tf.tensor_scatter_nd_update(rows, [[index]], row[None]))
# A paragraph's sentences are searched in batches of this many, of like length, which bounds the memory.
_BATCH = 64


def is_utf8(text: tf.Tensor) -> tf.Tensor:
    return tf.strings.unicode_transcode(text, "UTF-8", "UTF-8", errors="replace") == text


class ServingStage:
    """Both signatures share one copy of the stage's graph."""

    def __init__(self, stage: TextStage, max_bytes: int, plain_bytes: int, beam_search: Search, greedy: Search) -> None:
        self._stage, self._max_bytes, self._plain_bytes = stage, max_bytes, plain_bytes
        self._beam_search, self._greedy = _apart(beam_search), _apart(greedy)
        inputs = [tf.TensorSpec([None], tf.string), tf.TensorSpec([], tf.bool)]
        self._translate = tf.function(self._translate_texts, inputs, autograph=False)

    def beam_search(self, text: tf.Tensor) -> Outputs:
        return self._translate(text, False)

    def greedy(self, text: tf.Tensor) -> Outputs:
        return self._translate(text, True)

    def _translate_texts(self, texts: tf.Tensor, is_greedy: tf.Tensor) -> Outputs:
        def search(sentences: tf.Tensor) -> Outputs:
            return tf.cond(is_greedy, lambda: self._greedy(sentences), lambda: self._beam_search(sentences))

        sizes = tf.strings.length(texts)
        texts = tf.where(sizes > self._max_bytes, "", texts)
        refusals = tf.where(is_utf8(texts), int(Status.OK), int(Status.INVALID))
        refusals = tf.where(sizes > self._max_bytes, int(Status.TOO_LONG), refusals)
        texts = tf.where(refusals == int(Status.OK), texts, "")
        rows = _as_rows(texts)

        def model(sentences: Sentences) -> Translations:
            found = _in_batches(search, _as_strings(sentences.text))
            scores, statuses = (TensorVector(tf.pad(found[name], [[1, 0]])) for name in ("score", "status"))
            return Translations(_as_rows(found["translation"]), scores, statuses)

        def with_stage() -> Outputs:
            text, scores, statuses = self._stage.translate(_XP, rows, model)
            return {"translation": _as_strings(text), "score": scores.tensor[1:], "status": statuses.tensor[1:]}

        unusual = tf.reduce_sum(self._stage.unusual(_XP, rows).tensor)
        outputs = tf.cond(
            (unusual == 0) & tf.reduce_all(sizes <= self._plain_bytes), lambda: search(texts), _apart(with_stage)
        )
        outputs["status"] += refusals
        return {name: tf.ensure_shape(output, [None]) for name, output in outputs.items()}


def _apart(function: Callable[..., Outputs]) -> Callable[..., Outputs]:
    """Keep it out of its caller's graph, where TensorFlow would visit each of its operations even if it is not run."""
    return tf.function(function, autograph=False, experimental_attributes={"_noinline": True})


def _in_batches(search: Search, sentences: tf.Tensor) -> Outputs:
    order, count = tf.argsort(tf.strings.length(sentences)), tf.size(sentences)

    def add_batch(start: tf.Tensor, outputs: Outputs) -> tuple[tf.Tensor, Outputs]:
        rows = order[start : start + _BATCH]
        found = search(tf.gather(sentences, rows))
        return start + _BATCH, {
            name: tf.tensor_scatter_nd_update(old, rows[:, None], found[name]) for name, old in outputs.items()
        }

    empty = {"translation": sentences, "score": tf.zeros([count]), "status": tf.zeros([count], tf.int32)}
    return tf.while_loop(lambda start, _: start < count, add_batch, (tf.constant(0), empty), parallel_iterations=1)[1]


def _as_rows(texts: tf.Tensor) -> TensorVector:
    points = tf.strings.unicode_decode(texts, "UTF-8")
    ended = tf.concat([points, tf.fill([tf.size(texts), 1], END)], axis=1)
    return TensorVector(tf.concat([[END], ended.values], 0))


def _as_strings(rows: TensorVector) -> tf.Tensor:
    ends = tf.where(rows.tensor == END)[:, 0]
    splits = ends - tf.range(tf.size(ends, tf.int64))
    return tf.raw_ops.UnicodeEncode(input_values=rows[rows != END].tensor, input_splits=splits, output_encoding="UTF-8")
