"""What an export says about itself, as JSON."""

import dataclasses
import json
from dataclasses import asdict, dataclass
from typing import Any, Self

from keras_transformer.base.format_version import check_format_version
from keras_transformer.base.settings import check_fields, check_value, setting
from keras_transformer.base.sizes import MOST_POSITIONS
from keras_transformer.errors import SettingsError
from keras_transformer.text.target_languages import NO_CHOICE, TargetLanguages, tag

# Version 2 is for an export whose runner must know that it splits no text, or takes untagged text with no language.
# Version 3 has the text stage inside.
FORMAT_VERSION = 3
# In a SavedModel. TensorFlow leaves `assets.extra` to others.
METADATA_FILE = "assets.extra/keras_transformer.json"
# In a `.tflite` file, this byte, which UTF-8 never uses, ends each translation of a batch.
END_OF_TEXT = 0xFD


@dataclass(frozen=True)
class Metadata:
    languages: tuple[str, ...] | None
    beam: int = setting(least=1)
    max_length: int = setting(least=1, most=MOST_POSITIONS)
    max_bytes: int = setting(least=1)
    target_languages: TargetLanguages = NO_CHOICE
    prompt: str | None = None
    split: bool = True
    protect: tuple[str, ...] | None = None
    """The kinds of span that the export's own text stage protects, or None if it has no stage."""
    glossary: dict[str, str] = dataclasses.field(default_factory=dict)
    # These only describe the model, and the first exports lack them.
    length_ratio: int | None = None
    model: str | None = None
    parameters: int | None = None
    shape: dict[str, Any] | None = None
    shortlist: int | None = None
    """The number of target pieces that a search chooses from, beside its source's. None is all of them."""

    def __post_init__(self) -> None:
        check_fields(self)
        if self.languages is not None and len(self.languages) != 2:
            raise SettingsError(f"languages must be two codes, not {self.languages!r:.80}.")

    @property
    def has_stage(self) -> bool:
        return self.protect is not None

    def to_json(self) -> bytes:
        languages = self.target_languages
        needs_version_2 = not self.split or (languages.choices and languages.has_other_prompt)
        fields = {"format_version": 3 if self.has_stage else 2 if needs_version_2 else 1, **asdict(self)}
        if not self.has_stage:
            del fields["protect"], fields["glossary"]
        if self.shortlist is None:
            del fields["shortlist"]
        fields["target_languages"] = {"choices": languages.choices, "default": languages.default}
        if not languages.choices:
            del fields["target_languages"]
        return json.dumps(fields, ensure_ascii=False).encode()

    @classmethod
    def from_json(cls, text: bytes) -> Self:
        stored = json.loads(text)
        check_format_version("The export", stored["format_version"], FORMAT_VERSION)
        targets = stored.get("target_languages", {"choices": [], "default": None})
        # `tuple` would take a text too, letter by letter.
        check_value("target_languages", targets["choices"], list[str])
        for name in ("languages", "protect"):
            check_value(name, stored.get(name), list[str] | None)
        stored.setdefault("prompt", tag(targets["default"]) or None)  # The first exports had no prompt but a tag.
        has_other_prompt = stored["prompt"] is not None and targets["default"] is None
        stored["target_languages"] = TargetLanguages(tuple(targets["choices"]), targets["default"], has_other_prompt)
        stored["languages"] = stored["languages"] and tuple(stored["languages"])
        if "protect" in stored:
            stored["protect"] = tuple(stored["protect"])
        return cls(**{field.name: stored[field.name] for field in dataclasses.fields(cls) if field.name in stored})
