"""Find the damage in a SentencePiece model that the library loads without complaint, and trips over later."""

import functools

import sentencepiece
from google.protobuf.message import DecodeError

from keras_transformer.errors import ModelError
from keras_transformer.text.normalization import silence_sentencepiece
from keras_transformer.text.pieces import parse_model


def check_pieces(model_proto: bytes) -> None:
    """Raise ModelError unless each piece is text."""
    try:
        model = parse_model(model_proto)
        texts = [model.trainer_spec.unk_surface, *(piece.piece for piece in model.pieces)]
    except (DecodeError, UnicodeDecodeError) as error:
        raise ModelError("The vocabulary is damaged: it is not a SentencePiece model.") from error
    if not all(isinstance(text, str) for text in texts):  # Protobuf gives bytes for a string that is not UTF-8.
        raise ModelError("The vocabulary is damaged: a piece is not UTF-8.")


def check_rules(model_proto: bytes) -> None:
    """Raise ModelError unless each normalisation rule is text. NFKC has so many that this takes about a second."""
    model = parse_model(model_proto)
    for rules in (model.normalizer_spec.precompiled_charsmap, model.denormalizer_spec.precompiled_charsmap):
        if rules and not _can_be_listed(rules):
            raise ModelError("The vocabulary is damaged: its normalisation rules cannot be read.")


@functools.lru_cache(maxsize=4)  # Both sides of a model, and most models, have the same rules.
def _can_be_listed(rules: bytes) -> bool:
    silence_sentencepiece()
    model = parse_model(b"")
    model.normalizer_spec.precompiled_charsmap = rules
    try:
        listed = sentencepiece.SentencePieceNormalizer(model_proto=model.SerializeToString()).Decompile()
    except (RuntimeError, ValueError):
        return False
    # The list has U+FFFD in place of bytes that are not UTF-8.
    return not any("\ufffd" in replacement for _, replacement in listed)
