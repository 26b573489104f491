"""Open the model that a command names, as its flags ask."""

import importlib
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keras_transformer.base.quiet import import_tensorflow
from keras_transformer.data.skipped import Skipped
from keras_transformer.errors import DataError, SettingsError, first_line
from keras_transformer.text.stage.glossary import NO_GLOSSARY, checked_terms, glossary_of
from keras_transformer.text.stage.patterns import checked_kinds
from keras_transformer.text.target_languages import check_one_prompt

if TYPE_CHECKING:
    from keras_transformer.runtime.text_translator import TextTranslator
    from keras_transformer.translator.translator import Translator


@dataclass(frozen=True)
class ModelOptions:
    """The flags of every command that takes a model."""

    target_language: str | None
    prompt: str | None
    no_split: bool
    modules: Sequence[str] | None
    protect: str | None = None
    glossary: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        check_one_prompt(self.target_language, self.prompt)
        if (checked_kinds(self.protect or "none") or self.glossary) and self.no_split:
            raise SettingsError("--glossary and --protect need the text stage, which --no-split turns off.")

    def start_keras(self) -> None:
        """Import TensorFlow quietly, then each of `--import`: a module here or installed, or the path of a .py file."""
        import_tensorflow()
        for module in self.modules or ():
            file = Path(module)
            folder, name = (file.parent, file.stem) if file.suffix == ".py" else (Path(), module)
            sys.path.insert(0, str(folder.resolve()))
            try:
                importlib.import_module(name)
            except Exception as error:  # It is the user's code, so it may fail in any way.
                raise SettingsError(
                    f"--import {module} failed ({type(error).__name__}: {first_line(error)}). Name a module that "
                    "Python can import from this folder, or the path of a .py file."
                ) from error

    def open(self, path: Path) -> "TextTranslator":
        """Open a model of any kind. A `.tflite` file needs neither TensorFlow nor the user's modules."""
        from keras_transformer.translator.loading import existing_model, load_translator

        if existing_model(path).suffix != ".tflite":
            self.start_keras()
        return self.apply(load_translator(path))

    def open_keras(self, path: Path) -> "Translator":
        from keras_transformer.translator.loading import keras_file, load_keras_translator

        file = keras_file(path)
        self.start_keras()
        return self.apply(load_keras_translator(file))

    def apply(self, translator: "TextTranslator") -> Any:
        translator = translator.into(self.target_language).with_prompt(self.prompt)
        if self.no_split:
            translator.split, translator.glossary = False, NO_GLOSSARY
        if self.protect is not None:
            translator.protect = self.protect
        if self.glossary is not None:
            translator.glossary = glossary_of(self.glossary, translator.glossary)
        # On a model that is stored with split=False, this refuses both.
        translator.stage(protect=self.protect, text="")
        return translator


def read_glossary(file: Path | None, encoding: str | None = None) -> dict[str, str] | None:
    """Read a corpus of terms. Unlike in training, a row that cannot be used is an error."""
    from keras_transformer.data.corpus import read_pairs

    def refuse(row: Skipped) -> None:
        raise DataError(f"{row.file}, line {row.line}: {row.reason}. Correct or remove this row of the glossary.")

    if file is None:
        return None
    rows = read_pairs(file, encoding=encoding).rows(refuse)
    return checked_terms((row.source, row.target, f"{row.file}, line {row.line}: ") for row in rows)
