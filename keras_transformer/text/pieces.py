"""The tables of a SentencePiece unigram model as NumPy arrays, for the code that segments text without the library."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keras_transformer.errors import ModelError

_UNKNOWN_PENALTY = np.float32(10)  # SentencePiece scores an unknown character this far below its worst piece.


def parse_model(model_proto: bytes) -> Any:
    """Return SentencePiece's `ModelProto` message."""
    from sentencepiece import sentencepiece_model_pb2  # Running a `.tflite` file does not need it.

    return sentencepiece_model_pb2.ModelProto.FromString(model_proto)  # type: ignore[attr-defined]


@dataclass(frozen=True)
class Trie:
    """Strings with ids, as a trie over code points whose root is node 0."""

    edges: dict[tuple[int, int], int]
    """(node, code point) → child node, in the order of the child's number."""
    node_ids: NDArray[np.int32]
    """The id of the string that ends at each node, or -1."""
    longest: int
    """In characters."""

    @classmethod
    def of(cls, ids: Mapping[str, int]) -> "Trie":
        edges: dict[tuple[int, int], int] = {}
        id_at: dict[int, int] = {}
        for text, text_id in ids.items():
            node = 0
            for character in text:
                node = edges.setdefault((node, ord(character)), len(edges) + 1)
            id_at[node] = text_id
        node_ids = np.array([id_at.get(node, -1) for node in range(len(edges) + 1)], np.int32)
        return cls(edges, node_ids, max(map(len, ids), default=1))


@dataclass(frozen=True)
class Pieces:
    """The pieces that can match text, by SentencePiece's own ids, and the ids that a tokenizer gives for them."""

    ids: dict[str, int]
    scores: NDArray[np.float32]
    """Log probability by id. The unknown id has the score of a character that no piece matches."""
    unknown_id: int
    byte_ids: NDArray[np.int32]
    """The id of each byte value. Empty for a model without byte fallback."""
    vocabulary_ids: NDArray[np.int32] | None
    """The tokenizer's id by SentencePiece's, if it has a vocabulary apart from its model."""
    unknown_runs: dict[str, int]
    """The tokenizer's id for a whole run of unknown characters. A joint vocabulary has the other side's pieces."""

    @classmethod
    def from_model_proto(cls, model_proto: bytes, vocabulary_proto: bytes | None = None) -> "Pieces":
        model = parse_model(model_proto)
        if model.trainer_spec.model_type != model.trainer_spec.UNIGRAM:
            raise ModelError("Sampling and TFLite export need a SentencePiece model of type unigram. This one is not.")
        normal_ids: dict[str, int] = {}
        byte_ids: dict[int, int] = {}
        unknown_id = 0
        for piece_id, piece in enumerate(model.pieces):
            if piece.type == piece.NORMAL:
                normal_ids[piece.piece] = piece_id
            elif piece.type == piece.BYTE:
                byte_ids[int(piece.piece.strip("<>"), 16)] = piece_id
            elif piece.type == piece.UNKNOWN:
                unknown_id = piece_id
            elif piece.type == piece.USER_DEFINED:
                raise ModelError(f"Sampling and TFLite export cannot handle the user-defined piece {piece.piece!r}.")
        if not normal_ids:
            raise ModelError("The vocabulary is damaged: it has no piece that matches text.")
        scores = np.array([piece.score for piece in model.pieces], np.float32)
        scores[unknown_id] = scores[list(normal_ids.values())].min() - _UNKNOWN_PENALTY

        vocabulary_ids, unknown_runs = None, {}
        if vocabulary_proto is not None:
            vocabulary = parse_model(vocabulary_proto)
            ids = {piece.piece: piece_id for piece_id, piece in enumerate(vocabulary.pieces)}
            missing = ids[vocabulary.trainer_spec.unk_piece]
            vocabulary_ids = np.array([ids.get(piece.piece, missing) for piece in model.pieces], np.int32)
            if not byte_ids:
                known = {" ", *normal_ids}
                unknown_runs = {text: text_id for text, text_id in ids.items() if known.isdisjoint(text)}
        return cls(
            ids=normal_ids,
            scores=scores,
            unknown_id=unknown_id,
            byte_ids=np.array([byte_ids[value] for value in sorted(byte_ids)], np.int32),
            vocabulary_ids=vocabulary_ids,
            unknown_runs=unknown_runs,
        )
