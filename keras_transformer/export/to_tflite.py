"""The TFLite file: UTF-8 bytes in and out, with tokenizer, search and detokenizer in builtin operators."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.python.xla import dynamic_update_slice

from keras_transformer.backend import require_tensorflow
from keras_transformer.decoding.options import DEFAULT_BEAM, choose_beam
from keras_transformer.errors import SettingsError
from keras_transformer.export.destination import check_destination
from keras_transformer.export.flatbuffer import Flatbuffer
from keras_transformer.export.flatbuffer_calls import call_placeholder, link
from keras_transformer.export.flatbuffer_int8 import quantize_weights
from keras_transformer.export.flatbuffer_speed import speed_up
from keras_transformer.export.graph_detokenizer import GraphDetokenizer
from keras_transformer.export.graph_tokenizer import GraphTokenizer
from keras_transformer.export.metadata import Metadata
from keras_transformer.export.publication import Report, publish
from keras_transformer.quiet import native_output_hidden
from keras_transformer.translation import Status
from keras_transformer.translator import Translator
from keras_transformer.translator_graph import lacks_language, search_ids


def tflite(
    translator: Translator,
    path: str | os.PathLike[str],
    *,
    beam: int = DEFAULT_BEAM,
    quantize: Literal["int8"] | None = None,
    samples: Sequence[str] | None = None,
    overwrite: bool = False,
) -> Report:
    """Write one `.tflite` file, atomically, that needs nothing but the stock LiteRT runtime.

    Its signatures are `translate` (`text` uint8[n] to `translation` uint8[m], `score`, `status`), `translate_ids`
    (`ids` int32[n] to `translation_ids` int32[m], `score`, `status`) and `metadata` (to `json` uint8[k]).

    `quantize="int8"` stores each weight matrix in a quarter of the space. The file is written only if it translates
    `samples`, by default text made from the vocabulary, like the translator.
    """
    require_tensorflow("Export")
    beam = choose_beam(beam)
    if quantize not in (None, "int8"):
        raise SettingsError(f'quantize is "int8" or None, not {quantize!r}.')
    check_destination(Path(path), "tflite", overwrite)
    translator = translator.plain()

    def write(draft: Path) -> None:
        file = convert(translator, beam)
        if quantize:
            quantize_weights(file)
        draft.write_bytes(file.to_bytes())

    return publish(Path(path), write, translator, beam, samples, quantized=quantize is not None)


def convert(translator: Translator, beam: int) -> Flatbuffer:
    """Return the float32 file, unchecked."""
    graph = _Graph(translator, beam)
    ids, refusal = tf.TensorSpec([None], tf.int32, "ids"), tf.TensorSpec([], tf.int32, "refusal")
    signatures = {
        "translate": tf.function(graph.translate, [tf.TensorSpec([None], tf.uint8, "text")], autograph=False),
        "translate_ids": tf.function(graph.translate_ids, [ids], autograph=False),
        "metadata": tf.function(graph.metadata, [], autograph=False),
        "search": tf.function(graph.search, [ids, refusal], autograph=False),
    }
    module = tf.Module()
    module.weights = [weight.value for weight in translator.model.weights]
    with tempfile.TemporaryDirectory() as folder, native_output_hidden():
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(module, folder, signatures=signatures, options=options)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder, signature_keys=list(signatures))
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
        converter.allow_custom_ops = True  # For the placeholder. `link` refuses any other.
        # With a bias on the logits, the converter would fold the last norm into a second copy of the tied table.
        converter._experimental_disable_fuse_mul_and_fc = translator.model.config.output_bias
        file = Flatbuffer(converter.convert())
    link(file, callee="search", main="translate")
    speed_up(file)
    return file


class _Graph:
    def __init__(self, translator: Translator, beam: int) -> None:
        self.translator, self._beam = translator, beam
        self._tokenize = GraphTokenizer(translator.source_tokenizer)
        self._detokenize = GraphDetokenizer(translator.target_tokenizer)

    def translate(self, text: tf.Tensor) -> dict[str, tf.Tensor]:
        too_long = tf.size(text) > self.translator.max_bytes
        ids, valid = self._tokenize(text[: tf.where(too_long, 0, tf.size(text))])
        refusal = tf.where(too_long, int(Status.TOO_LONG), tf.where(valid, int(Status.OK), int(Status.INVALID)))
        ids, outputs = _call_search(ids, refusal)
        return {"translation": self._detokenize(ids), **outputs}

    def translate_ids(self, ids: tf.Tensor) -> dict[str, tf.Tensor]:
        source = self.translator.source_tokenizer
        special = tf.equal(ids, source.pad_id) | tf.equal(ids, source.start_id) | tf.equal(ids, source.end_id)
        faults = tf.cast(special | (ids < 0) | (ids >= source.vocabulary_size), tf.int32)
        invalid = tf.reduce_sum(tf.pad(faults, [[0, 1]])) > 0
        ids, outputs = _call_search(ids, tf.where(invalid, int(Status.INVALID), int(Status.OK)))
        # LiteRT's Python binding can read an empty result only if a slice of a longer tensor made it.
        return {"translation_ids": tf.pad(ids, [[0, 1]])[:-1], **outputs}

    def metadata(self) -> dict[str, tf.Tensor]:
        return {"json": tf.constant(np.frombuffer(Metadata.of(self.translator, self._beam).to_json(), np.uint8))}

    def search(self, ids: tf.Tensor, refusal: tf.Tensor) -> dict[str, tf.Tensor]:
        """The model and the search, which both signatures call. The last of `ids` is a filler."""
        if self.translator.target_languages.required:
            lacking = lacks_language(self.translator.source_tokenizer, tf.expand_dims(ids, 0), tf.size(ids) - 1)
            refusal = tf.where(tf.reshape(lacking, []), int(Status.INVALID), refusal)
        accepted = tf.equal(refusal, int(Status.OK))
        length = tf.reshape(tf.where(accepted, tf.size(ids) - 1, 0), [1])
        best, status = search_ids(
            self.translator, tf.expand_dims(ids, 0), length, self._beam, write_in_place=_write_in_place
        )
        return {
            "ids": tf.reshape(best.ids, [-1]),
            "length": tf.reshape(best.lengths, []),
            "score": tf.reshape(best.scores, []),
            "status": tf.where(accepted, tf.reshape(status, []), refusal),
        }


def _call_search(ids: tf.Tensor, refusal: tf.Tensor) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
    whole, real = tf.TensorSpec([], tf.int32), tf.TensorSpec([], tf.float32)
    filled = tf.pad(ids, [[0, 1]])  # Some LiteRT kernels refuse an empty tensor.
    ids, length, score, status = call_placeholder(
        [filled, refusal], [tf.TensorSpec([None], tf.int32), whole, real, whole]
    )
    return ids[:length], {"score": score, "status": status}


def _write_in_place(cached: tf.Tensor, new: tf.Tensor, position: tf.Tensor) -> tf.Tensor:
    """A builtin in TFLite, which keeps the loop's shapes fixed. In a SavedModel it would need XLA."""
    written = dynamic_update_slice(cached, new, tf.constant([0, 0, 1, 0]) * position)
    written.set_shape(cached.shape)
    return written
