"""From a translator's graph to a flatbuffer of builtin operators, by TensorFlow's converter."""

import tensorflow as tf

from keras_transformer.base.full_disk import temporary_folder
from keras_transformer.base.private_names import require_private_name
from keras_transformer.base.quiet import native_output_hidden
from keras_transformer.export.litert.flatbuffer import Flatbuffer
from keras_transformer.export.litert.graph import TFLiteGraph
from keras_transformer.export.litert.passes.link import custom_operators, link
from keras_transformer.export.litert.passes.lowering import lower_slices
from keras_transformer.export.litert.shortlist import Shortlist
from keras_transformer.export.litert.unsupported import explain_failure, explain_operators
from keras_transformer.runtime.metadata import Metadata
from keras_transformer.text.stage.program import TextStage
from keras_transformer.translator.graph import TranslationGraph


def convert(
    graph: TranslationGraph, metadata: Metadata, stage: TextStage | None, shortlist: Shortlist | None = None
) -> bytes:
    """Return the converter's float32 file, for `with_builtins`."""
    model, signatures = graph.adapter.model, TFLiteGraph(graph, metadata, stage, shortlist).signatures()
    module = tf.Module()
    module.weights = [weight.value for weight in model.weights]
    with temporary_folder() as folder, native_output_hidden():
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(module, folder, signatures=signatures, options=options)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder, signature_keys=list(signatures))
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
        converter.allow_custom_ops = True  # For the placeholder that `link` replaces.
        # The converter would fold the last norm into a second copy of a tied table. `fold_norms` folds the others.
        require_private_name(converter, "_experimental_disable_fuse_mul_and_fc", "TensorFlow")
        converter._experimental_disable_fuse_mul_and_fc = True
        try:
            content = converter.convert()
        except Exception as error:  # Its own class is private.
            raise explain_failure(error, model) from error
    if operators := custom_operators(with_builtins(content)):
        raise explain_operators(operators, model)
    return content


def with_builtins(converted: bytes) -> Flatbuffer:
    """Return the plain file: the converter's, after the passes without which the stock runtime cannot run it."""
    file = Flatbuffer(converted)
    link(file, main="translate")
    lower_slices(file)
    return file
