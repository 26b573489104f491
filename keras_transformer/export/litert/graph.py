"""What the TFLite file's signatures compute."""

from typing import Any

import numpy as np
import tensorflow as tf

from keras_transformer.export.litert.cache import SharedCache
from keras_transformer.export.litert.passes.link import call_placeholder
from keras_transformer.export.litert.text.arrays import length
from keras_transformer.export.litert.text.detokenizer import GraphDetokenizer
from keras_transformer.export.litert.text.tokenizer import GraphTokenizer
from keras_transformer.runtime.metadata import Metadata
from keras_transformer.runtime.results import Status
from keras_transformer.translator.graph import lacks_language, own_limit, problem_of, search, with_end
from keras_transformer.translator.translator import Translator

_OK, _TOO_LONG, _INVALID = int(Status.OK), int(Status.TOO_LONG), int(Status.INVALID)

Outputs = dict[str, tf.Tensor]


class TFLiteGraph:
    """A source is a sentence's ids and the end id, so it is never empty, which some LiteRT kernels cannot handle."""

    def __init__(self, translator: Translator, beam: int) -> None:
        self._translator, self._beam = translator, beam
        self._tokenize = GraphTokenizer(translator.source_tokenizer)
        self._detokenize = GraphDetokenizer(translator.target_tokenizer)

    def signatures(self) -> dict[str, Any]:
        """`search` is for the others to call. Those with an underscore are for this package's own use."""
        text, sources = tf.TensorSpec([None], tf.uint8, "text"), tf.TensorSpec([None, None], tf.int32, "sources")
        functions = {
            "translate": (self._translate, [text]),
            "translate_ids": (self._translate_ids, [tf.TensorSpec([None], tf.int32, "ids")]),
            "metadata": (self._metadata, []),
            "_read": (self._read, [text]),
            "_translate_batch": (self._translate_batch, [sources]),
            "search": (self._search, [sources]),
        }
        return {name: tf.function(*function, autograph=False) for name, function in functions.items()}

    def _translate(self, text: tf.Tensor) -> Outputs:
        ids, outputs = _search_one(**self._read(text))
        ended = tf.pad(ids, [[0, 1]], constant_values=self._detokenize.end_id)
        return {"translation": self._detokenize(tf.reshape(ended, [1, -1]))[:-1], **outputs}

    def _translate_ids(self, ids: tf.Tensor) -> Outputs:
        source = self._translator.source_tokenizer
        special = tf.equal(ids, source.pad_id) | tf.equal(ids, source.start_id) | tf.equal(ids, source.end_id)
        faults = tf.cast(special | (ids < 0) | (ids >= source.vocabulary_size), tf.int32)
        invalid = tf.reduce_sum(tf.pad(faults, [[0, 1]])) > 0
        ids, outputs = _search_one(**self._source(ids, tf.where(invalid, _INVALID, _OK)))
        # LiteRT's Python binding can read an empty result only if a slice of a longer tensor made it.
        return {"translation_ids": tf.pad(ids, [[0, 1]])[:-1], **outputs}

    def _metadata(self) -> Outputs:
        return {"json": tf.constant(np.frombuffer(Metadata.of(self._translator, self._beam).to_json(), np.uint8))}

    def _read(self, text: tf.Tensor) -> Outputs:
        most = self._translator.max_bytes
        ids, valid = self._tokenize(text[:most])
        return self._source(ids, tf.where(length(text) > most, _TOO_LONG, tf.where(valid, _OK, _INVALID)))

    def _source(self, ids: tf.Tensor, refusal: tf.Tensor) -> Outputs:
        """A refused sentence goes on as an empty one."""
        tokenizer, count = self._translator.source_tokenizer, length(ids)
        source = tf.pad(ids, [[0, 1]], constant_values=tokenizer.end_id)
        fault = tf.where(count > self._translator.max_length, _TOO_LONG, _OK)
        if self._translator.target_languages.required:
            lacking = lacks_language(tokenizer, tf.expand_dims(source, 0), count)
            fault = tf.where(tf.reshape(lacking, []) & tf.equal(fault, _OK), _INVALID, fault)
        refusal = tf.where(refusal > _OK, refusal, fault)
        return {"source": source[tf.where(refusal > _OK, count, 0) :], "refusal": refusal}

    def _translate_batch(self, sources: tf.Tensor) -> Outputs:
        """Each translation is followed by the byte `END_OF_TEXT`."""
        ids, lengths, scores, status = _call_search(sources)
        ids = tf.reshape(ids, [length(sources), -1])
        translations = self._detokenize(with_end(ids, lengths, self._detokenize.end_id, self._detokenize.nothing_id))
        return {"translations": translations, "scores": scores, "statuses": status}

    def _search(self, sources: tf.Tensor) -> Outputs:
        """The model and the search. No source is padded, so each gets the very arithmetic that it would get alone."""
        count = tf.shape(sources)[1] - 1
        limit = tf.fill([length(sources)], tf.where(count > 0, own_limit(self._translator, count), 0))
        cache = SharedCache(self._translator.model, sources, self._beam)
        best, status = search(problem_of(self._translator, cache.step, cache.room), cache.first, limit, self._beam)
        return {"ids": best.ids, "lengths": best.lengths, "scores": best.scores, "statuses": status}


def _search_one(source: tf.Tensor, refusal: tf.Tensor) -> tuple[tf.Tensor, Outputs]:
    ids, count, score, status = _call_search(tf.reshape(source, [1, -1]))
    outputs = {"score": tf.reshape(score, []), "status": tf.reshape(status, []) + refusal}
    return ids[: tf.reshape(count, [])], outputs


def _call_search(sources: tf.Tensor) -> list[tf.Tensor]:
    """Return the outputs of `search`, each as a vector."""
    return call_placeholder([sources], [tf.int32, tf.int32, tf.float32, tf.int32])
