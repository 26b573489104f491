"""What the TFLite file's signatures compute."""

from typing import Any

import numpy as np
import tensorflow as tf

from keras_transformer.decoding.task import CacheGrowth
from keras_transformer.export.litert.batches import call_sentences, translate_in_batches
from keras_transformer.export.litert.cache import SharedCache
from keras_transformer.export.litert.passes.link import call_placeholder
from keras_transformer.export.litert.shortlist import Shortlist, ShortlistSearch
from keras_transformer.export.litert.text.bulk import BulkReader
from keras_transformer.export.litert.text.detokenizer import GraphDetokenizer
from keras_transformer.export.litert.text.stage import GraphStage
from keras_transformer.export.litert.text.tokenizer import GraphTokenizer
from keras_transformer.export.tensors.vectors import length
from keras_transformer.runtime.limits import max_bytes, refusal
from keras_transformer.runtime.metadata import Metadata
from keras_transformer.runtime.results import Status
from keras_transformer.text.stage.program import TextStage
from keras_transformer.translator.decoders import uncached_decoder
from keras_transformer.translator.graph import SearchResult, TranslationGraph, run_search, with_end

Outputs = dict[str, tf.Tensor]


class TFLiteGraph:
    """A source is a sentence's ids and the end id, so it is never empty, which some LiteRT kernels cannot handle."""

    def __init__(
        self, graph: TranslationGraph, metadata: Metadata, stage: TextStage | None, shortlist: Shortlist | None
    ) -> None:
        self._shortlist = shortlist
        self._graph, self._metadata_json, self._beam = graph, metadata.to_json(), metadata.beam
        self._tokenize = GraphTokenizer(graph.source)
        self._detokenize = GraphDetokenizer(graph.target)
        self._stage = stage and GraphStage(stage, metadata.max_bytes, graph.surely_fitting_bytes, metadata.beam)

    def signatures(self) -> dict[str, Any]:
        """The public ones come first. Those with an underscore are for this package, and the rest for each other."""
        text = tf.TensorSpec([None], tf.uint8, "text")
        limits = tf.TensorSpec([2], tf.int32, "limits")
        sources = tf.TensorSpec([None if self._graph.cached else 1, None], tf.int32, "sources")
        functions = {
            "translate": (self._stage.translate if self._stage else self._translate_whole, [text]),
            "translate_ids": (self._translate_ids, [tf.TensorSpec([None], tf.int32, "ids")]),
            "metadata": (self._metadata, []),
            "_tokenize": (self._read, [text]),
            "_translate_sentences": (call_sentences, [text, limits]),
            "sentences": (self._sentences, [text, limits]),
            "search": (self._search, [sources]),
        }
        if self._stage:
            functions |= {"sentence": (self._sentence, [text]), "stage": (self._stage.run, [text])}
        return {name: tf.function(*function, autograph=False) for name, function in functions.items()}

    def _translate_whole(self, text: tf.Tensor) -> Outputs:
        outputs = self._sentence(text)
        return {**outputs, "translation": outputs["translation"][:-1]}

    def _sentence(self, text: tf.Tensor) -> Outputs:
        """The translation is followed by `END_OF_TEXT`."""
        ids, outputs = _search_one(**self._read(text))
        ended = tf.pad(ids, [[0, 1]], constant_values=self._detokenize.end_id)
        return {"translation": self._detokenize(tf.reshape(ended, [1, -1])), **outputs}

    def _translate_ids(self, ids: tf.Tensor) -> Outputs:
        source = self._graph.source
        special = tf.equal(ids, source.pad_id) | tf.equal(ids, source.start_id) | tf.equal(ids, source.end_id)
        faults = tf.cast(special | (ids < 0) | (ids >= source.vocabulary_size), tf.int32)
        is_valid = tf.equal(tf.reduce_sum(tf.pad(faults, [[0, 1]])), 0)
        ids, outputs = _search_one(**self._source(ids, None, is_valid, self._starts_with_language(ids)))
        # LiteRT's Python binding can read an empty result only if a slice of a longer tensor made it.
        return {"translation_ids": tf.pad(ids, [[0, 1]])[:-1], **outputs}

    def _starts_with_language(self, ids: tf.Tensor) -> tf.Tensor | None:
        """For a model that needs a language, tell whether the ids are none or start like a language's prompt."""
        table = self._graph.source.prompt_table
        if not table.languages.required:
            return None
        first_ids = [row[0] for row in table.rows[: table.unknown_row] if row]
        matches = tf.equal(tf.pad(ids, [[0, 1]])[:1], first_ids)
        return (tf.reduce_sum(tf.cast(matches, tf.int32)) > 0) | tf.equal(length(ids), 0)

    def _metadata(self) -> Outputs:
        return {"json": tf.constant(np.frombuffer(self._metadata_json, np.uint8))}

    def _read(self, text: tf.Tensor) -> Outputs:
        ids, is_valid, has_language = self._tokenize(text[: max_bytes(self._graph.max_length)])
        return self._source(ids, length(text), is_valid, has_language)

    def _source(
        self, ids: tf.Tensor, size: tf.Tensor | None, is_valid: tf.Tensor, has_language: tf.Tensor | None
    ) -> Outputs:
        """A refused sentence goes on as an empty one."""
        tokenizer, count = self._graph.source, length(ids)
        source = tf.pad(ids, [[0, 1]], constant_values=tokenizer.end_id)
        status = refusal(
            self._graph.max_length,
            size=size,
            is_valid=is_valid,
            tokens=count,
            has_language=has_language,
            where=tf.where,
        )
        return {"source": source[tf.where(status > int(Status.OK), count, 0) :], "refusal": status}

    def _sentences(self, text: tf.Tensor, limits: tf.Tensor) -> Outputs:
        # A model with no cached step may not mask padding.
        limits = limits if self._graph.cached else tf.minimum(limits, 1)
        read = BulkReader(self._tokenize, self._graph.source, self._graph.max_length)
        return translate_in_batches(text, limits, read, self._translate_batch, self._graph.source.pad_id)

    def _translate_batch(self, sources: tf.Tensor) -> list[tf.Tensor]:
        ids, lengths, scores, statuses = _call_search(sources)
        ids = with_end(
            tf.reshape(ids, [length(sources), -1]), lengths, self._detokenize.end_id, self._detokenize.nothing_id
        )
        return [self._detokenize(ids), scores, statuses]

    def _search(self, sources: tf.Tensor) -> Outputs:
        """The model and the search."""
        graph = self._graph
        counts = tf.reduce_sum(tf.cast(tf.not_equal(sources, graph.source.pad_id), tf.int32), axis=1) - 1
        limits = tf.where(counts > 0, graph.default_max_length(counts), 0)
        best, status = (self._cached_search if graph.cached else self._uncached_search)(sources, limits)
        return {"ids": best.ids, "lengths": best.lengths, "scores": best.scores, "statuses": status}

    def _cached_search(self, sources: tf.Tensor, limits: tf.Tensor) -> SearchResult:
        graph, model = self._graph, self._graph.adapter.model
        cache = SharedCache(model, sources, self._beam, tf.reduce_max(limits))
        if self._shortlist is None:
            return run_search(graph.task(cache.step, cache.growth), cache.first, limits, self._beam)
        shortlist = ShortlistSearch(self._shortlist, model.projection, sources)
        task, first = shortlist.task(graph.task(cache.step_to_states, cache.growth), cache.first)
        best, status = run_search(task, first, limits, self._beam)
        return SearchResult(best._replace(ids=shortlist.ids(best.ids)), status)

    def _uncached_search(self, sources: tf.Tensor, limits: tf.Tensor) -> SearchResult:
        longest = tf.reduce_max(limits)
        step, cache = uncached_decoder(self._graph.adapter, sources, self._beam, longest)
        growth = CacheGrowth(longest + 1, lambda cache: cache)
        return run_search(self._graph.task(step, growth), cache, limits, self._beam)


def _search_one(source: tf.Tensor, refusal: tf.Tensor) -> tuple[tf.Tensor, Outputs]:
    ids, count, score, status = _call_search(tf.reshape(source, [1, -1]))
    outputs = {"score": tf.reshape(score, []), "status": tf.reshape(status, []) + refusal}
    return ids[: tf.reshape(count, [])], outputs


def _call_search(sources: tf.Tensor) -> list[tf.Tensor]:
    """Return the outputs of `search`, each as a vector."""
    return call_placeholder("search", [sources], [tf.int32, tf.int32, tf.float32, tf.int32])
