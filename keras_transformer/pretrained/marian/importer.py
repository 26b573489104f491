"""A Marian (OPUS-MT) checkpoint as a `Translator`."""

import os
import re
from typing import Any

from keras_transformer.errors import ModelError, SettingsError
from keras_transformer.pretrained.checkpoint import Checkpoint
from keras_transformer.pretrained.marian.config import MarianConfig
from keras_transformer.pretrained.marian.tokenizers import read_tokenizers
from keras_transformer.pretrained.marian.weights import read_model
from keras_transformer.text.target_languages import SEVERAL_LANGUAGES
from keras_transformer.translator.translator import Translator

_MOST_POSITIONS = 512  # The larger models allow more, but were not trained on more.
_LENGTH_RATIO, _LENGTH_PENALTY = 3, 1.0


def load_marian(name_or_dir: str | os.PathLike[str], *, target_language: str | None = None) -> Translator:
    """Read a Marian checkpoint in the Hugging Face layout. No code from it is run.

    Args:
        name_or_dir: a folder, or a name on the hub such as `Helsinki-NLP/opus-mt-zh-en`.
        target_language: for a multilingual model, the code that holds for a text with no `>>code<<` tag.
    """
    return read_translator(Checkpoint.open(name_or_dir)).into(target_language)


def read_translator(checkpoint: Checkpoint) -> Translator:
    try:
        config = MarianConfig.of(checkpoint)
    except SettingsError as error:
        raise ModelError(f"{checkpoint.name}: in config.json, {error}") from error
    settings = checkpoint.optional_json("tokenizer_config.json")
    source, target = read_tokenizers(checkpoint, config, settings)
    source_code, target_code = (_code(settings.get(f"{side}_lang")) for side in ("source", "target"))
    if target_code is None and source.target_languages.choices:
        target_code = SEVERAL_LANGUAGES
    return Translator(
        read_model(checkpoint, config),
        (source, target),
        languages=(source_code, target_code) if source_code and target_code else None,
        max_length=min(config.max_position_embeddings, _MOST_POSITIONS) - 1,  # The end id takes a position.
        length_ratio=_LENGTH_RATIO,
        length_penalty=_LENGTH_PENALTY,
    )


def _code(stated: Any) -> str | None:
    """Some checkpoints name no language, and some a list such as `de+nl`."""
    return stated if isinstance(stated, str) and re.fullmatch(r"[\w-]+", stated) else None
