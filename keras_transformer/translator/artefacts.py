"""Open any of the three artefacts alike. A `.tflite` file needs no TensorFlow."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from keras_transformer.base.model_paths import locate_model
from keras_transformer.base.quiet import import_tensorflow
from keras_transformer.decoding.options import NO_OPTIONS, SearchOptions, choose_beam
from keras_transformer.errors import ModelError, SettingsError
from keras_transformer.runtime.exported import Export
from keras_transformer.runtime.results import Prefix, Scored, Translation
from keras_transformer.runtime.saved_model import SavedModelRunner
from keras_transformer.runtime.tflite import TFLiteRunner
from keras_transformer.text.target_languages import TargetLanguages

if TYPE_CHECKING:
    from keras_transformer.translator.translator import Translator


class _Model(Protocol):
    max_length: int

    @property
    def target_languages(self) -> TargetLanguages: ...


class Artefact(_Model, Protocol):
    def search(
        self, texts: Sequence[str], beam: int, n_best: int, *, options: SearchOptions = ..., prefix: Prefix = ...
    ) -> list[list[Translation]]: ...


class Scorer(_Model, Protocol):
    @property
    def languages(self) -> Sequence[str] | None: ...

    def score_pairs(self, pairs: Sequence[Sequence[str]], per_token: bool) -> list[Scored]: ...


def open_artefact(
    path: Path,
    beam: int | None = None,
    n_best: int = 1,
    options: SearchOptions = NO_OPTIONS,
    target_language: str | None = None,
) -> tuple[Artefact, int]:
    """Open a run folder, a `.keras` file, a SavedModel or a `.tflite` file. Returns it, and the beam to use."""
    if not _is_export(path):
        beam = choose_beam(beam, n_best, options)
        return _open_keras(path).into(target_language), beam
    export = open_export(path, target_language)
    if beam not in (None, export.metadata.beam) or n_best != 1:
        raise SettingsError(
            f"{path} gives one translation, at the beam of {export.metadata.beam} that it was exported with. "
            "Use the .keras model for other --beam or --n-best values."
        )
    return export, export.metadata.beam


def open_scorer(path: Path, target_language: str | None = None) -> Scorer:
    """Open any artefact that can score a given translation."""
    if not _is_export(path):
        return _open_keras(path).into(target_language)
    if not isinstance(export := open_export(path, target_language), SavedModelRunner):
        raise ModelError(f"{path} can only translate. To score pairs, name the .keras model or a SavedModel.")
    return export


def _is_export(path: Path) -> bool:
    if not locate_model(path).exists():
        raise ModelError(f"{path} does not exist. Name a run folder, a .keras file, a SavedModel or a .tflite file.")
    if path.suffix == ".tflite" or (path / "saved_model.pb").exists():
        return True
    if path.is_dir() and (versions := sorted(path.glob("*/saved_model.pb"))):
        raise ModelError(f"{path} holds versions of a SavedModel. Name one, such as {versions[-1].parent}.")
    return False


def _open_keras(path: Path) -> "Translator":
    import_tensorflow()
    from keras_transformer.translator.loading import load_translator

    return load_translator(path)


def open_export(path: Path, target_language: str | None = None) -> Export:
    """Open a SavedModel or a `.tflite` file."""
    try:
        export = SavedModelRunner(path) if path.is_dir() else TFLiteRunner(path)
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from error
    except (PermissionError, ImportError):
        raise
    except Exception as error:  # Each runtime has its own ways to fail.
        raise ModelError.damaged(path, error) from error
    if target_language is not None:
        export.target_languages = export.target_languages.choose(target_language)
    return export
