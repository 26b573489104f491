"""The tables of a SentencePiece unigram model as NumPy arrays, for the code that segments text without the library."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sentencepiece import sentencepiece_model_pb2

from keras_transformer.errors import ModelError

_UNKNOWN_PENALTY = np.float32(10)  # SentencePiece scores an unknown character this far below its worst piece.


def parse_model(model_proto: bytes) -> Any:
    """Return SentencePiece's `ModelProto` message."""
    return sentencepiece_model_pb2.ModelProto.FromString(model_proto)  # type: ignore[attr-defined]


@dataclass(frozen=True)
class Pieces:
    """The pieces that can match text, as a trie over code points whose root is node 0."""

    edges: dict[tuple[int, int], int]
    """(node, code point) → child node, in the order of the child's number."""
    node_ids: NDArray[np.int32]
    """The id of the piece that ends at each node, or -1."""
    scores: NDArray[np.float32]
    """Log probability by id. The unknown id has the score of a character that no piece matches."""
    longest: int
    """In characters."""
    unknown_id: int
    byte_ids: NDArray[np.int32]
    """The id of each byte value. Empty for a model without byte fallback."""

    @classmethod
    def from_model_proto(cls, model_proto: bytes) -> "Pieces":
        model = parse_model(model_proto)
        if model.trainer_spec.model_type != model.trainer_spec.UNIGRAM:
            raise ModelError("Sampling and TFLite export need a SentencePiece model of type unigram. This one is not.")
        edges: dict[tuple[int, int], int] = {}
        piece_at: dict[int, int] = {}
        byte_ids: dict[int, int] = {}
        longest, unknown_id = 1, 0
        for piece_id, piece in enumerate(model.pieces):
            if piece.type == piece.NORMAL:
                node = 0
                for character in piece.piece:
                    node = edges.setdefault((node, ord(character)), len(edges) + 1)
                piece_at[node] = piece_id
                longest = max(longest, len(piece.piece))
            elif piece.type == piece.BYTE:
                byte_ids[int(piece.piece.strip("<>"), 16)] = piece_id
            elif piece.type == piece.UNKNOWN:
                unknown_id = piece_id
            elif piece.type == piece.USER_DEFINED:
                raise ModelError(f"Sampling and TFLite export cannot handle the user-defined piece {piece.piece!r}.")
        scores = np.array([piece.score for piece in model.pieces], np.float32)
        scores[unknown_id] = scores[list(piece_at.values())].min() - _UNKNOWN_PENALTY
        return cls(
            edges=edges,
            node_ids=np.array([piece_at.get(node, -1) for node in range(len(edges) + 1)], np.int32),
            scores=scores,
            longest=longest,
            unknown_id=unknown_id,
            byte_ids=np.array([byte_ids[value] for value in sorted(byte_ids)], np.int32),
        )
