"""The defaults that depend on the preset and on the corpus. None depends on the budget, so any run can be extended."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from keras_transformer.base.terminal import say
from keras_transformer.data.languages import check_direction
from keras_transformer.errors import SettingsError
from keras_transformer.models.config import PRESETS, TransformerConfig
from keras_transformer.text.stage.patterns import KINDS, checked_kinds, protected_kinds
from keras_transformer.training.marking import keeps_protected_text
from keras_transformer.training.settings import DROPOUTS, MODEL_SETTINGS, Settings, model_config
from keras_transformer.training.survey import Survey
from keras_transformer.translator.translator import Translator

_BY_PRESET: dict[str, dict[str, Any]] = {
    "tiny": {"vocabulary_size": 8000, "batch_tokens": 2048, "learning_rate": 0.005, "warmup_steps": 400},
    "small": {"vocabulary_size": 16000, "batch_tokens": 4096, "learning_rate": 0.002, "warmup_steps": 800},
    "base": {"vocabulary_size": 37000, "batch_tokens": 4096, "learning_rate": 0.0007, "warmup_steps": 4000},
    "big": {"vocabulary_size": 37000, "batch_tokens": 4096, "learning_rate": 0.0005, "warmup_steps": 4000},
}
# With the paper's 0.6, beam search on the small models ends too early (docs/quality.md).
_LENGTH_PENALTY = {"tiny": 1.25, "small": 1.25, "base": 0.6, "big": 0.6}
_VALIDATE_EVERY = {"tiny": 250, "small": 500, "base": 1000, "big": 1000}
# A piece needs about this much text behind it to be learned well.
_BYTES_PER_PIECE = 200
# Byte pieces and special ids, and some room for pieces longer than a character.
_LEAST_PIECES = 1000
# For fine-tuning: a rough size of a token, the steps that an epoch should have, and bounds on what follows from that.
_BYTES_PER_TOKEN, _STEPS_AN_EPOCH, _LEAST_BATCH_TOKENS, _LEAST_WARMUP = 4, 100, 512, 50
# Dropout for corpora below so many pairs. Larger ones get the preset's.
_DROPOUT_BELOW = {500_000: 0.2, 50_000: 0.3}
_COPY_SHARE = 0.15
# Fine-tuning on fewer pairs than this adds to what a model knows. On more, it may be meant to replace that.
_REPLAY_BELOW, _REPLAY = 20_000, 8.0
# On fewer validation pairs than this, one changed word moves chrF more than a hundred steps do.
_LEAST_PAIRS_FOR_CHRF = 100


def resolve(given: Mapping[str, Any], survey: Survey, parent: Translator | None) -> dict[str, Any]:
    """Return a value for every setting: the given one, or else its default. `parent` is the model to fine-tune."""
    inherited = {} if parent is None else _inherited(parent, given)
    preset = {**inherited, **given}.get("preset", Settings.preset)
    values = {**dataclasses.asdict(Settings()), **_BY_PRESET[preset]}
    values.update(validate_every=_VALIDATE_EVERY[preset], length_penalty=_LENGTH_PENALTY[preset])

    source, target = survey.alphabets
    shared = given.get("shared_vocabulary", survey.scripts_overlap and not given.get("source_characters"))
    text_bytes = sum(survey.text_bytes) if shared else max(survey.text_bytes)
    characters = len(source | target) if shared else max(len(source), len(target))
    enough = max(text_bytes // _BYTES_PER_PIECE, characters + _LEAST_PIECES)
    values.update(shared_vocabulary=shared, vocabulary_size=min(values["vocabulary_size"], enough))
    values["xla"] = bool(tf.config.list_physical_devices("GPU"))
    if max(survey.weights) > 1:
        values["weights"] = ",".join(map(str, survey.weights))
    if survey.languages is not None:
        values["languages"] = ",".join(survey.languages)
    rates = [rate for pairs, rate in _DROPOUT_BELOW.items() if survey.pairs < pairs]
    values["dropout"] = max([PRESETS[preset].get("dropout", TransformerConfig.dropout), *rates])
    if parent is not None:
        values |= _for_fine_tuning(values, given, survey)

    values |= {**inherited, **given}
    if values["replay"] and parent is None:
        raise SettingsError("replay keeps what the model given with --from knows. Without --from, leave it out.")
    _check_new_model_settings(values, parent)
    values |= _for_the_text_stage(values, given, survey, parent)
    if values["languages"] is not None:
        name = "--languages" if "languages" in given else "the model given with --from"
        first, second = values["languages"].split(",")
        if warning := check_direction(name, (first, second), "the corpus", survey.languages):
            say(warning)
    config = model_config(values, vocabulary_size=values["vocabulary_size"])
    if config.positions == "learned" and values["max_length"] >= config.max_positions:
        raise SettingsError(
            f"max_length ({values['max_length']}) must be below max_positions ({config.max_positions}), which also "
            "count the start or the end. Raise the one or lower the other."
        )
    return {**values, **{name: getattr(config, name) for name in MODEL_SETTINGS}}


def _check_new_model_settings(values: Mapping[str, Any], parent: Translator | None) -> None:
    for name in ("source_characters", "embeddings_from"):
        if values[name] and parent is not None:
            raise SettingsError(f"--from keeps the model's vocabulary and embeddings, so leave {name} out.")
    if values["source_characters"] and values["shared_vocabulary"]:
        raise SettingsError("source_characters would change the targets too. Leave shared_vocabulary out.")


def _for_the_text_stage(
    values: Mapping[str, Any], given: Mapping[str, Any], survey: Survey, parent: Translator | None
) -> dict[str, Any]:
    """A corpus that names no languages may be for another task, such as dates. Its own pairs then decide."""
    if values["protect"] is not None or not values["split"]:
        kinds = checked_kinds(values["protect"] or "none")
    elif parent is not None:
        kinds = protected_kinds(parent.chosen_protect, values["languages"], split=True)
    else:
        kinds = KINDS if values["languages"] or keeps_protected_text(survey.validation) else ()
    return {"protect": ",".join(kinds) or "none", "copy_share": given.get("copy_share", _COPY_SHARE if kinds else 0.0)}


def _for_fine_tuning(values: Mapping[str, Any], given: Mapping[str, Any], survey: Survey) -> dict[str, Any]:
    """A small corpus gets smaller batches, and a warm-up and validations to match, so that a few epochs teach it."""
    tokens = max(survey.text_bytes) // _BYTES_PER_TOKEN
    batch_tokens = min(values["batch_tokens"], max(_LEAST_BATCH_TOKENS, tokens // _STEPS_AN_EPOCH))
    epoch = tokens // given.get("batch_tokens", batch_tokens)
    replay = _REPLAY if survey.pairs < _REPLAY_BELOW else 0.0
    return {
        "batch_tokens": batch_tokens,
        "learning_rate": values["learning_rate"] / (8 if given.get("replay", replay) else 4),
        "warmup_steps": min(values["warmup_steps"] // 4, max(_LEAST_WARMUP, epoch // 2)),
        "validate_every": min(values["validate_every"], max(_STEPS_AN_EPOCH, epoch)),
        "replay": replay,
        "select_by": "loss" if len(survey.validation) < _LEAST_PAIRS_FOR_CHRF else values["select_by"],
    }


def _inherited(parent: Translator, given: Mapping[str, Any]) -> dict[str, Any]:
    config = parent.model.config
    fixed = {name: getattr(config, name) for name in MODEL_SETTINGS if name not in DROPOUTS}
    fixed["shared_vocabulary"] = config.target_vocabulary_size is None
    fixed["vocabulary_size"] = max(300, *(tokenizer.vocabulary_size for tokenizer in parent.tokenizers))
    fixed["preset"] = min(PRESETS, key=lambda name: abs(_width(name) - config.width))
    for name in fixed.keys() & given.keys():
        # A vocabulary's size is an upper bound, so the recipe that made the model also fits it.
        if given[name] != fixed[name] and not (name == "vocabulary_size" and given[name] > fixed[name]):
            raise SettingsError(f"--from keeps the model's {name}, which is {fixed[name]}. Do not set {given[name]}.")
    kept = {name: getattr(config, name) for name in DROPOUTS}
    kept.update(max_length=parent.max_length, length_penalty=parent.length_penalty, split=parent.split)
    return {**fixed, **kept, **({} if parent.languages is None else {"languages": ",".join(parent.languages)})}


def _width(preset: str) -> int:
    return TransformerConfig.from_preset(preset, vocabulary_size=2).width
