"""The file behind `--glossary`: a corpus of terms."""

from pathlib import Path
from typing import TYPE_CHECKING

from keras_transformer.data.skipped import Skipped
from keras_transformer.errors import DataError
from keras_transformer.text.stage.glossary import checked_terms

if TYPE_CHECKING:
    from keras_transformer.data.corpus import Corpus


def open_glossary(file: Path | None, encoding: str | None = None) -> "Corpus | None":
    if file is None:
        return None
    from keras_transformer.data.corpus import read_pairs

    return read_pairs(file, encoding=encoding)


def read_terms(glossary: "Corpus", model_languages: tuple[str, str] | None) -> dict[str, str]:
    """If the file names the model's languages, its columns may be in either order."""
    from keras_transformer.data.languages import primary_language

    in_file, in_model = ([*map(primary_language, pair or ())] for pair in (glossary.languages, model_languages))
    source, target = (1, 0) if in_file != in_model and in_file == in_model[::-1] else (0, 1)
    rows = glossary.rows(_refuse)
    return checked_terms((str(row[source]), str(row[target]), f"{row.file}, line {row.line}: ") for row in rows)


def _refuse(row: Skipped) -> None:
    """Unlike in training, a row that cannot be used is an error."""
    raise DataError(f"{row.file}, line {row.line}: {row.reason}. Correct or remove this row of the glossary.")
