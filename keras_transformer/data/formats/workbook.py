"""Open an Excel workbook within the limits, and stream a sheet's cells as text, with openpyxl.

calamine is quicker, but it builds each sheet as a dense grid, so one far-off cell can exhaust memory, and it hides
number formats, without which `50%` would be read as `0.5`.
"""

import re
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from typing import IO, Any
from zipfile import ZipFile

from keras_transformer.base.full_disk import writing_temporary_files
from keras_transformer.data import limits
from keras_transformer.data.compression import explaining_damage
from keras_transformer.data.files import InputFile
from keras_transformer.data.formats.header import Cells
from keras_transformer.errors import DataError

NOT_TEXT = "\0"  # Stands for a cell whose shown text the file does not hold. XML cannot contain it.

_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-Fa-f])_")
_STRICT_NAMESPACE = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")
_SETTINGS = re.compile(r"xl/styles\.xml|xl/workbook\.xml|\[Content_Types\]\.xml|xl/_rels/.*")
_ROWS_AT_ONCE = 64
_COLUMNS_SEARCHED = 256


@contextmanager
def open_workbook(file: InputFile) -> Iterator[Any]:
    import openpyxl  # Slow to import, and most runs never need it.

    with file.open() as stream, ExitStack() as stack:
        # openpyxl warns about styles and extensions, which do not matter here.
        with explaining_damage(file.name), warnings.catch_warnings(action="ignore"), ZipFile(stream) as archive:
            _check_limits(archive, file.name)
            if any(
                _STRICT_NAMESPACE.search(archive.read(part)) for part in filter(_SETTINGS.match, archive.namelist())
            ):
                with writing_temporary_files():
                    stream = _copy_as_transitional(archive, stack.enter_context(tempfile.TemporaryFile()))
            workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        yield stack.enter_context(closing(workbook))


def sheet_rows(sheet: Any, file: str, width: int = _COLUMNS_SEARCHED) -> Iterator[Cells]:
    sheet.reset_dimensions()  # Some writers state too small a size, and openpyxl would stop there.
    rows = enumerate(sheet.iter_rows(), 1)
    while True:
        with explaining_damage(file), warnings.catch_warnings(action="ignore"):
            batch = [(line, list(map(_shown_text, row[:width]))) for line, row in islice(rows, _ROWS_AT_ONCE)]
        if not batch:
            return
        for line, cells in batch:
            if line > limits.MAX_SHEET_ROWS or sum(map(len, cells)) > limits.MAX_LINE_CHARACTERS:
                raise DataError(
                    f"{file}, row {line}: past the limit of {limits.MAX_SHEET_ROWS:,} rows, or of "
                    f"{limits.MAX_LINE_CHARACTERS:,} characters in a row. Save the workbook again from Excel."
                )
            yield line, cells


def _check_limits(archive: ZipFile, file: str) -> None:
    """Judge the sizes that the archive states: `zipfile` never unpacks more than those."""
    parts = archive.infolist()
    held = sum(part.file_size for part in parts if not re.match(r"xl/(worksheets|media)/", part.filename))
    large = [part for part in parts if part.file_size > limits.FREELY_EXPANDED_WORKBOOK_PART_BYTES]
    if (
        sum(part.file_size for part in parts) > limits.MAX_WORKBOOK_BYTES
        or held > limits.MAX_WORKBOOK_PART_BYTES
        or any(part.file_size > limits.MAX_EXPANSION * part.compress_size for part in large)
    ):
        raise DataError(
            f"{file} unpacks to more than the limit for a workbook ({limits.MAX_WORKBOOK_BYTES >> 20:,} MiB, "
            f"{limits.MAX_WORKBOOK_PART_BYTES >> 20} MiB of strings, {limits.MAX_EXPANSION} times its size). "
            "Save the pairs as CSV."
        )
    # openpyxl makes an object of each element in these parts before it gives the first cell.
    settings = map(archive.read, filter(_SETTINGS.match, archive.namelist()))
    if sum(xml.count(b"<") - xml.count(b"</") for xml in settings) > limits.MAX_WORKBOOK_STYLES:
        raise DataError(
            f"{file} has more styles and names than the limit of {limits.MAX_WORKBOOK_STYLES:,}. Save the pairs as CSV."
        )


def _copy_as_transitional(archive: ZipFile, copy: IO[bytes]) -> IO[bytes]:
    """Strict Open XML has other namespaces than openpyxl knows. Each part names its own at its start."""
    with ZipFile(copy, "w") as converted:
        for name in archive.namelist():
            with archive.open(name) as old, converted.open(name, "w") as new:
                new.write(_STRICT_NAMESPACE.sub(rb"http://schemas.openxmlformats.org/\1/2006/", old.read(1 << 20)))
                shutil.copyfileobj(old, new)
    return copy


def _shown_text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str) and cell.data_type != "e":
        return _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int) and cell.number_format in ("General", "@", "0"):
        return str(value)
    if isinstance(value, float) and cell.number_format in ("General", "@"):
        return f"{value:.15g}"  # Excel keeps 15 digits.
    return NOT_TEXT
