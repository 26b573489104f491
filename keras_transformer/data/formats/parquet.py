"""Parquet, as on the Hugging Face hub, streamed with pyarrow. A row's number stands for its line."""

import os
from collections.abc import Iterator
from typing import Any

from keras_transformer.data.compression import CHUNK_BYTES, check_expansion, explaining_damage
from keras_transformer.data.files import InputFile
from keras_transformer.data.formats.fields import FieldsReader
from keras_transformer.data.options import ReadOptions

_ROWS_AT_ONCE = 256


def parquet_reader(file: InputFile, options: ReadOptions) -> FieldsReader:
    return FieldsReader(file.name, lambda: enumerate(_rows(file), 1), options.columns)


def _rows(file: InputFile) -> Iterator[dict[str, Any]]:
    from pyarrow.parquet import ParquetFile  # Slow to import, and most runs never need it.

    with file.open() as stream, explaining_damage(file.name):
        packed, unpacked = stream.seek(0, os.SEEK_END), 0
        table = ParquetFile(stream, buffer_size=CHUNK_BYTES, pre_buffer=False, page_checksum_verification=True)
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        check_expansion(file.name, packed, sum(group.total_byte_size for group in groups))
        for batch in table.iter_batches(_ROWS_AT_ONCE, use_threads=False):
            unpacked += batch.nbytes  # The stated sizes count a repeated value only once.
            check_expansion(file.name, packed, unpacked)
            yield from batch.to_pylist(maps_as_pydicts="strict")
