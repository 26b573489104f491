"""Open a model of any kind, which may be damaged or someone else's. Importing this does not import TensorFlow."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keras_transformer.base.format_version import check_format_version
from keras_transformer.base.model_paths import DEFAULT, PACKAGED, RUN_MODEL, RUN_RECORD, locate_model
from keras_transformer.base.settings import check_value
from keras_transformer.errors import (
    ModelError,
    SettingsError,
    UnknownObjectError,
    first_line,
    reading_model,
    root_cause,
)
from keras_transformer.models.stored_weights import MISMATCH, mismatch
from keras_transformer.runtime.opening import is_export, open_export
from keras_transformer.translator.archive import checked_shape, read_archive, translator_config

if TYPE_CHECKING:
    from keras_transformer.translator.translator import Translator

_MOST_THREADS = 256


def load_translator(path: str | os.PathLike[str] | None = None, *, threads: int | None = None) -> Any:
    """Load a `.keras` file or a run folder's best model, or with no path the default model. No code in it is run.

    `zh-en` names the default model, `zh-en.tflite` its int8 export, and `starter` the one that never changes.

    The result is a `Translator`. For a `.tflite` file or a SavedModel, it has only `translate`, `search` and `into`,
    and for a SavedModel `score`. A `.tflite` file needs no TensorFlow, and `threads` of its threads work on each
    sentence or batch. The default is 1, with as many batches at a time as there are cores.
    """
    path = PACKAGED[DEFAULT] if path is None else existing_model(path)
    check_value("threads", threads, int | None, least=1, most=_MOST_THREADS)
    if threads and path.suffix != ".tflite":
        raise SettingsError(
            "Threads can be chosen for a .tflite file only. For other models set TF_NUM_INTRAOP_THREADS."
        )
    return open_export(path, threads or 1) if is_export(path) else load_keras_translator(path)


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


def load_keras_translator(path: str | os.PathLike[str]) -> "Translator":
    file = keras_file(path)
    import keras

    from keras_transformer.models.build_budget import build_budget
    from keras_transformer.models.serialization import unregistered_names, users_names
    from keras_transformer.translator.translator import FORMAT_VERSION

    with reading_model(file):
        archive = read_archive(file)
        config = translator_config(archive.config)
        check_format_version("The translator", config["format_version"], FORMAT_VERSION)
        checked_shape(archive)
        if names := unregistered_names(config):
            raise UnknownObjectError(names)
        try:
            with build_budget(archive.weights):
                return keras.saving.load_model(file.resolve(), compile=False, safe_mode=True)
        except (TypeError, ValueError) as error:
            if not (names := users_names(config)):
                raise _unwrapped(error) from None
            raise ModelError(
                f"It is whole, but its model cannot be built ({first_line(_unwrapped(error))}). "
                f"Check that {', '.join(names)} have not changed since it was saved."
            ) from error


def _unwrapped(error: Exception) -> BaseException:
    """Return the cause of one of Keras's errors. If weights do not fit, Keras keeps only the cause's text."""
    if quoted := re.match(r"A total of \d+ objects could not be loaded.*\n\n(.+)", str(error)):
        return ModelError(quoted[1]) if quoted[1].startswith(MISMATCH) else mismatch(quoted[1].removesuffix("."))
    return root_cause(error)
