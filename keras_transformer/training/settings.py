"""Every setting of a run. `training/reference.toml` in the repository explains each one."""

import dataclasses
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from keras_transformer.base.settings import check_fields, check_names, setting
from keras_transformer.errors import SettingsError
from keras_transformer.models.config import IMPORT_FIELDS, PRESETS, TransformerConfig
from keras_transformer.text.stage.patterns import checked_kinds

BUDGETS = ("steps", "epochs", "minutes")
# These may differ between two starts of a run. The last two change which values dropout hits, and no more.
FREE = (*BUDGETS, "patience", "samples", "keep_checkpoints", "checkpoint_minutes", "cpu_devices", "accumulate")
MOST_WEIGHT = 100
DROPOUTS = ("dropout", "attention_dropout", "activation_dropout")
MODEL_SETTINGS = tuple(
    field.name
    for field in dataclasses.fields(TransformerConfig)
    if field.name not in ("vocabulary_size", "target_vocabulary_size", "pad_id", *IMPORT_FIELDS)
)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What is not the model's shape. `defaults.py` fills in what depends on the preset or on the corpus."""

    preset: Literal["tiny", "small", "base", "big"] = "tiny"
    seed: int = setting(1, least=0, below=2**31)
    languages: str | None = None
    weights: str | None = None
    embeddings_from: str | None = None

    vocabulary_size: int = setting(8000, least=300)
    shared_vocabulary: bool = True
    source_characters: str | None = None
    max_length: int = setting(256, least=1, below=4097)
    split: bool = True
    protect: str | None = None
    copy_share: float = setting(0.0, least=0, below=1)
    subword_sampling: float | None = setting(None, least=0)

    steps: int | None = setting(None, least=1)
    epochs: int | None = setting(None, least=1)
    minutes: float | None = setting(None, least=0.001)

    batch_tokens: int = setting(2048, least=1)
    accumulate: int = setting(1, least=1)
    optimizer: Literal["adam", "muon"] = "adam"
    learning_rate: float = setting(0.005, least=0)
    warmup_steps: int = setting(400, least=1)
    label_smoothing: float = setting(0.1, least=0, below=1)
    replay: float = setting(0.0, least=0)
    clip_norm: float | None = setting(None, least=1e-6)
    precision: Literal["float32", "mixed_bfloat16", "mixed_float16"] = "float32"
    xla: bool = False
    cpu_devices: int = setting(1, least=1, below=257)

    validate_every: int = setting(250, least=1)
    select_by: Literal["chrf", "bleu", "loss"] = "chrf"
    patience: int | None = setting(None, least=1)
    average: int = setting(5, least=1)
    validation_beam: int = setting(1, least=1, below=1001)
    samples: int = setting(2, least=0)
    length_penalty: float = setting(0.6, least=0)

    keep_checkpoints: int = setting(2, least=2)
    checkpoint_minutes: float = setting(10, least=0)

    def __post_init__(self) -> None:
        check_fields(self)
        budgets = [name for name in BUDGETS if getattr(self, name) is not None]
        if len(budgets) > 1:
            raise SettingsError(f"Give one budget, not {' and '.join(budgets)}.")
        if self.protect is not None and checked_kinds(self.protect) and not self.split:
            raise SettingsError("protect needs the text stage, which --no-split (split = false) turns off.")
        if self.languages is not None and not re.fullmatch(r"[\w-]+,[\w-]+", self.languages):
            raise SettingsError(f"languages must be two codes such as zh,en, not {self.languages!r}.")
        if self.weights is not None:
            parse_weights(self.weights)

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        return cls(**{name: value for name, value in values.items() if name not in MODEL_SETTINGS})


NAMES = (*(field.name for field in dataclasses.fields(Settings)), *MODEL_SETTINGS)


def parse_weights(text: str) -> tuple[int, ...]:
    numbers = re.split(r"\s*[,:]\s*", text.strip())
    if not all(re.fullmatch("[0-9]{1,3}", number) and 1 <= int(number) <= MOST_WEIGHT for number in numbers):
        raise SettingsError(
            f"weights must be a whole number from 1 to {MOST_WEIGHT} for each corpus, such as 4,1, not {text!r:.80}. "
            "To see one corpus less often, raise the weights of the others."
        )
    return tuple(map(int, numbers))


def model_config(values: Mapping[str, Any], **vocabularies: Any) -> TransformerConfig:
    shape = {name: value for name, value in values.items() if name in MODEL_SETTINGS}
    return TransformerConfig.from_preset(values.get("preset", Settings.preset), **shape, **vocabularies)


def gather_settings(config: Path | None, assignments: Sequence[str], flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return the checked values that the user gave. Flags win over `--set`, and that over the file."""
    return _merged(
        {} if config is None else _read_config(config),
        dict(map(_parse_assignment, assignments)),
        {name: value for name, value in flags.items() if value is not None},
    )


def gather_reverse_settings(given: Mapping[str, Any], config: Path | None) -> dict[str, Any]:
    """Return the values for the model that translates back: those that suit either direction, and then the file's."""
    shared = {name: value for name, value in given.items() if name not in ("source_characters", "weights")}
    if shared.get("languages"):
        shared["languages"] = ",".join(reversed(shared["languages"].split(",")))
    return _merged(shared, {} if config is None else _read_config(config))


def _merged(*sources: Mapping[str, Any]) -> dict[str, Any]:
    """Later values win, and a later budget replaces an earlier one of any kind."""
    given: dict[str, Any] = {}
    for values in sources:
        check_names(values, NAMES)
        if any(name in values for name in BUDGETS):
            given = {name: value for name, value in given.items() if name not in BUDGETS}
        given |= {name: None if value == "none" and name != "protect" else value for name, value in values.items()}
    if isinstance(given.get("weights"), list):
        given["weights"] = ",".join(map(str, given["weights"]))
    check_names([given.get("preset", Settings.preset)], list(PRESETS), "preset")
    Settings.from_values(given)
    model_config(given, vocabulary_size=Settings.vocabulary_size)
    return given


def _read_config(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        for name, value in values.items():
            if isinstance(value, dict):
                raise SettingsError(f"[{name}] is a section, and settings have none. Remove that line.")
        check_names(values, NAMES)
    except ValueError as error:  # Bad TOML, bad UTF-8 and our own errors all are.
        raise SettingsError(f"{path}: {error}") from error
    return values


def _parse_assignment(assignment: str) -> tuple[str, Any]:
    name, equals, text = (part.strip() for part in assignment.partition("="))
    if not equals:
        raise SettingsError(f"--set takes KEY=VALUE, such as dropout=0.2, not {assignment!r}.")
    try:
        return name, tomllib.loads(f"value = {text.lower() if text in ('True', 'False') else text}")["value"]
    except tomllib.TOMLDecodeError:
        try:
            return name, float(text)  # Such as .5, which TOML does not take.
        except ValueError:
            return name, text
