"""Tell an export from other paths, and open it. A `.tflite` file needs no TensorFlow."""

from pathlib import Path

from keras_transformer.errors import ModelError, reading_model
from keras_transformer.runtime.exported import ExportedTranslator
from keras_transformer.runtime.saved_model import SavedModelTranslator
from keras_transformer.runtime.tflite import TFLiteTranslator


def is_export(path: Path) -> bool:
    if path.suffix == ".tflite" or (path / "saved_model.pb").exists():
        return True
    if path.is_dir() and (versions := sorted(path.glob("*/saved_model.pb"))):
        raise ModelError(f"{path} holds versions of a SavedModel. Name one, such as {versions[-1].parent}.")
    return False


def open_export(path: Path, threads: int = 1) -> ExportedTranslator:
    """Open a SavedModel or a `.tflite` file."""
    with reading_model(path):
        return SavedModelTranslator(path) if path.is_dir() else TFLiteTranslator(path, threads)
