"""Translate with any of the three artefacts alike. A `.tflite` file needs no TensorFlow."""

import functools
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from keras_transformer.decoding.options import NO_OPTIONS, SearchOptions, choose_beam
from keras_transformer.errors import ModelError, SettingsError
from keras_transformer.export.metadata import METADATA_FILE, Metadata
from keras_transformer.model_paths import locate
from keras_transformer.quiet import import_tensorflow, native_output_hidden
from keras_transformer.text.target_languages import TargetLanguages
from keras_transformer.translation import (
    Prefix,
    Request,
    Scored,
    Status,
    Translation,
    score_by_sentence,
    search_by_sentence,
)

if TYPE_CHECKING:
    from keras_transformer.translator import Translator

_BATCH = 64
# Sentences that a thread takes at a time, and a bound on memory: each interpreter has its own copy of the weights.
_GROUP, _MOST_INTERPRETERS = 16, 8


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
    if not isinstance(export := open_export(path, target_language), _SavedModel):
        raise ModelError(f"{path} can only translate. To score pairs, name the .keras model or a SavedModel.")
    return export


def _is_export(path: Path) -> bool:
    if not locate(path).exists():
        raise ModelError(f"{path} does not exist. Name a run folder, a .keras file, a SavedModel or a .tflite file.")
    if path.suffix == ".tflite" or (path / "saved_model.pb").exists():
        return True
    if path.is_dir() and (versions := sorted(path.glob("*/saved_model.pb"))):
        raise ModelError(f"{path} holds versions of a SavedModel. Name one, such as {versions[-1].parent}.")
    return False


def _open_keras(path: Path) -> "Translator":
    import_tensorflow()
    from keras_transformer.translator_file import load_translator

    return load_translator(path)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def open_export(path: Path, target_language: str | None = None) -> "_Export":
    """Open a SavedModel or a `.tflite` file."""
    try:
        export = _SavedModel(path) if path.is_dir() else _TFLite(path)
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from error
    except (PermissionError, ImportError):
        raise
    except Exception as error:  # Each runtime has its own ways to fail.
        raise ModelError.damaged(path, error) from error
    if target_language is not None:
        export.target_languages = export.target_languages.choose(target_language)
    return export


class _Export(ABC):
    def __init__(self, path: Path, metadata: bytes) -> None:
        self.path = path
        self.metadata = Metadata.from_json(metadata)
        self.max_length, self.languages = self.metadata.max_length, self.metadata.languages
        self.target_languages = self.metadata.target_languages

    def search(
        self,
        texts: Sequence[str],
        beam: int,
        n_best: int,
        *,
        options: SearchOptions = NO_OPTIONS,
        prefix: Prefix = None,
    ) -> list[list[Translation]]:
        if options != NO_OPTIONS or prefix is not None:
            raise SettingsError(
                f"{self.path} has the search that it was exported with. "
                "Use the .keras model for sampling, a prefix, or rules on length and repeats."
            )
        return search_by_sentence(texts, self.target_languages, self._search)

    def _search(self, requests: list[Request]) -> list[list[Translation]]:
        """The graph of a model with a single language tag takes an unknown one for text, so that is refused here."""
        found = self._translate([request.sentence for request in requests])
        faults = (self.target_languages.fault(request.sentence.decode(errors="replace")) for request in requests)
        refusal = Translation("", 0.0, Status.INVALID)
        return [
            [refusal if fault and not one.status.refused else one] for one, fault in zip(found, faults, strict=True)
        ]

    def warm_up(self, requests: Mapping[str, Mapping[str, str]]) -> None:  # noqa: B027  Only a SavedModel has any.
        """Call each signature with its inputs."""

    @abstractmethod
    def _translate(self, sentences: list[bytes]) -> list[Translation]: ...


class _TFLite(_Export):
    """An interpreter takes one sentence and serves one thread, so many sentences get an interpreter a core."""

    def __init__(self, path: Path) -> None:
        with native_output_hidden():
            from ai_edge_litert.interpreter import Interpreter

            # Read once, so that later interpreters are of the same model even if the file is replaced.
            self._new_interpreter = functools.partial(Interpreter, model_content=path.read_bytes())
            interpreter = self._new_interpreter()
            super().__init__(path, interpreter.get_signature_runner("metadata")()["json"].tobytes())
            run = interpreter.get_signature_runner("translate")
            run(text=np.zeros(0, np.uint8))
        self._idle = [run]

    def _translate(self, sentences: list[bytes]) -> list[Translation]:
        groups = [sentences[start : start + _GROUP] for start in range(0, len(sentences), _GROUP)]
        if len(groups) == 1:
            return self._translate_group(sentences)
        with ThreadPoolExecutor(min(usable_cores(), _MOST_INTERPRETERS)) as pool:
            return [found for group in pool.map(self._translate_group, groups) for found in group]

    def _translate_group(self, sentences: list[bytes]) -> list[Translation]:
        try:
            run = self._idle.pop()
        except IndexError:
            run = self._new_interpreter().get_signature_runner("translate")
        try:
            outputs = (run(text=np.frombuffer(sentence, np.uint8)) for sentence in sentences)
            return [
                Translation(out["translation"].tobytes().decode(), float(out["score"]), Status(int(out["status"])))
                for out in outputs
            ]
        except (RuntimeError, ValueError) as error:
            raise ModelError.damaged(self.path, error) from error
        finally:
            self._idle.append(run)


class _SavedModel(_Export):
    def __init__(self, path: Path) -> None:
        super().__init__(path, (path / METADATA_FILE).read_bytes())
        import_tensorflow()
        import tensorflow as tf
        import tensorflow_text  # noqa: F401  It registers the SentencePiece operators.

        self._model = tf.saved_model.load(str(path))

    def score_pairs(self, pairs: Sequence[Sequence[str]], per_token: bool = False) -> list[Scored]:
        if per_token:
            raise SettingsError(f"{self.path} does not count tokens. Use the .keras model for --per-token.")

        def score(sentences: list[tuple[bytes, bytes]]) -> list[Scored]:
            texts, translations = zip(*sentences, strict=True)
            rows = self._call("score", text=texts, translation=translations)
            return [Scored(float(row["score"]), Status(row["status"])) for row in rows]

        return score_by_sentence(pairs, self.target_languages, score)

    def warm_up(self, requests: Mapping[str, Mapping[str, str]]) -> None:
        import tensorflow as tf

        for signature, inputs in requests.items():
            try:
                self._call(signature, **{name: [text.encode()] for name, text in inputs.items()})
            except tf.errors.OpError as error:
                cause = error.message.strip().splitlines()[-1]
                raise ModelError(f"the warm-up request of {signature} fails: {cause}") from None

    def _translate(self, sentences: list[bytes]) -> list[Translation]:
        rows = self._call("serving_default", text=sentences)
        return [Translation(row["translation"].decode(), float(row["score"]), Status(row["status"])) for row in rows]

    def _call(self, signature: str, **inputs: Sequence[bytes]) -> list[dict[str, Any]]:
        """Return the outputs for each row of the inputs, computed in batches of texts of like length."""
        columns = {name: np.array(column, object) for name, column in inputs.items()}
        order = np.argsort([len(text) for text in inputs["text"]], kind="stable")
        rows = {}
        for batch in np.split(order, range(_BATCH, len(order), _BATCH)):
            outputs = self._model.signatures[signature](**{name: column[batch] for name, column in columns.items()})
            for index, *values in zip(batch, *(output.numpy() for output in outputs.values()), strict=True):
                rows[index] = dict(zip(outputs, values, strict=True))
        return [rows[index] for index in range(len(order))]
