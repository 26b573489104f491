"""Text in one language, with a sentence on each line."""

from collections.abc import Iterator
from typing import NamedTuple

from keras_transformer.data.files import InputFile, PathLike
from keras_transformer.data.lines import lines_of
from keras_transformer.data.sentences import on_one_line
from keras_transformer.errors import DataError


class Line(NamedTuple):
    text: str
    file: str
    number: int
    cells: list[str]  # The line, split at its tabs.


class TextFile:
    """It is read anew on each iteration, which yields the lines that are not blank."""

    def __init__(self, path: PathLike, encoding: str | None = None) -> None:
        self._file, self._encoding = InputFile(path), encoding

    def __iter__(self) -> Iterator[Line]:
        is_empty = True
        for number, line in enumerate(lines_of(self._file, self._encoding), 1):
            if text := on_one_line(line.strip()):
                is_empty = False
                yield Line(text, self._file.name, number, line.split("\t"))
        if is_empty:
            raise DataError(f"{self._file.name} has no text. Name a file with a sentence on each line.")
