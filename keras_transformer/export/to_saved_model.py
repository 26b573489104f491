"""The SavedModel: strings in, strings out, tokenised by TensorFlow Text."""

import os
from pathlib import Path

import tensorflow as tf

from keras_transformer.atomic import atomic_path
from keras_transformer.export.destination import check_destination
from keras_transformer.export.metadata import METADATA_FILE, Metadata
from keras_transformer.text.tensor_tokenizer import TensorTokenizer
from keras_transformer.translation import DEFAULT_BEAM, Status
from keras_transformer.translator import Translator, check_beam


def saved_model(
    translator: Translator, path: str | os.PathLike[str], *, beam: int = DEFAULT_BEAM, overwrite: bool = False
) -> None:
    """Write a SavedModel folder, atomically.

    Its signature `serving_default` maps `text` string[batch] to `translation` string[batch], `score`
    float32[batch] and `status` int32[batch]. Each text is one sentence.
    """
    check_beam(beam)
    check_destination(Path(path), "saved_model", overwrite)
    translator = translator.plain()
    # A bare module saves the weights and one graph, and none of Keras's objects.
    module = tf.Module()
    module.weights = [weight.value for weight in translator.model.weights]
    module.source = TensorTokenizer(translator.source_tokenizer)
    shared = translator.source_tokenizer == translator.target_tokenizer
    module.target = module.source if shared else TensorTokenizer(translator.target_tokenizer)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, name="text")], autograph=False)
    def translate(text: tf.Tensor) -> dict[str, tf.Tensor]:
        refusal = _refusal(text, translator.max_bytes)
        # A refused text goes on as an empty one, so that it cannot affect the rest of its batch.
        ids = module.source.tokenize(tf.where(refusal == int(Status.OK), text, ""))
        padded = ids.to_tensor()[:, : translator.max_length]
        best, status = translator.search_ids(padded, tf.cast(ids.row_lengths(), tf.int32), beam)
        output = tf.RaggedTensor.from_tensor(best.ids[:, 0], lengths=best.lengths[:, 0])
        return {
            "translation": module.target.detokenize(output),
            "score": best.scores[:, 0],
            "status": tf.where(refusal == int(Status.OK), status[:, 0], refusal),
        }

    with atomic_path(path) as draft:
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(module, str(draft), signatures={"serving_default": translate}, options=options)
        (draft / METADATA_FILE).parent.mkdir()
        (draft / METADATA_FILE).write_bytes(Metadata.of(translator, beam).to_json())


def _refusal(text: tf.Tensor, max_bytes: int) -> tf.Tensor:
    too_long = tf.strings.length(text) > max_bytes
    text = tf.where(too_long, "", text)
    valid = tf.strings.unicode_transcode(text, "UTF-8", "UTF-8", errors="replace") == text
    return tf.where(too_long, int(Status.TOO_LONG), tf.where(valid, int(Status.OK), int(Status.INVALID)))
