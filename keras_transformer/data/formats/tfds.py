"""TensorFlow Datasets."""

from collections.abc import Iterator

from keras_transformer.data.columns import Columns, Languages
from keras_transformer.data.formats.reader import Reader, Record
from keras_transformer.data.skipped import OnSkip
from keras_transformer.errors import DataError


class TfdsReader(Reader):
    def __init__(self, name: str, columns: Columns | None) -> None:
        raise DataError("TensorFlow Datasets cannot be read yet.")

    @property
    def languages(self) -> Languages | None:
        return None

    def records(self, skip: OnSkip) -> Iterator[Record]:
        return iter(())
