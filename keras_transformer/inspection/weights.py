"""The attention weights of a translator on one sentence."""

import warnings
from dataclasses import dataclass

import numpy as np
from keras import ops

from keras_transformer.decoding.options import DEFAULT_BEAM
from keras_transformer.errors import DataError, ModelError
from keras_transformer.inspection.labels import label_pieces
from keras_transformer.models.transformer import Transformer
from keras_transformer.runtime.results import Status
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.translator.translator import Translator


@dataclass(frozen=True, eq=False)
class AttentionWeights:
    """Token labels, and arrays [layers, heads, rows, columns] in which each row adds up to 1."""

    translation: str
    source: list[str]
    """What the encoder reads, end token included."""
    target: list[str]
    """What the decoder predicts at each position: the translation and the end token."""
    decoder_inputs: list[str]
    """What the decoder reads at each position: the start token and the translation."""
    encoder: np.ndarray
    """Rows and columns are `source`."""
    decoder: np.ndarray
    """Rows are `target`, and columns `decoder_inputs`."""
    cross: np.ndarray
    """Rows are `target`, and columns `source`."""


def attention_weights(translator: Translator, text: str, translation: str | None = None) -> AttentionWeights:
    """Return the weights of every layer and head while the model turns one sentence into its translation.

    Without a `translation`, the model's own is used, in the very tokens that its default search chose.
    """
    model, (source, target) = translator.model, translator.tokenizers
    if not isinstance(model, Transformer):
        raise ModelError(f"Attention can be shown only for a Transformer, and this model is a {type(model).__name__}.")
    if isinstance(text, str) and (fault := source.target_languages.fault(text, translator.split)):
        raise DataError(f"{fault}.")
    text = source.target_languages.tagged(text) if isinstance(text, str) else text
    source_ids = _encode("text", text, source, translator.max_length)
    if len(sentences := source.target_languages.sentences(text, translator.split)) > 1:
        raise DataError(
            f"The text has {len(sentences)} sentences, and the model reads one at a time. "
            f"Give one, such as the first: {sentences[0]}"
        )
    if translation is None:
        target_ids = _search(translator, source_ids)
    else:
        target_ids = _encode("translation", translation, target, translator.max_translation_length)
    source_ids, read = [*source_ids, source.end_id], [target.start_id, *target_ids]

    memory, encoder = model.encoder(model.embed_source(np.array([source_ids], "int32")), return_weights=True)
    _, decoder, cross = model.decoder(model.embed_target(np.array([read], "int32")), memory, return_weights=True)
    arrays = [ops.convert_to_numpy(ops.cast(weights[0], "float32")) for weights in (encoder, decoder, cross)]
    if any(np.isnan(array).any() for array in arrays):
        raise ModelError("The model's attention is not made of numbers: its weights are damaged or diverged.")

    labels = label_pieces(map(target.piece, [*read, target.end_id]))
    source_labels = label_pieces(map(source.piece, source_ids))
    return AttentionWeights(target.decode(target_ids), source_labels, labels[1:], labels[:-1], *arrays)


def _encode(name: str, text: str, tokenizer: Tokenizer, max_length: int) -> list[int]:
    ids = tokenizer.encode(text)
    if not ids:
        raise DataError(f"The {name} is empty. Give one sentence.")
    if len(ids) > max_length:
        raise DataError(f"The {name} has {len(ids)} tokens, and the model takes {max_length}. Give a shorter one.")
    return ids


def _search(translator: Translator, ids: list[int]) -> list[int]:
    best, status = translator.graph().search(ops.array([ids], "int32"), ops.array([len(ids)], "int32"), DEFAULT_BEAM)
    if status[0, 0] == Status.REACHED_LIMIT:
        warnings.warn(f"{Status.REACHED_LIMIT.explain(translator.max_length).capitalize()}.", stacklevel=3)
    return best.ids[0, 0, : best.lengths[0, 0]].numpy().tolist()
