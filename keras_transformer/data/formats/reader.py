"""What `Corpus` needs from the reader of a format."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

from keras_transformer.data.columns import Languages, names_among
from keras_transformer.data.files import InputFile
from keras_transformer.data.options import ReadOptions
from keras_transformer.data.skipped import OnSkip

Record = tuple[str, str, str, int]  # Source, target, file, line.


class Note(NamedTuple):
    """Something that the user should know about how a corpus is read, though no row is left out for it."""

    text: str
    is_warning: bool  # It may well be a mistake.


class Reader(ABC):
    """Reads nothing until it is asked, and starts again on each call of `records`."""

    name: str
    direction_is_given: bool  # The user, not the order in the file, chose which side is the source.

    @property
    @abstractmethod
    def languages(self) -> Languages | None:
        """The source and target languages, where the corpus tells them."""

    @property
    def notes(self) -> list[Note]:
        """What had to be guessed."""
        return []

    @abstractmethod
    def records(self, skip: OnSkip) -> Iterator[Record]:
        """Yield each row that is not wholly blank, or pass it to `skip`. `Corpus` cleans it and checks its sides."""


class FileReader(Reader):
    """A reader of one file that holds both sides."""

    def __init__(self, file: InputFile, options: ReadOptions) -> None:
        self.name, self.direction_is_given = file.name, bool(names_among(options.columns))
        self._file, self._options = file, options
