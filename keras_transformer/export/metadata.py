"""What an artefact says about itself, as JSON."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Self

from keras_transformer.errors import ModelError

if TYPE_CHECKING:
    from keras_transformer.translator import Translator

FORMAT_VERSION = 1
# In a SavedModel. TensorFlow leaves `assets.extra` to others.
METADATA_FILE = "assets.extra/keras_transformer.json"


@dataclass(frozen=True)
class Metadata:
    languages: list[str] | None
    beam: int
    max_length: int
    max_bytes: int

    @classmethod
    def of(cls, translator: Translator, beam: int) -> Self:
        languages = None if translator.languages is None else list(translator.languages)
        return cls(languages, beam, translator.max_length, translator.max_bytes)

    def to_json(self) -> bytes:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}).encode()

    @classmethod
    def from_json(cls, text: bytes) -> Self:
        fields = json.loads(text)
        if (version := fields["format_version"]) > FORMAT_VERSION:
            raise ModelError(f"It has format version {version}. Upgrade keras-transformer-nmt to use it.")
        return cls(fields["languages"], fields["beam"], fields["max_length"], fields["max_bytes"])
