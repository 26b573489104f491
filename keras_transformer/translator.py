"""A model with its tokenizers: text in, text out."""

import functools
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self, overload

import keras
import numpy as np
import tensorflow as tf

from keras_transformer.atomic import atomic_path
from keras_transformer.decoding.beam import beam_search
from keras_transformer.decoding.greedy import greedy_search
from keras_transformer.decoding.problem import IMPOSSIBLE, Hypotheses, Problem, batch_size
from keras_transformer.errors import DataError, ModelError, SettingsError
from keras_transformer.layers.cache import CacheWrite, append
from keras_transformer.layers.registry import serializable
from keras_transformer.models.transformer import Transformer, check_format_version
from keras_transformer.settings import check_value
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.translation import BYTES_PER_TOKEN, DEFAULT_BEAM, Status, Translation, search_by_sentence

FORMAT_VERSION = 1
# A translation may have `length_ratio` tokens for each token of its source, and this many more.
SPARE_TOKENS = 16
# Source tokens, times the beam, that are searched at once.
_BATCH_TOKENS = 8192
# Every step pays for a cache's unused places, and every change of its shape costs about two steps. So a cache that is
# written in place grows by `_ROOM` places, and at first only to a short sentence's length and a few more.
_ROOM, _FIRST_SPARE_ROOM = 16, 5


class Found(NamedTuple):
    """The hypotheses for a batch, each with its status [batch, n_best]."""

    hypotheses: Hypotheses
    status: tf.Tensor


@serializable
class Translator(keras.Model):
    """A `Transformer` with its tokenizers. It shares the model's weights, so it follows further training.

    Args:
        model: the Transformer.
        tokenizers: one `Tokenizer` for both sides, or the source's and the target's.
        languages: the source's and the target's code, where known.
        max_length: the most tokens in one source sentence.
        length_ratio: a translation has at most `length_ratio` times its source's tokens, plus 16.
        length_penalty: the exponent of the length penalty.
    """

    def __init__(
        self,
        model: Transformer,
        tokenizers: Tokenizer | Sequence[Tokenizer],
        *,
        languages: Sequence[str] | None = None,
        max_length: int = 256,
        length_ratio: int = 2,
        length_penalty: float = 0.6,
    ) -> None:
        super().__init__(name="translator", dtype="float32")
        check_value("max_length", max_length, int, least=1)
        check_value("length_ratio", length_ratio, int, least=1)
        check_value("length_penalty", length_penalty, float, least=0)
        if languages is not None and (isinstance(languages, str) or len(languages) != 2):
            raise SettingsError(f'languages must be two codes, such as ("zh", "en"), not {languages!r}.')
        self.model = model
        self.source_tokenizer, self.target_tokenizer = (
            (tokenizers, tokenizers) if isinstance(tokenizers, Tokenizer) else tokenizers
        )
        self.languages = None if languages is None else tuple(languages)
        self.max_length = max_length
        self.length_ratio = length_ratio
        self.length_penalty = length_penalty
        self._check_vocabularies()
        self._traced = _Traced(self.search_ids)
        self.built = True

    @property
    def tokenizers(self) -> tuple[Tokenizer, Tokenizer]:
        return self.source_tokenizer, self.target_tokenizer

    @property
    def max_bytes(self) -> int:
        return BYTES_PER_TOKEN * self.max_length

    def call(self, inputs: dict[str, tf.Tensor], training: bool = False) -> tf.Tensor:
        return self.model(inputs, training=training)

    @overload
    def translate(self, text: str, beam: int = ...) -> str: ...
    @overload
    def translate(self, text: list[str] | tuple[str, ...], beam: int = ...) -> list[str]: ...
    def translate(self, text: str | Sequence[str], beam: int = DEFAULT_BEAM) -> str | list[str]:
        """Translate a text or a list of texts. One that is refused raises DataError; `search` reports it instead."""
        best = [options[0] for options in self.search([text] if isinstance(text, str) else text, beam)]
        for number, translation in enumerate(best, 1):
            message = f"Text {number}: {translation.status.explain(self.max_length)}."
            if translation.status.refused:
                raise DataError(message)
            if translation.status != Status.OK:
                warnings.warn(message, stacklevel=2)
        return best[0].text if isinstance(text, str) else [translation.text for translation in best]

    def search(self, texts: Sequence[str], beam: int = DEFAULT_BEAM, n_best: int = 1) -> list[list[Translation]]:
        """Return up to `n_best` translations of each text, best first, with scores and status. Beam 1 is greedy."""
        check_beam(beam, n_best)
        if isinstance(texts, str):
            raise DataError("search takes a list of texts. Put the one text in a list.")
        return search_by_sentence(texts, lambda sentences: self._search_sentences(sentences, beam, n_best))

    def search_ids(
        self, ids: tf.Tensor, lengths: tf.Tensor, beam: int, n_best: int = 1, write_in_place: CacheWrite | None = None
    ) -> Found:
        """The graph that Python and both exports trace. ids is [batch, any width], and lengths [batch] bounds it.

        With `write_in_place` the cache keeps its shape for many steps at a time; without it, it grows at each.
        """
        source, target = self.tokenizers
        too_long = lengths > self.max_length
        lengths = tf.where(too_long, 0, lengths)
        places = tf.range(tf.maximum(tf.reduce_max(lengths), 0) + 1)
        ids = tf.pad(ids, [[0, 0], [0, 1]])[:, : tf.size(places)]
        ids = tf.where(places < tf.expand_dims(lengths, 1), ids, source.pad_id)
        ids = tf.where(tf.equal(places, tf.expand_dims(lengths, 1)), source.end_id, ids)
        # A limit of 0 ends an empty or refused sentence at the first step.
        limit = tf.where(lengths > 0, self.length_ratio * lengths + SPARE_TOKENS, 0)

        rows = batch_size(lengths) * beam

        def make_room(cache: Any, position: tf.Tensor) -> tuple[Any, tf.Tensor]:
            capacity = tf.shape(cache[0].key)[2]
            full = tf.where(position > 0, position + _ROOM, capacity + _FIRST_SPARE_ROOM)
            room = self.model.decoder.empty_cache(rows, full - capacity)
            return tf.nest.map_structure(lambda old, new: append(old, new, position), cache, room), full

        problem = Problem(
            step=functools.partial(self.model.decode_step, write=write_in_place or append),
            start_id=target.start_id,
            end_id=target.end_id,
            banned_ids=(target.pad_id, target.unknown_id, target.start_id),
            length_penalty=self.length_penalty,
            make_room=make_room if write_in_place else None,
        )
        first_room = tf.minimum(tf.size(places), _ROOM - _FIRST_SPARE_ROOM) if write_in_place else 0
        cache = self.model.decoder.empty_cache(rows, first_room)
        memory = self.model.encode(ids)
        if beam == 1:
            best = greedy_search(problem, cache, memory, limit)
        else:
            best = beam_search(problem, cache, memory, limit, beam, n_best)

        limit, too_long = tf.expand_dims(limit, 1), tf.expand_dims(too_long, 1)
        searched = limit > 0
        status = tf.where(searched & (best.lengths >= limit), int(Status.REACHED_LIMIT), int(Status.OK))
        scores = tf.where(searched | (best.scores < IMPOSSIBLE / 2), best.scores, 0.0)
        return Found(best._replace(scores=scores), tf.where(too_long, int(Status.TOO_LONG), status))

    def save(self, filepath: str | os.PathLike[str], overwrite: bool = True, **kwargs: Any) -> None:
        """Write one `.keras` file, atomically, with float32 layers and no optimizer."""
        if Path(filepath).suffix != ".keras":
            raise ModelError(f"{filepath}: a translator's file name ends in .keras.")
        if not overwrite and Path(filepath).exists():
            raise ModelError(f"{filepath} exists. Choose another name, or pass overwrite=True.")
        with atomic_path(filepath) as draft:
            keras.saving.save_model(self.plain(), draft, **kwargs)

    def plain(self) -> Self:
        """Return this translator, or a copy if training has left mixed precision, an optimizer or replicas on it."""
        distributed = self.model.distribute_strategy.num_replicas_in_sync > 1
        if not (self.model.compiled or distributed or self.model.decoder.compute_dtype != "float32"):
            return self
        copy = self.from_config(self.get_config())
        copy.model.set_weights(self.model.get_weights())
        return copy

    def get_config(self) -> dict[str, Any]:
        distinct = self.tokenizers[: 1 if self.source_tokenizer == self.target_tokenizer else 2]
        return {
            "format_version": FORMAT_VERSION,
            "model": self.model.get_config(),
            "tokenizers": [tokenizer.get_config() for tokenizer in distinct],
            "languages": None if self.languages is None else list(self.languages),
            "max_length": self.max_length,
            "length_ratio": self.length_ratio,
            "length_penalty": self.length_penalty,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        options = dict(config)
        check_format_version(options.pop("format_version", None), FORMAT_VERSION)
        tokenizers = [Tokenizer.from_config(entry) for entry in options.pop("tokenizers")]
        model = Transformer.from_config({**options.pop("model"), "dtype": "float32"})
        return cls(model, (tokenizers[0], tokenizers[-1]), **options)

    def _check_vocabularies(self) -> None:
        embeddings = self.model.source_embedding, self.model.target_embedding
        for side, tokenizer, embedding in zip(("source", "target"), self.tokenizers, embeddings, strict=True):
            if (tokenizer.vocabulary_size, tokenizer.pad_id) != (embedding.vocabulary_size, embedding.pad_id):
                raise ModelError(
                    f"The {side} tokenizer has {tokenizer.vocabulary_size} ids and pads with {tokenizer.pad_id}, but "
                    f"the model has {embedding.vocabulary_size} and pads with {embedding.pad_id}. "
                    "Build the model with the tokenizer's vocabulary_size."
                )

    def _search_sentences(self, sentences: list[bytes], beam: int, n_best: int) -> list[list[Translation]]:
        results: list[list[Translation]] = [[] for _ in sentences]
        encoded: dict[int, list[int]] = {}
        for index, sentence in enumerate(sentences):
            if len(sentence) > self.max_bytes:
                results[index] = [Translation("", 0.0, Status.TOO_LONG)]
                continue
            try:
                encoded[index] = self.source_tokenizer.encode(sentence.decode("utf-8"))
            except UnicodeDecodeError:
                results[index] = [Translation("", 0.0, Status.INVALID)]
        for batch in _batches(encoded, _BATCH_TOKENS // beam):
            lengths = np.array([len(encoded[index]) for index in batch], np.int32)
            padded = keras.utils.pad_sequences([encoded[index] for index in batch], padding="post")
            found = self._traced[beam, n_best](padded, lengths)
            for index, *options in zip(batch, *(part.numpy() for part in tf.nest.flatten(found)), strict=True):
                if np.isnan(options[2]).any() or options[2][0] < IMPOSSIBLE / 2:
                    raise ModelError("The model's probabilities are not numbers: its weights are damaged or diverged.")
                results[index] = [
                    Translation(self.target_tokenizer.decode(ids[:length].tolist()), float(score), Status(status))
                    for ids, length, score, status in zip(*options, strict=True)
                    if score > IMPOSSIBLE / 2
                ]
        return results


def check_beam(beam: int, n_best: int = 1) -> None:
    """Refuse a beam or an n-best size that cannot be searched."""
    check_value("beam", beam, int, least=1, below=1001)
    check_value("n_best", n_best, int, least=1)
    if n_best > beam:
        raise SettingsError(f"The {n_best} best translations need a beam of at least {n_best}, not {beam}.")


class _Traced:
    """One traced search for each (beam, n_best). It is not a dict, which Keras would track and try to save."""

    def __init__(self, search: Callable[[tf.Tensor, tf.Tensor, int, int], Found]) -> None:
        self._search = search
        self._functions: dict[tuple[int, int], Any] = {}

    def __getitem__(self, options: tuple[int, int]) -> Any:
        if options not in self._functions:
            signature = [tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([None], tf.int32)]
            self._functions[options] = tf.function(
                lambda ids, lengths: self._search(ids, lengths, *options), input_signature=signature, autograph=False
            )
        return self._functions[options]


def _batches(encoded: dict[int, list[int]], tokens: int) -> Iterator[list[int]]:
    """Group sentences of like length, with about `tokens` padded tokens a group."""
    order = sorted(encoded, key=lambda index: -len(encoded[index]))
    start = 0
    while start < len(order):
        count = max(1, tokens // (len(encoded[order[start]]) + 1))
        yield order[start : start + count]
        start += count
