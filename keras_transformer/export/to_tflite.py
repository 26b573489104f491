"""The TFLite file: UTF-8 bytes in and out, with tokenizer, search and detokenizer in builtin operators."""

import os
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.python.xla import dynamic_update_slice

from keras_transformer.atomic import atomic_path
from keras_transformer.export.destination import check_destination
from keras_transformer.export.graph_detokenizer import GraphDetokenizer
from keras_transformer.export.graph_tokenizer import GraphTokenizer
from keras_transformer.export.metadata import Metadata
from keras_transformer.quiet import native_output_hidden
from keras_transformer.translation import DEFAULT_BEAM, Status
from keras_transformer.translator import Translator, check_beam


def tflite(
    translator: Translator, path: str | os.PathLike[str], *, beam: int = DEFAULT_BEAM, overwrite: bool = False
) -> None:
    """Write one `.tflite` file, atomically, that needs nothing but the stock LiteRT runtime.

    Its signatures are `translate` (`text` uint8[n] to `translation` uint8[m], `score`, `status`), `translate_ids`
    (`ids` int32[n] to `translation_ids` int32[m], `score`, `status`) and `metadata` (to `json` uint8[k]).
    """
    check_beam(beam)
    check_destination(Path(path), "tflite", overwrite)
    graph = _Graph(translator.plain(), beam)
    signatures = {
        "translate": tf.function(graph.translate, [tf.TensorSpec([None], tf.uint8, "text")], autograph=False),
        "translate_ids": tf.function(graph.translate_ids, [tf.TensorSpec([None], tf.int32, "ids")], autograph=False),
        "metadata": tf.function(graph.metadata, [], autograph=False),
    }
    module = tf.Module()
    module.weights = [weight.value for weight in graph.translator.model.weights]
    with tempfile.TemporaryDirectory() as folder, native_output_hidden():
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(module, folder, signatures=signatures, options=options)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder, signature_keys=list(signatures))
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
        content = converter.convert()
    with atomic_path(path) as draft:
        draft.write_bytes(content)


class _Graph:
    def __init__(self, translator: Translator, beam: int) -> None:
        self.translator, self._beam = translator, beam
        self._tokenize = GraphTokenizer(translator.source_tokenizer)
        self._detokenize = GraphDetokenizer(translator.target_tokenizer)

    def translate(self, text: tf.Tensor) -> dict[str, tf.Tensor]:
        too_long = tf.size(text) > self.translator.max_bytes
        ids, valid = self._tokenize(text[: tf.where(too_long, 0, tf.size(text))])
        refusal = tf.where(too_long, int(Status.TOO_LONG), tf.where(valid, int(Status.OK), int(Status.INVALID)))
        ids, outputs = self._search(ids, refusal)
        return {"translation": self._detokenize(ids), **outputs}

    def translate_ids(self, ids: tf.Tensor) -> dict[str, tf.Tensor]:
        source = self.translator.source_tokenizer
        special = tf.equal(ids, source.pad_id) | tf.equal(ids, source.start_id) | tf.equal(ids, source.end_id)
        faults = tf.cast(special | (ids < 0) | (ids >= source.vocabulary_size), tf.int32)
        invalid = tf.reduce_sum(tf.pad(faults, [[0, 1]])) > 0
        ids, outputs = self._search(ids, tf.where(invalid, int(Status.INVALID), int(Status.OK)))
        # LiteRT's Python binding can read an empty result only if a slice of a longer tensor made it.
        return {"translation_ids": tf.pad(ids, [[0, 1]])[:-1], **outputs}

    def metadata(self) -> dict[str, tf.Tensor]:
        return {"json": tf.constant(np.frombuffer(Metadata.of(self.translator, self._beam).to_json(), np.uint8))}

    def _search(self, ids: tf.Tensor, refusal: tf.Tensor) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        accepted = tf.equal(refusal, int(Status.OK))
        length = tf.reshape(tf.where(accepted, tf.size(ids), 0), [1])
        row = tf.pad(ids, [[0, 1]])[None]  # Some LiteRT kernels refuse an empty tensor.
        best, status = self.translator.search_ids(row, length, self._beam, write_in_place=_write_in_place)
        outputs = {"score": best.scores[0, 0], "status": tf.where(accepted, status[0, 0], refusal)}
        return best.ids[0, 0][: best.lengths[0, 0]], outputs


def _write_in_place(cached: tf.Tensor, new: tf.Tensor, position: tf.Tensor) -> tf.Tensor:
    """A builtin in TFLite, which keeps the loop's shapes fixed. In a SavedModel it would need XLA."""
    written = dynamic_update_slice(cached, new, tf.constant([0, 0, 1, 0]) * position)
    written.set_shape(cached.shape)
    return written
