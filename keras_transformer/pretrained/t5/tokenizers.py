"""A T5 checkpoint's tokenizers. Both sides have SentencePiece's own ids, and the source's has the tasks' prefixes."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from keras_transformer.base.terminal import say
from keras_transformer.errors import ModelError
from keras_transformer.pretrained.checkpoint import Checkpoint
from keras_transformer.pretrained.sentencepiece_file import read_sentencepiece_file
from keras_transformer.pretrained.t5.config import T5Config, TranslationTask
from keras_transformer.text.pieces import parse_model
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.text.vocabulary import vocabulary_model

# What pretraining puts in place of the spans that it hides.
_SENTINEL = re.compile(r"▁?<extra_id_\d+>")
# How MADLAD-400 names a target language.
_LANGUAGE_PIECE = re.compile(r"<2([A-Za-z0-9_-]{2,28})>")


def read_tokenizers(
    checkpoint: Checkpoint, config: T5Config, tasks: Sequence[TranslationTask]
) -> tuple[Tokenizer, Tokenizer]:
    """Return the source's and the target's tokenizer."""
    settings = checkpoint.optional_json("tokenizer_config.json")
    if not re.fullmatch(r"M?T5Tokenizer(Fast)?", kind := str(settings.get("tokenizer_class") or "T5Tokenizer")):
        raise ModelError(f"{checkpoint.name} has a {kind}. Only T5's own tokenizer, SentencePiece, is supported.")
    if (path := checkpoint.optional_file("spiece.model")) is None:
        raise ModelError(
            f"{checkpoint.name} has no spiece.model. If it was fine-tuned, copy the original model's into its folder."
        )
    original = read_sentencepiece_file(path)
    model = parse_model(original.model_proto)
    if not len(model.pieces) <= config.vocab_size <= 2 * len(model.pieces) + 256:
        raise ModelError(f"{path} has {len(model.pieces):,} pieces, but config.json has {config.vocab_size:,} ids.")
    _refuse_added_words(checkpoint, settings, {piece.piece for piece in model.pieces})

    # A sentinel, and a row of the table beyond the pieces, is never read from a text and never written.
    for piece in model.pieces:
        if _SENTINEL.fullmatch(piece.piece):
            piece.type = piece.CONTROL
    pieces = ["" if _SENTINEL.fullmatch(piece.piece) else piece.piece for piece in model.pieces]
    # T5 has learned to write <unk> for a letter that it lacks, as in "Özdemir". If that were forbidden, it would leave
    # the whole word out. As in `transformers`, it may be written and prints nothing.
    model.trainer_spec.unk_surface = ""
    model_proto = model.SerializeToString(deterministic=True)
    vocabulary = vocabulary_model(
        model_proto,
        pieces + [""] * (config.vocab_size - len(pieces)),
        pad_id=config.pad_token_id,
        unknown_id=original.unknown_id,
        start_id=config.decoder_start_token_id,
        end_id=config.eos_token_id,
    )
    prompts = {match[1]: f"{match[0]} " for match in map(_LANGUAGE_PIECE.fullmatch, pieces) if match}
    prompts |= {task.target: task.prefix for task in reversed(tasks)}
    for task in tasks:
        if prompts[task.target] != task.prefix:
            used = prompts[task.target]
            say(f'The code {task.target} stands for "{used}". From {task.source}, use --prompt "{task.prefix}".')
    target = Tokenizer(model_proto, vocabulary_proto=vocabulary)
    return Tokenizer(model_proto, vocabulary_proto=vocabulary, language_prompts=prompts), target


def _refuse_added_words(checkpoint: Checkpoint, settings: Mapping[str, Any], pieces: set[str]) -> None:
    try:
        described = [
            *settings.get("added_tokens_decoder", {}).values(),
            *checkpoint.optional_json("tokenizer.json").get("added_tokens", []),
        ]
        tokens = [*(str(token["content"]) for token in described), *checkpoint.optional_json("added_tokens.json")]
    except (AttributeError, KeyError, TypeError) as error:
        raise ModelError(f"{checkpoint.name}: its added tokens cannot be read ({error!r}).") from error
    for token in tokens:
        if token not in pieces and not _SENTINEL.fullmatch(token):
            raise ModelError(
                f'{checkpoint.name} has the added token "{token}". '
                "Words that are matched apart from SentencePiece are not supported."
            )
