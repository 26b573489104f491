"""A Marian checkpoint's tokenizers: a SentencePiece model for each side, and `vocab.json` for the ids."""

from collections.abc import Mapping
from typing import Any

from keras_transformer.base.terminal import say
from keras_transformer.errors import ModelError
from keras_transformer.pretrained.checkpoint import Checkpoint
from keras_transformer.pretrained.marian.config import MarianConfig
from keras_transformer.pretrained.sentencepiece_file import read_sentencepiece_file
from keras_transformer.text.pieces import parse_model
from keras_transformer.text.target_languages import TargetLanguages
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.text.vocabulary import vocabulary_model

_SPECIAL_PIECES = {"unk_token": "<unk>", "eos_token": "</s>", "pad_token": "<pad>"}


def read_tokenizers(
    checkpoint: Checkpoint, config: MarianConfig, settings: Mapping[str, Any]
) -> tuple[Tokenizer, Tokenizer]:
    """Return the source's and the target's tokenizer. `settings` is `tokenizer_config.json`."""
    try:
        special = {role: _content(settings.get(role) or piece) for role, piece in _SPECIAL_PIECES.items()}
        added = _added_tokens(checkpoint, settings, special)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ModelError(f"{checkpoint.name}: its special or added tokens cannot be read ({error!r}).") from error

    def read(model_file: str, ids_file: str, size: int, added: Mapping[str, int]) -> Tokenizer:
        model_path, ids_path = checkpoint.file(model_file), checkpoint.file(ids_file)
        model_proto = read_sentencepiece_file(model_path).model_proto
        ids = {**checkpoint.read_json(ids_path), **added}
        try:
            _check_coverage(model_file, model_proto, ids)
            return Tokenizer(model_proto, vocabulary_proto=_vocabulary(model_proto, ids, size, config, special))
        except (ModelError, UnicodeError) as error:
            raise ModelError(f"{ids_path} does not fit the model. {error}") from error

    source = read("source.spm", "vocab.json", config.vocab_size, added)
    if settings.get("separate_vocabs"):
        return source, read("target.spm", "target_vocab.json", config.target_vocab_size, {})
    return source, read("target.spm", "vocab.json", config.target_vocab_size, added)


def _check_coverage(model_file: str, model_proto: bytes, ids: Mapping[str, Any]) -> None:
    """Some published models have the ids of only one side. A sound one lacks about 1 in 200 of a side's pieces."""
    pieces = [piece.piece for piece in parse_model(model_proto).pieces if piece.type == piece.NORMAL]
    if 2 * (missing := sum(piece not in ids for piece in pieces)) > len(pieces):
        raise ModelError(
            f"It lacks {missing:,} of the {len(pieces):,} pieces of {model_file}, so most words would become <unk>. "
            "A model with a vocabulary for each side needs the source's ids in vocab.json, the target's in "
            'target_vocab.json, and "separate_vocabs": true in tokenizer_config.json.'
        )


def _vocabulary(
    model_proto: bytes, ids: Mapping[str, Any], size: int, config: MarianConfig, special: Mapping[str, str]
) -> bytes:
    by_id: dict[int, str] = {}
    for piece, piece_id in ids.items():
        if not isinstance(piece_id, int) or not 0 <= piece_id < size:
            raise ModelError(f'"{piece}" has the id {piece_id!r}, but config.json allows 0 to {size - 1}.')
        if by_id.setdefault(piece_id, piece) != piece:
            raise ModelError(f'"{by_id[piece_id]}" and "{piece}" both have the id {piece_id}.')
    if size > 2 * len(by_id):
        raise ModelError(f"It has {len(by_id):,} pieces, but config.json has {size:,} ids.")
    for role, piece in special.items():
        if piece not in ids:
            raise ModelError(f"It lacks {piece}.")
        if ids[piece] != (stated := getattr(config, f"{role}_id", ids[piece])):
            raise ModelError(f"{piece} has the id {ids[piece]}, but config.json has {role}_id {stated}.")
    if ids[special["unk_token"]] == config.decoder_start_token_id:
        raise ModelError(f"decoder_start_token_id is the id of {special['unk_token']}, which is not supported.")
    return vocabulary_model(
        model_proto,
        [by_id.get(piece_id, "") for piece_id in range(size)],
        pad_id=config.pad_token_id,
        unknown_id=ids[special["unk_token"]],
        start_id=config.decoder_start_token_id,
        end_id=config.eos_token_id,
    )


def _added_tokens(checkpoint: Checkpoint, settings: Mapping[str, Any], special: Mapping[str, str]) -> dict[str, int]:
    """Return the tokens that were added after the vocabulary was made. They may be language tags or special tokens."""
    described = settings.get("added_tokens_decoder", {})
    added = checkpoint.optional_json("added_tokens.json") | {_content(t): int(i) for i, t in described.items()}
    marked = {_content(token) for token in described.values() if token.get("special")}
    others = [piece for piece in sorted(added.keys() - special.values()) if not TargetLanguages.among([piece]).choices]
    if words := [piece for piece in others if piece not in marked]:
        raise ModelError(
            f'{checkpoint.name} has the added token "{words[0]}". '
            "Words that are matched apart from SentencePiece are not supported."
        )
    if others:
        say(
            f"{checkpoint.name} adds the special tokens {', '.join(others)}. In a text they stay text, whereas "
            "transformers gives each its id, so translations of such a text may differ."
        )
    return added


def _content(token: Any) -> str:
    """A token is written as its text, or as an object that holds it."""
    return token if isinstance(token, str) else str(token["content"])
