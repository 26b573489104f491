"""A checkpoint in the Hugging Face layout, in a folder or on the hub."""

import json
import os
from pathlib import Path
from typing import Any

from keras_transformer.base.settings import check_value
from keras_transformer.errors import ModelError, SettingsError
from keras_transformer.pretrained import hub
from keras_transformer.pretrained.torch_file import read_torch_file
from keras_transformer.pretrained.weights import Weights, read_safetensors

_WEIGHT_FILES = {"model.safetensors": read_safetensors, "pytorch_model.bin": read_torch_file}
# What the importers read from config.json besides a model's shape, which each checks for itself.
_CONFIG_KINDS: dict[str, Any] = {
    "model_type": str,
    "architectures": list[str],
    "id2label": dict,
    "num_labels": int,
    "task_specific_params": dict,
}


class Checkpoint:
    """The files of one model. Those on the hub are downloaded when they are asked for."""

    def __init__(self, name: str, folder: Path | None) -> None:
        self.name, self._folder = name, folder
        self.config = self.read_json(self.file("config.json"))
        try:
            for key, kind in _CONFIG_KINDS.items():
                check_value(key, self.config.get(key), kind | None)
        except SettingsError as error:
            raise ModelError(f"{name}: in config.json, {error}") from error

    @classmethod
    def open(cls, name_or_dir: str | os.PathLike[str]) -> "Checkpoint":
        """Open a folder, or else the model of that name on the hub."""
        name, path = os.fspath(name_or_dir), Path(name_or_dir)
        if path.is_dir():
            return cls(name, path)
        if path.exists():
            raise ModelError(f"{name} is a file. Name the folder that holds config.json and the weights.")
        if not hub.is_model_name(name):
            raise ModelError(f"{name} is neither a folder nor the name of a model on the hub, such as OWNER/MODEL.")
        return cls(name, None)

    @property
    def is_marian(self) -> bool:
        """The first OPUS-MT files have the type "bart"."""
        return self.config.get("model_type") == "marian" or self.config.get("architectures") == ["MarianMTModel"]

    def optional_file(self, name: str) -> Path | None:
        if self._folder is None:
            return hub.download(self.name, name)
        path = self._folder / name
        return path if path.is_file() else None

    def file(self, name: str) -> Path:
        if (path := self.optional_file(name)) is None:
            raise ModelError(f"{self.name} has no {name}. Name a whole checkpoint in the Hugging Face layout.")
        return path

    def optional_json(self, name: str) -> dict[str, Any]:
        """Return the object in a JSON file, or an empty one if there is no such file."""
        path = self.optional_file(name)
        return self.read_json(path) if path else {}

    @staticmethod
    def read_json(path: Path) -> dict[str, Any]:
        try:
            content = json.loads(path.read_text(encoding="utf-8-sig"))
        except (ValueError, RecursionError) as error:
            raise ModelError(f"{path} is not valid JSON ({error}). Download it again.") from error
        if not isinstance(content, dict):
            raise ModelError(f"{path} does not hold a JSON object. Download it again.")
        return content

    def weights(self) -> Weights:
        """Read the weights, from one file or from shards. Safetensors are preferred."""
        for name, read in _WEIGHT_FILES.items():
            if path := self.optional_file(name):
                return Weights(self.name, read(path))
            if index := self.optional_file(f"{name}.index.json"):
                shards = [read(self.file(shard)) for shard in self._shard_names(index)]
                return Weights(self.name, {key: array for shard in shards for key, array in shard.items()})
        raise ModelError(f"{self.name} has neither {' nor '.join(_WEIGHT_FILES)}. Other formats cannot be read.")

    def _shard_names(self, index: Path) -> list[str]:
        shards = self.read_json(index).get("weight_map")
        if not isinstance(shards, dict) or not all(isinstance(s, str) and Path(s).name == s for s in shards.values()):
            raise ModelError(f"{index} must have a weight_map that names files beside it. Download it again.")
        return sorted(set(shards.values()))
