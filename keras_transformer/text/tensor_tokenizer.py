"""A tokenizer as TensorFlow Text operations, for `tf.data` and the SavedModel."""

import hashlib

import tensorflow as tf
from tensorflow_text.python.ops import sentencepiece_tokenizer

from keras_transformer.text.normalization import UNPRINTABLE
from keras_transformer.text.prompts import PromptTable
from keras_transformer.text.target_languages import TAG_PATTERN, tag

_UNPRINTABLE_PATTERN = "[" + "".join(rf"\x{{{code_point:x}}}" for code_point in UNPRINTABLE) + "]"
_OPS = sentencepiece_tokenizer.gen_sentencepiece_tokenizer


class _SentencePieceModel(tf.saved_model.experimental.TrackableResource):
    """A loaded model, named after its content.

    TensorFlow Text names the resource after its graph node, so two vocabularies can end up sharing one model.
    """

    def __init__(self, model_proto: bytes) -> None:
        super().__init__(device="CPU")
        self._model_proto = model_proto

    def _create_resource(self) -> tf.Tensor:
        name = f"sentencepiece_{hashlib.sha256(self._model_proto).hexdigest()}"
        return _OPS.sentencepiece_op(model=self._model_proto, shared_name=name)


def segment(model: tf.Tensor, texts: tf.Tensor, dtype: tf.DType = tf.int32) -> tf.RaggedTensor:
    """Return SentencePiece's own ids, or its pieces, by the handle of a loaded model."""
    pieces, row_splits = _OPS.sentencepiece_tokenize_op(
        model, texts, nbest_size=0, alpha=1.0, add_bos=False, add_eos=False, reverse=False, out_type=dtype
    )
    return tf.RaggedTensor.from_row_splits(pieces, row_splits, validate=False)


class TensorTokenizer(tf.Module):
    """`Tokenizer.encode` and `decode` on tensors. To save it, make it an attribute of the exported module."""

    def __init__(self, model_proto: bytes, vocabulary_proto: bytes | None, prompts: PromptTable) -> None:
        super().__init__()
        self._model = _SentencePieceModel(model_proto)
        self._vocabulary = self._model if vocabulary_proto is None else _SentencePieceModel(vocabulary_proto)
        self._prompts = prompts
        # The first use may be inside a traced function, which the handles must outlive.
        with tf.init_scope():
            _ = self._model.resource_handle, self._vocabulary.resource_handle

    def tokenize(self, strings: tf.Tensor) -> tf.RaggedTensor:
        """string[batch] → int32[batch, (pieces)], or one string → int32[pieces]."""
        strings = tf.convert_to_tensor(strings, tf.string)
        ids, _ = self.read(tf.reshape(strings, [-1]))
        return ids.values if strings.shape.rank == 0 else ids

    def read(self, texts: tf.Tensor) -> tuple[tf.RaggedTensor, tf.Tensor | None]:
        """string[batch] → the ids, and if there are prompts, which texts are empty or have a known language."""
        if not self._prompts:
            return self._ids(texts), None
        rows, texts = self._read_tags(texts)
        ids, table = self._ids(texts), self._prompts.right_aligned()
        has_text = ids.row_lengths() > 0
        counts = tf.where(has_text, tf.gather(list(map(len, self._prompts.rows)), rows), 0)
        prompts = tf.ragged.boolean_mask(tf.gather(table, rows), tf.range(table.shape[1], 0, -1) <= counts[:, None])
        return tf.concat([prompts, ids], axis=1), tf.gather(self._prompts.has_language(), rows) | ~has_text

    def _read_tags(self, texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Return each text's row of the prompts' table, and the texts without their tags."""
        prompts = self._prompts
        if not prompts.languages.choices:
            return tf.fill(tf.shape(texts), prompts.untagged_row), texts
        rests = tf.strings.regex_replace(texts, f"^{TAG_PATTERN}", "", replace_global=False)
        sizes = tf.strings.length(texts) - tf.strings.length(rests)
        tags = tf.strings.substr(texts, tf.zeros_like(sizes), sizes)
        matches = tf.equal(tags[:, None], list(map(tag, prompts.languages.choices)))
        rows = tf.reduce_min(tf.where(matches, tf.range(prompts.unknown_row), prompts.unknown_row), axis=1)
        return tf.where(sizes > 0, rows, prompts.untagged_row), rests

    def _ids(self, texts: tf.Tensor) -> tf.RaggedTensor:
        if self._vocabulary is self._model:
            return segment(self._model.resource_handle, texts)
        pieces = segment(self._model.resource_handle, texts, tf.string)
        return pieces.with_values(_OPS.sentencepiece_string_to_id_op(self._vocabulary.resource_handle, pieces.values))

    def detokenize(self, ids: tf.RaggedTensor) -> tf.Tensor:
        """int32[batch, (pieces)], ragged or padded → string[batch], or int32[pieces] → one string."""
        if not isinstance(ids, tf.RaggedTensor):
            ids = tf.convert_to_tensor(ids, dtype_hint=tf.int32)
            if ids.shape.rank == 1:
                return self.detokenize(ids[None])[0]
            ids = tf.RaggedTensor.from_tensor(ids)
        text = _OPS.sentencepiece_detokenize_op(
            self._vocabulary.resource_handle,
            tf.cast(ids.values, tf.int32),
            ids.row_splits,
            add_bos=False,
            add_eos=False,
            reverse=False,
        )
        return tf.strings.regex_replace(text, _UNPRINTABLE_PATTERN, " ")
