"""Open the model that a command names, as its flags ask."""

import importlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keras_transformer.base.model_paths import DEFAULT_EXPORT
from keras_transformer.base.quiet import import_tensorflow
from keras_transformer.base.terminal import say
from keras_transformer.cli.glossary_file import read_terms
from keras_transformer.errors import SettingsError, first_line
from keras_transformer.text.stage.glossary import NO_GLOSSARY, glossary_of
from keras_transformer.text.stage.patterns import checked_kinds
from keras_transformer.text.target_languages import check_one_prompt

if TYPE_CHECKING:
    from keras_transformer.data.corpus import Corpus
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
    glossary: "Corpus | None" = None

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

    def open(self, path: Path, threads: int | None = None) -> "TextTranslator":
        """Open a model of any kind. A `.tflite` file needs neither TensorFlow nor the user's modules."""
        from keras_transformer.translator.loading import existing_model, load_translator

        if path == DEFAULT_EXPORT and not path.exists():  # It is also a likely name for a user's own export.
            say(f"Note: there is no {path} in this folder, so this is the model that comes with the package.")
        if existing_model(path).suffix != ".tflite":
            self.start_keras()
        return self.apply(load_translator(path, threads=threads))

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
            translator.glossary = glossary_of(read_terms(self.glossary, translator.languages), translator.glossary)
        # On a model that is stored with split=False, this refuses both.
        translator.stage(protect=self.protect, text="")
        return translator
