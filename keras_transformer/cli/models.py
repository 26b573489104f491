"""Open the model that a command names, after the user's modules that register its classes."""

import importlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from keras_transformer.base.quiet import import_tensorflow
from keras_transformer.errors import SettingsError, first_line

if TYPE_CHECKING:
    from keras_transformer.runtime.text_translator import TextTranslator
    from keras_transformer.translator.translator import Translator


def start_keras(modules: Sequence[str] | None = None) -> None:
    """Import TensorFlow quietly, and then each of `--import`: a module here or installed, or the path of a .py file."""
    import_tensorflow()
    for module in modules or ():
        file = Path(module)
        folder, name = (file.parent, file.stem) if file.suffix == ".py" else (Path(), module)
        sys.path.insert(0, str(folder.resolve()))
        try:
            importlib.import_module(name)
        except Exception as error:  # It is the user's code, so it may fail in any way.
            raise SettingsError(
                f"--import {module} failed ({type(error).__name__}: {first_line(error)}). Name a module that Python "
                "can import from this folder, or the path of a .py file."
            ) from error


def open_model(path: Path, modules: Sequence[str] | None, target_language: str | None) -> "TextTranslator":
    """Open a model of any kind. A `.tflite` file needs neither TensorFlow nor the user's modules."""
    from keras_transformer.translator.loading import existing_model, load_translator

    if existing_model(path).suffix != ".tflite":
        start_keras(modules)
    return load_translator(path).into(target_language)


def open_keras_model(path: Path, modules: Sequence[str] | None, target_language: str | None) -> "Translator":
    from keras_transformer.translator.loading import keras_file, load_keras_translator

    file = keras_file(path)
    start_keras(modules)
    return load_keras_translator(file).into(target_language)
