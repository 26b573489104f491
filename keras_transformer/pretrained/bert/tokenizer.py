"""The WordPiece tokenizer of a BERT checkpoint."""

from typing import Any

from keras_transformer.errors import ModelError
from keras_transformer.models.bert.config import BertConfig
from keras_transformer.pretrained.checkpoint import Checkpoint
from keras_transformer.text.wordpiece import SPECIAL_TOKENS, WordPieceTokenizer


def read_tokenizer(checkpoint: Checkpoint, config: BertConfig) -> WordPieceTokenizer:
    """Take the rules from tokenizer_config.json, and the pieces from tokenizer.json or else vocab.txt."""
    options = checkpoint.optional_json("tokenizer_config.json")
    kind = options.get("tokenizer_class") or checkpoint.config.get("tokenizer_class") or "BertTokenizer"
    if kind not in ("BertTokenizer", "BertTokenizerFast"):
        raise ModelError(f"{checkpoint.name} uses {kind}. Only BertTokenizer, which is WordPiece, is supported.")
    whole = checkpoint.optional_json("tokenizer.json")
    try:
        vocabulary = _pieces(whole["model"]["vocab"], config) if whole else _lines(checkpoint)
        own_tokens = _own_tokens(checkpoint, options, whole)
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise ModelError(
            f"{checkpoint.name}: the tokenizer's files are damaged or are not WordPiece ({error}). Download them again."
        ) from error
    if own_tokens:
        raise ModelError(
            f"{checkpoint.name} adds the tokens {', '.join(own_tokens[:5])} to its tokenizer. "
            f"Only {', '.join(SPECIAL_TOKENS.values())} are supported."
        )
    return WordPieceTokenizer(
        vocabulary,
        lowercase=options.get("do_lower_case", True),
        strip_accents=options.get("strip_accents"),
        split_chinese=options.get("tokenize_chinese_chars", True),
        max_length=config.max_length,
    )


def _pieces(ids: dict[str, int], config: BertConfig) -> list[str]:
    """A piece that vocab.txt listed twice leaves a gap in the ids."""
    if not 0 <= min(ids.values()) <= max(ids.values()) < config.vocabulary_size:
        raise ValueError(f"tokenizer.json has ids beyond the model's {config.vocabulary_size}")
    pieces = {index: piece for piece, index in ids.items()}
    return [pieces.get(index, "") for index in range(max(pieces) + 1)]


def _lines(checkpoint: Checkpoint) -> list[str]:
    # Not `splitlines`: U+2028 is a piece of bert-base-chinese.
    return checkpoint.file("vocab.txt").read_text(encoding="utf-8-sig").removesuffix("\n").split("\n")


def _own_tokens(checkpoint: Checkpoint, options: dict[str, Any], whole: dict[str, Any]) -> list[str]:
    """Return the tokens that the checkpoint keeps whole, other than BERT's five, from wherever it may list them."""
    named = checkpoint.optional_json("special_tokens_map.json") | options
    tokens = [
        *whole.get("added_tokens", []),
        *checkpoint.optional_json("added_tokens.json"),
        *options.get("added_tokens_decoder", {}).values(),
        *(named.get("additional_special_tokens") or []),
        *(named[f"{role}_token"] for role in SPECIAL_TOKENS if named.get(f"{role}_token")),
    ]
    texts = {token if isinstance(token, str) else token["content"] for token in tokens}
    return sorted(texts - set(SPECIAL_TOKENS.values()))
