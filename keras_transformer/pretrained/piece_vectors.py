"""Vectors for any text, from the embedding table of an encoder that has XLM-R's kind of tokenizer."""

from collections.abc import Callable, Sequence

import numpy as np
import sentencepiece

from keras_transformer.errors import ModelError
from keras_transformer.pretrained.checkpoint import Checkpoint
from keras_transformer.pretrained.sentencepiece_file import read_sentencepiece_file
from keras_transformer.text.normalization import SPACE_MARK
from keras_transformer.text.pieces import parse_model

_TABLES = [f"{prefix}embeddings.word_embeddings.weight" for prefix in ("", "roberta.", "bert.")]
_SUGGESTION = "Name an encoder such as sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2."


def read_piece_vectors(name_or_dir: str) -> Callable[[Sequence[str]], np.ndarray]:
    """Return a function that gives each piece of another vocabulary the mean vector of the encoder's pieces for it."""
    checkpoint = Checkpoint.open(name_or_dir)
    if (model_file := checkpoint.optional_file("sentencepiece.bpe.model")) is None:
        raise ModelError(f"{checkpoint.name} has no sentencepiece.bpe.model. {_SUGGESTION}")
    try:
        # The table's rows are in the order of tokenizer.json, which is not that of the SentencePiece model.
        vocabulary = checkpoint.read_json(checkpoint.file("tokenizer.json"))["model"]["vocab"]
        rows = {piece: row for row, (piece, _) in enumerate(vocabulary)}
        shape = checkpoint.config["vocab_size"], checkpoint.config["hidden_size"]
        if len(rows) > shape[0]:
            raise ValueError("tokenizer.json has more pieces than the model")
    except (KeyError, TypeError, ValueError) as error:
        raise ModelError(f"{checkpoint.name} is damaged or of another kind ({error}). {_SUGGESTION}") from error
    model = parse_model(read_sentencepiece_file(model_file).model_proto)
    # A piece without a space before it continues a word.
    model.normalizer_spec.add_dummy_prefix = model.normalizer_spec.remove_extra_whitespaces = False
    segmenter = sentencepiece.SentencePieceProcessor(model_proto=model.SerializeToString())
    weights = checkpoint.weights()
    table = weights.take(next((name for name in _TABLES if name in weights), _TABLES[0]), shape)

    def vector(piece: str) -> np.ndarray:
        parts = segmenter.EncodeAsPieces(piece.replace(SPACE_MARK, " "))
        known = [rows[part] for part in parts if part in rows and part != SPACE_MARK]
        return table[known].sum(axis=0) / max(1, len(known))

    return lambda pieces: np.array([vector(piece) for piece in pieces])
