"""Ids that are not SentencePiece's own.

An imported model segments with one table and numbers the pieces with another. The second is kept as a SentencePiece
model too, which never segments. The library and TensorFlow Text can then look pieces up in it and decode with it.
"""

from collections.abc import Sequence

from keras_transformer.errors import ModelError
from keras_transformer.text.pieces import parse_model

_SPECS = ("trainer_spec", "normalizer_spec", "denormalizer_spec")
_BYTE_PIECES = frozenset(f"<0x{value:02X}>" for value in range(256))


def vocabulary_model(
    model_proto: bytes, pieces: Sequence[str], *, pad_id: int, unknown_id: int, start_id: int, end_id: int
) -> bytes:
    """Return a serialised model with `pieces` by id, which decodes like `model_proto`. "" is an id with no piece."""
    original = parse_model(model_proto)
    model = type(original)(**{field.name: value for field, value in original.ListFields() if field.name in _SPECS})
    spec = model.trainer_spec
    if spec.byte_fallback and not _BYTE_PIECES.issubset(pieces):
        raise ModelError("The SentencePiece model spells unknown text in bytes, but the vocabulary lacks some of them.")
    spec.model_type = spec.WORD  # This type builds no trie when it is loaded.
    for piece_id, text in enumerate(pieces):
        piece = model.pieces.add()
        nameless = not text or "\0" in text  # SentencePiece cannot hold NUL.
        if piece_id == unknown_id:
            piece.piece, piece.type = text, piece.UNKNOWN
        elif nameless or piece_id in (pad_id, start_id, end_id):
            # Normalised text has no plain space, so no text can be taken for a piece with one.
            piece.piece, piece.type = f"{piece_id if nameless else text} ", piece.CONTROL
        else:
            piece.piece, piece.type = text, piece.BYTE if spec.byte_fallback and text in _BYTE_PIECES else piece.NORMAL
    spec.pad_piece, spec.unk_piece, spec.bos_piece, spec.eos_piece = (
        model.pieces[piece_id].piece for piece_id in (pad_id, unknown_id, start_id, end_id)
    )
    return model.SerializeToString(deterministic=True)
