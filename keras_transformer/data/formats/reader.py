"""What `Corpus` needs from the reader of a format."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from keras_transformer.data.columns import Languages
from keras_transformer.data.skipped import OnSkip

Record = tuple[str, str, str, int]  # Source, target, file, line.


class Note(NamedTuple):
    """Something that the user should know about how a corpus is read, though no row is left out for it."""

    text: str
    is_warning: bool  # It may well be a mistake.


class Reader(ABC):
    """Finds where the pairs are when it is made, and reads them from the start on each call of `records`."""

    languages: Languages | None = None  # Of the source and the target, where the corpus tells them.
    notes: Sequence[Note] = ()  # What had to be guessed.

    @abstractmethod
    def records(self, skip: OnSkip) -> Iterator[Record]:
        """Yield each row that is not wholly blank, or pass it to `skip`. `Corpus` cleans it and checks its sides."""
