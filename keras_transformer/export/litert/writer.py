"""The TFLite file: UTF-8 bytes in and out, with tokenizer, search and detokenizer in builtin operators."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import tensorflow as tf

from keras_transformer.base.backend import require_tensorflow
from keras_transformer.base.quiet import native_output_hidden
from keras_transformer.decoding.options import DEFAULT_BEAM, choose_beam
from keras_transformer.errors import SettingsError
from keras_transformer.export.destination import check_destination
from keras_transformer.export.litert.flatbuffer import Flatbuffer
from keras_transformer.export.litert.graph import TFLiteGraph
from keras_transformer.export.litert.passes.int8 import quantize_weights
from keras_transformer.export.litert.passes.link import link
from keras_transformer.export.litert.passes.speed import speed_up
from keras_transformer.export.verify import Report, publish
from keras_transformer.translator.translator import Translator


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
    signatures = TFLiteGraph(translator, beam).signatures()
    module = tf.Module()
    module.weights = [weight.value for weight in translator.model.weights]
    with tempfile.TemporaryDirectory() as folder, native_output_hidden():
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(module, folder, signatures=signatures, options=options)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder, signature_keys=list(signatures))
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
        converter.allow_custom_ops = True  # For the placeholder. `link` refuses any other.
        # The converter would fold the last norm into a second copy of a tied table. `speed_up` folds the others.
        converter._experimental_disable_fuse_mul_and_fc = True
        file = Flatbuffer(converter.convert())
    link(file, callee="search", main="translate")
    speed_up(file)
    return file
