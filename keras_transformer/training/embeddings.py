"""Start a new model's embeddings from a multilingual encoder's, in which translations already lie close together."""

from collections.abc import Callable, Sequence

import numpy as np

from keras_transformer.models.transformer import Transformer
from keras_transformer.text.pieces import parse_model
from keras_transformer.training.encoded import Tokenizers

PieceVectors = Callable[[Sequence[str]], np.ndarray]
"""From pieces, such as `▁cat`, to vectors [pieces, any width]. A piece that the encoder does not know gets zeros."""

# The share of a row's variance that stays random. It tells apart pieces to which the encoder gives the same vector.
_RANDOM_SHARE = 0.2


def start_embeddings(model: Transformer, tokenizers: Tokenizers, vectors_of: PieceVectors) -> None:
    """Project both sides' vectors on the same principal components, and mix them into the random tables."""
    is_shared = model.source_embedding is model.target_embedding
    tables = [model.source_embedding.table, *([] if is_shared else [model.target_embedding.table])]
    rows, vectors = [], []
    for tokenizer in tokenizers[: len(tables)]:
        pieces = parse_model(tokenizer.model_proto).pieces
        of_text = np.array([index for index, piece in enumerate(pieces) if piece.type == piece.NORMAL])
        found = vectors_of([pieces[index].piece for index in of_text])
        is_known = found.any(axis=1)
        rows.append(of_text[is_known])
        # A side's mean tells its language, and nothing of a piece's meaning.
        vectors.append(_unit(found[is_known] - found.sum(axis=0) / max(1, is_known.sum())))

    both = np.concatenate(vectors).astype(np.float64)
    components = np.linalg.eigh(both.T @ both).eigenvectors[:, ::-1][:, : model.config.width]
    # A rotation spreads the variance of the first components over all of the model's dimensions.
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(model.config.width, components.shape[1]))).Q
    for table, known, side in zip(tables, rows, vectors, strict=True):
        values = table.numpy()  # Its rows have a length of about 1 too.
        pretrained = _unit(side @ components) @ rotation.T
        values[known] = _RANDOM_SHARE**0.5 * values[known] + (1 - _RANDOM_SHARE) ** 0.5 * pretrained
        table.assign(values)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
