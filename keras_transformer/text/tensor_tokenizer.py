"""A tokenizer as TensorFlow Text operations, for `tf.data` and the SavedModel."""

from __future__ import annotations

import hashlib
from typing import TYPE_CHECKING

import tensorflow as tf
from tensorflow_text.python.ops import sentencepiece_tokenizer

from keras_transformer.text.normalization import UNPRINTABLE

if TYPE_CHECKING:
    from keras_transformer.text.tokenizer import Tokenizer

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


class TensorTokenizer(tf.Module):
    """`Tokenizer.encode` and `decode` on tensors. To save it, make it an attribute of the exported module."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        super().__init__()
        self._model = _SentencePieceModel(tokenizer.model_proto)
        # The first use may be inside a traced function, which the handle must outlive.
        with tf.init_scope():
            _ = self._model.resource_handle

    def tokenize(self, strings: tf.Tensor) -> tf.RaggedTensor:
        """string[batch] → int32[batch, (pieces)], or one string → int32[pieces]."""
        strings = tf.convert_to_tensor(strings, tf.string)
        ids, row_splits = _OPS.sentencepiece_tokenize_op(
            self._model.resource_handle,
            tf.reshape(strings, [-1]),
            nbest_size=0,
            alpha=1.0,
            add_bos=False,
            add_eos=False,
            reverse=False,
            out_type=tf.int32,
        )
        return ids if strings.shape.rank == 0 else tf.RaggedTensor.from_row_splits(ids, row_splits, validate=False)

    def detokenize(self, ids: tf.RaggedTensor) -> tf.Tensor:
        """int32[batch, (pieces)], ragged or padded → string[batch], or int32[pieces] → one string."""
        if not isinstance(ids, tf.RaggedTensor):
            ids = tf.convert_to_tensor(ids, dtype_hint=tf.int32)
            if ids.shape.rank == 1:
                return self.detokenize(ids[None])[0]
            ids = tf.RaggedTensor.from_tensor(ids)
        text = _OPS.sentencepiece_detokenize_op(
            self._model.resource_handle,
            tf.cast(ids.values, tf.int32),
            ids.row_splits,
            add_bos=False,
            add_eos=False,
            reverse=False,
        )
        return tf.strings.regex_replace(text, _UNPRINTABLE_PATTERN, " ")
