"""Text made of a vocabulary's random pieces, for where there is a model but none of its corpus."""

from collections.abc import Callable, Iterable

import numpy as np

from keras_transformer.text.normalization import SPACE_MARK
from keras_transformer.text.pieces import parse_model


def random_texts(
    model_proto: bytes,
    counts: Iterable[int],
    generator: np.random.Generator,
    is_wanted: Callable[[str], object] = str.isalnum,
) -> list[str]:
    """Return a text of each count of pieces. They are drawn by their probabilities, from the wanted ones if any."""
    pieces = parse_model(model_proto).pieces
    texts = np.array([piece.piece.replace(SPACE_MARK, " ") for piece in pieces], object)
    weights = np.array([np.exp(piece.score) * (piece.type == piece.NORMAL) for piece in pieces])
    if any(wanted := weights * [bool(is_wanted(text.replace(" ", ""))) for text in texts]):
        weights = wanted
    probabilities = weights / weights.sum()
    return ["".join(generator.choice(texts, count, p=probabilities)) for count in counts]
