"""A tokenizer as TensorFlow Text operations, for `tf.data` and the SavedModel."""

import hashlib

import tensorflow as tf
from tensorflow_text.python.ops import sentencepiece_tokenizer

from keras_transformer.text.normalization import UNPRINTABLE
from keras_transformer.text.target_languages import TAG_PATTERN, TargetLanguages, tag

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

    def __init__(self, model_proto: bytes, vocabulary_proto: bytes | None, languages: TargetLanguages) -> None:
        super().__init__()
        self._model = _SentencePieceModel(model_proto)
        self._vocabulary = self._model if vocabulary_proto is None else _SentencePieceModel(vocabulary_proto)
        self._has_tags = bool(languages.choices)
        self._default_tag = tag(languages.default)
        # The first use may be inside a traced function, which the handles must outlive.
        with tf.init_scope():
            _ = self._model.resource_handle, self._vocabulary.resource_handle

    def tokenize(self, strings: tf.Tensor) -> tf.RaggedTensor:
        """string[batch] → int32[batch, (pieces)], or one string → int32[pieces]."""
        strings = tf.convert_to_tensor(strings, tf.string)
        texts = tf.reshape(strings, [-1])
        if self._vocabulary is self._model:
            ids = self._segment(texts, tf.int32)
        else:
            pieces = self._tagged_pieces(texts) if self._has_tags else self._segment(texts, tf.string)
            ids = pieces.with_values(
                _OPS.sentencepiece_string_to_id_op(self._vocabulary.resource_handle, pieces.values)
            )
        return ids.values if strings.shape.rank == 0 else ids

    def _tagged_pieces(self, texts: tf.Tensor) -> tf.RaggedTensor:
        rests = tf.strings.regex_replace(texts, f"^{TAG_PATTERN}", "", replace_global=False)
        sizes = tf.strings.length(texts) - tf.strings.length(rests)
        tags = tf.where(sizes > 0, tf.strings.substr(texts, tf.zeros_like(sizes), sizes), self._default_tag)
        pieces = self._segment(rests, tf.string)
        used = tf.not_equal(tags, "") & (pieces.row_lengths() > 0)
        firsts = tf.RaggedTensor.from_row_lengths(tf.boolean_mask(tags, used), tf.cast(used, tf.int64), validate=False)
        return tf.concat([firsts, pieces], axis=1)

    def _segment(self, texts: tf.Tensor, dtype: tf.DType) -> tf.RaggedTensor:
        pieces, row_splits = _OPS.sentencepiece_tokenize_op(
            self._model.resource_handle,
            texts,
            nbest_size=0,
            alpha=1.0,
            add_bos=False,
            add_eos=False,
            reverse=False,
            out_type=dtype,
        )
        return tf.RaggedTensor.from_row_splits(pieces, row_splits, validate=False)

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
