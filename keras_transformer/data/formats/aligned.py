"""Two files in which line N of one translates line N of the other."""

from collections.abc import Iterator

from keras_transformer.data.files import InputFile
from keras_transformer.data.formats.reader import Reader, Record
from keras_transformer.data.languages import language_of_code
from keras_transformer.data.lines import zip_lines
from keras_transformer.data.skipped import OnSkip


class AlignedReader(Reader):
    def __init__(self, source: InputFile, target: InputFile, encoding: str | None) -> None:
        self._source, self._target, self._encoding = source, target, encoding
        first, second = language_of_code(source.suffix), language_of_code(target.suffix)
        self.languages = (first, second) if first and second and first != second else None

    def records(self, skip: OnSkip) -> Iterator[Record]:
        file = self._source.name
        for line, (source, target) in enumerate(zip_lines(self._source, self._target, self._encoding), 1):
            if source.strip() or target.strip():
                yield source, target, file, line
