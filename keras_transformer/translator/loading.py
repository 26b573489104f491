"""Open a model of any kind, which may be damaged or someone else's. Importing this does not import TensorFlow."""

import json
import os
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keras_transformer.base.model_paths import RUN_MODEL, RUN_RECORD, locate_model, packaged_starter
from keras_transformer.errors import ModelError, UnknownObjectError, first_line, reading_model, root_cause
from keras_transformer.runtime.opening import is_export, open_export

if TYPE_CHECKING:
    from keras_transformer.translator.translator import Translator

_TRANSLATOR_CLASS = "keras_transformer>Translator"


def load_translator(path: str | os.PathLike[str] | None = None) -> Any:
    """Load a `.keras` file or a run folder's best model, or with no path the starter model. No code in it is run.

    The result is a `Translator`. For a `.tflite` file or a SavedModel, it has only `translate`, `search` and `into`,
    and for a SavedModel `score`. A `.tflite` file needs no TensorFlow.
    """
    path = packaged_starter() if path is None else existing_model(path)
    return open_export(path) if is_export(path) else load_keras_translator(path)


def existing_model(path: str | os.PathLike[str]) -> Path:
    if not (found := locate_model(path)).exists():
        raise ModelError(f"{path} does not exist. Name a run folder, a .keras file, a SavedModel or a .tflite file.")
    return found


def keras_file(path: str | os.PathLike[str]) -> Path:
    """Return the `.keras` file that a path names: itself, or a run folder's best model."""
    path = locate_model(path)
    file = path / RUN_MODEL if path.is_dir() else path
    if not file.exists():
        if (path / RUN_RECORD).exists():
            raise ModelError(f"{path} has no model yet. A run writes one at its first validation.")
        if (path / "config.json").exists():
            raise ModelError(f"{path} holds a checkpoint. Turn it into a model first, with `keras-transformer import`.")
        raise ModelError(f"{file} does not exist. Name a run folder or a .keras file.")
    if file.suffix != ".keras":
        raise ModelError(f"{file} is not a .keras file. Name that, or its run folder.")
    return file


def translator_config(stored: dict[str, Any]) -> dict[str, Any]:
    """Return the translator's own part of a `.keras` file's `config.json`."""
    if stored["registered_name"] != _TRANSLATOR_CLASS:
        raise ModelError(f"It holds a {stored['class_name']}. Save Translator(model, tokenizers) instead.")
    return stored["config"]


def load_keras_translator(path: str | os.PathLike[str]) -> "Translator":
    file = keras_file(path)
    import keras

    from keras_transformer.models.serialization import unregistered_names, users_names

    with reading_model(file):
        with zipfile.ZipFile(file) as archive:
            # Keras can read the weights in place, past the checksum.
            if (part := archive.testzip()) is not None:
                raise ValueError(f"{part} does not match its checksum")
            config = translator_config(json.loads(archive.read("config.json")))
        if names := unregistered_names(config):
            raise UnknownObjectError(names)
        try:
            return keras.saving.load_model(file.resolve(), compile=False, safe_mode=True)
        except (TypeError, ValueError) as error:
            if not (names := users_names(config)):
                raise
            raise ModelError(
                f"It is whole, but its model cannot be built ({first_line(root_cause(error))}). "
                f"Check that {', '.join(names)} have not changed since it was saved."
            ) from error
