"""What an export says about itself, as JSON."""

import json
from dataclasses import asdict, dataclass
from typing import Self

from keras_transformer.base.format_version import check_format_version
from keras_transformer.text.target_languages import NO_CHOICE, TargetLanguages

FORMAT_VERSION = 1
# In a SavedModel. TensorFlow leaves `assets.extra` to others.
METADATA_FILE = "assets.extra/keras_transformer.json"
# In a `.tflite` file, this byte, which UTF-8 never uses, ends each translation of a batch.
END_OF_TEXT = 0xFD


@dataclass(frozen=True)
class Metadata:
    languages: tuple[str, ...] | None
    beam: int
    max_length: int
    max_bytes: int
    target_languages: TargetLanguages = NO_CHOICE

    def to_json(self) -> bytes:
        fields = {"format_version": FORMAT_VERSION, **asdict(self)}
        if not self.target_languages.choices:
            del fields["target_languages"]
        return json.dumps(fields).encode()

    @classmethod
    def from_json(cls, text: bytes) -> Self:
        fields = json.loads(text)
        check_format_version("The export", fields["format_version"], FORMAT_VERSION)
        targets = fields.get("target_languages", asdict(NO_CHOICE))
        target_languages = TargetLanguages(tuple(targets["choices"]), targets["default"])
        languages = fields["languages"] and tuple(fields["languages"])
        return cls(languages, fields["beam"], fields["max_length"], fields["max_bytes"], target_languages)
