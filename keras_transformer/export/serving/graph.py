"""What the SavedModel's signatures compute. Every input and output has one row a sentence, so a server can batch."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from keras_transformer.decoding.task import IMPOSSIBLE
from keras_transformer.export.serving.stage import ServingStage, is_utf8
from keras_transformer.runtime.limits import max_bytes, refusal
from keras_transformer.runtime.results import Status
from keras_transformer.text.stage.program import TextStage
from keras_transformer.text.tensor_tokenizer import TensorTokenizer
from keras_transformer.translator.graph import TranslationGraph

_OK = int(Status.OK)


class _Sentences(NamedTuple):
    """A refused sentence goes on as an empty one, so that it cannot affect the rest of its batch."""

    ids: tf.Tensor  # [batch, longest]
    lengths: tf.Tensor  # [batch]
    status: tf.Tensor  # [batch]


class ServingGraph:
    """`module` is what gets saved: the weights and the tokenizers, and none of Keras's objects."""

    def __init__(self, graph: TranslationGraph, beam: int) -> None:
        self._graph, self._beam = graph, beam
        self.module = tf.Module()
        self.module.weights = [weight.value for weight in graph.adapter.model.weights]
        self.module.source = graph.source.as_module()
        self.module.target = self.module.source if graph.source == graph.target else graph.target.as_module()

    def signatures(self, stage: TextStage | None, max_text_bytes: int) -> dict[str, Any]:
        """`_sentences` goes past the text stage, for this package to put its own around it."""
        beam_search, greedy = (_traced(functools.partial(self._best, beam=beam), "text") for beam in (self._beam, 1))
        signatures = {"n_best": _traced(self.n_best, "text"), "score": _traced(self.score, "text", "translation")}
        if stage is None:
            return {"serving_default": beam_search, "greedy": greedy, **signatures}
        staged = ServingStage(stage, max_text_bytes, self._graph.surely_fitting_bytes, beam_search, greedy)
        texts = {"serving_default": _traced(staged.beam_search, "text"), "greedy": _traced(staged.greedy, "text")}
        return {**texts, **signatures, "_sentences": beam_search}

    def _best(self, text: tf.Tensor, beam: int) -> dict[str, tf.Tensor]:
        return {name: columns[:, 0] for name, columns in self._search(text, beam, 1).items()}

    def n_best(self, text: tf.Tensor) -> dict[str, tf.Tensor]:
        outputs = self._search(text, self._beam, self._beam)
        return {**outputs, "count": tf.reduce_sum(tf.cast(outputs["score"] > IMPOSSIBLE / 2, tf.int32), axis=1)}

    def score(self, text: tf.Tensor, translation: tf.Tensor) -> dict[str, tf.Tensor]:
        # Broadcasting would score one text against many translations, and shift the rows of a merged batch.
        with tf.control_dependencies([_same_size(text, translation)]):
            text, translation = tf.identity(text), tf.identity(translation)
        source = _tokenize(self.module.source, text, self._graph.max_length)
        target = _tokenize(self.module.target, translation, self._graph.max_translation_length)
        scores = self._graph.score(source.ids, source.lengths, target.ids, target.lengths)
        status = tf.where(source.status == _OK, target.status, source.status)
        return {"score": tf.where(status == _OK, scores, 0.0), "status": status}

    def _search(self, text: tf.Tensor, beam: int, n_best: int) -> dict[str, tf.Tensor]:
        """Each output is [batch, n_best]."""
        source = _tokenize(self.module.source, text, self._graph.max_length)
        best, status = self._graph.search(source.ids, source.lengths, beam, n_best)
        found = best.scores > IMPOSSIBLE / 2
        rows = tf.reshape(best.ids, [-1, tf.shape(best.ids)[2]])
        ids = tf.RaggedTensor.from_tensor(rows, lengths=tf.reshape(tf.where(found, best.lengths, 0), [-1]))
        outputs = {
            "translation": tf.reshape(self.module.target.detokenize(ids), [-1, n_best]),
            "score": best.scores,
            "status": tf.where(source.status[:, None] == _OK, status, source.status[:, None]),
        }
        return {name: tf.ensure_shape(output, [None, n_best]) for name, output in outputs.items()}


def _traced(function: Callable[..., dict[str, tf.Tensor]], *inputs: str) -> Any:
    return tf.function(function, [tf.TensorSpec([None], tf.string, name) for name in inputs], autograph=False)


def _tokenize(tokenizer: TensorTokenizer, text: tf.Tensor, max_tokens: int) -> _Sentences:
    size = tf.strings.length(text)
    text = tf.where(size > max_bytes(max_tokens), "", text)
    is_valid = is_utf8(text)
    ids, has_language = tokenizer.read(tf.where(is_valid, text, ""))
    lengths = tf.cast(ids.row_lengths(), tf.int32)
    status = refusal(
        max_tokens, size=size, is_valid=is_valid, tokens=lengths, has_language=has_language, where=tf.where
    )
    lengths = tf.where(status == _OK, lengths, 0)
    return _Sentences(ids.to_tensor()[:, : tf.maximum(tf.reduce_max(lengths), 0)], lengths, status)


def _same_size(text: tf.Tensor, translation: tf.Tensor) -> tf.Operation:
    return tf.Assert(tf.equal(tf.size(text), tf.size(translation)), ["Send one translation for each text."])
