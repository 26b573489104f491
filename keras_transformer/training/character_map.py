"""The file that `source_characters` names: a character, and the one that the model reads in its place."""

from typing import NoReturn

from keras_transformer.data.corpus import read_pairs
from keras_transformer.data.skipped import Skipped
from keras_transformer.errors import DataError


def read_character_map(path: str) -> dict[str, str]:
    characters: dict[str, str] = {}
    lines: dict[str, int] = {}
    for index, (old, new, file, line) in enumerate(read_pairs(path, header=False).rows(_refuse)):
        if index == 0 and len(old) > 1 and len(new) > 1 and (old + new).isascii():
            continue  # The names of the columns.
        if len(old) != 1 or len(new) != 1:
            _refuse(Skipped(file, line, f"{old!r:.20} and {new!r:.20} are not one character each"))
        if characters.setdefault(old, new) != new:
            _refuse(Skipped(file, line, f"line {lines[old]} already maps {old!r} to {characters[old]!r}"))
        lines.setdefault(old, line)
    if not characters:
        raise DataError(f"{path} maps no character. Give source_characters a row for each, or leave it out.")
    # Training segments some text a second time, which has to change nothing.
    for old, new in characters.items():
        if characters.get(new, new) != new:
            _refuse(Skipped(path, lines[old], f"{new!r} is itself mapped to {characters[new]!r}, in line {lines[new]}"))
    return characters


def _refuse(row: Skipped) -> NoReturn:
    raise DataError(f"{row.file}, line {row.line}: {row.reason}. Correct or remove this row of source_characters.")
