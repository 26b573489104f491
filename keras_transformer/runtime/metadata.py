"""What an artefact says about itself, as JSON."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Self

from keras_transformer.errors import ModelError
from keras_transformer.text.target_languages import NO_CHOICE, TargetLanguages

if TYPE_CHECKING:
    from keras_transformer.translator.translator import Translator

FORMAT_VERSION = 1
# In a SavedModel. TensorFlow leaves `assets.extra` to others.
METADATA_FILE = "assets.extra/keras_transformer.json"
# In a `.tflite` file, this byte, which UTF-8 never uses, ends each translation of a batch.
END_OF_TEXT = 0xFD


@dataclass(frozen=True)
class Metadata:
    languages: list[str] | None
    beam: int
    max_length: int
    max_bytes: int
    target_languages: TargetLanguages = NO_CHOICE

    @classmethod
    def of(cls, translator: Translator, beam: int) -> Self:
        languages = None if translator.languages is None else list(translator.languages)
        return cls(languages, beam, translator.max_length, translator.max_bytes, translator.target_languages)

    def to_json(self) -> bytes:
        fields = {"format_version": FORMAT_VERSION, **asdict(self)}
        if not self.target_languages.choices:
            del fields["target_languages"]
        return json.dumps(fields).encode()

    @classmethod
    def from_json(cls, text: bytes) -> Self:
        fields = json.loads(text)
        if (version := fields["format_version"]) > FORMAT_VERSION:
            raise ModelError(f"It has format version {version}. Upgrade keras-transformer-nmt to use it.")
        targets = fields.get("target_languages", asdict(NO_CHOICE))
        target_languages = TargetLanguages(tuple(targets["choices"]), targets["default"])
        return cls(fields["languages"], fields["beam"], fields["max_length"], fields["max_bytes"], target_languages)
