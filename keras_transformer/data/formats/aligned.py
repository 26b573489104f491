"""Two files in which line N of one translates line N of the other."""

from collections.abc import Iterator

from keras_transformer.data.columns import Languages
from keras_transformer.data.files import InputFile
from keras_transformer.data.formats.reader import Reader, Record
from keras_transformer.data.languages import language_of_code
from keras_transformer.data.lines import zip_lines
from keras_transformer.data.skipped import OnSkip


class AlignedReader(Reader):
    direction_is_given = True

    def __init__(self, source: InputFile, target: InputFile, encoding: str | None) -> None:
        self.name = f"{source.name} with {target.name}"
        self._source, self._target, self._encoding = source, target, encoding

    @property
    def languages(self) -> Languages | None:
        source, target = language_of_code(self._source.suffix), language_of_code(self._target.suffix)
        return (source, target) if source and target and source != target else None

    def records(self, skip: OnSkip) -> Iterator[Record]:
        file = self._source.name
        for line, (source, target) in enumerate(zip_lines(self._source, self._target, self._encoding), 1):
            if source.strip() or target.strip():
                yield source, target, file, line
