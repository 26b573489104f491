"""Parquet, as on the Hugging Face hub, streamed with pyarrow. A row's number stands for its line."""

import os
from collections.abc import Iterator
from itertools import chain
from typing import Any

from keras_transformer.data.compression import CHUNK_BYTES, check_expansion, explaining_damage
from keras_transformer.data.formats.fields import FieldsReader

_ROWS_AT_ONCE = 256


class ParquetReader(FieldsReader):
    def _objects(self) -> Iterator[tuple[int, dict[str, Any]]]:
        return enumerate(chain.from_iterable(self._batches()), 1)

    def _batches(self) -> Iterator[list[dict[str, Any]]]:
        from pyarrow.parquet import ParquetFile  # Slow to import, and most runs never need it.

        with self._file.open() as stream, explaining_damage(self.name):
            packed, unpacked = stream.seek(0, os.SEEK_END), 0
            file = ParquetFile(stream, buffer_size=CHUNK_BYTES, pre_buffer=False, page_checksum_verification=True)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_expansion(self.name, packed, sum(group.total_byte_size for group in groups))
            for batch in file.iter_batches(_ROWS_AT_ONCE, use_threads=False):
                unpacked += batch.nbytes  # The stated sizes count a repeated value only once.
                check_expansion(self.name, packed, unpacked)
                yield batch.to_pylist(maps_as_pydicts="strict")
