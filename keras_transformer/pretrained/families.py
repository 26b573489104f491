"""Choose a checkpoint's importer by its `model_type`. Importing this does not import TensorFlow."""

import os
from typing import Any, Literal

from keras_transformer.base.settings import check_value
from keras_transformer.errors import ModelError, SettingsError
from keras_transformer.pretrained.checkpoint import Checkpoint
from keras_transformer.text.target_languages import check_one_prompt

Family = Literal["marian", "t5", "bert"]
_FAMILIES: dict[str, Family] = {"t5": "t5", "mt5": "t5", "bert": "bert"}


def load_pretrained(
    name_or_dir: str | os.PathLike[str],
    *,
    target_language: str | None = None,
    prompt: str | None = None,
    split: bool = True,
) -> Any:
    """Return the `Translator` of a T5 or Marian checkpoint in the Hugging Face layout. No code from it is run.

    A BERT checkpoint gives a `Bert`, as from `load_bert`.

    Args:
        name_or_dir: a folder, or a name on the hub such as `google-t5/t5-small`.
        target_language: for a multilingual model, the code that holds for a text with no `>>code<<` tag.
        prompt, split: as in `Translator`. Give a prompt or a target language, not both.
    """
    check_one_prompt(target_language, prompt)
    check_value("split", split, bool)
    return import_checkpoint(Checkpoint.open(name_or_dir), target_language, prompt, split)


def family_of(checkpoint: Checkpoint) -> Family:
    if checkpoint.is_marian:
        return "marian"
    model_type = str(checkpoint.config.get("model_type", ""))
    if model_type not in _FAMILIES:
        raise ModelError(
            f'{checkpoint.name} has the model_type "{model_type}", which is not supported. Name a T5 checkpoint '
            '("t5" or "mt5") or a Marian (OPUS-MT) one ("marian").'
        )
    return _FAMILIES[model_type]


def import_checkpoint(checkpoint: Checkpoint, target_language: str | None, prompt: str | None, split: bool) -> Any:
    family = family_of(checkpoint)
    if family == "bert":
        if (target_language, prompt, split) != (None, None, True):
            raise SettingsError(f"{checkpoint.name} is a BERT, which has no target language, prompt or split.")
        from keras_transformer.pretrained.bert.importer import load_bert

        return load_bert(checkpoint.name)
    if family == "t5":
        from keras_transformer.pretrained.t5.importer import read_translator
    else:
        from keras_transformer.pretrained.marian.importer import read_translator
    translator = read_translator(checkpoint).into(target_language).with_prompt(prompt)
    translator.split = split
    return translator
