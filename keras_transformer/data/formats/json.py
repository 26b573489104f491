"""JSON: records on a line each or in one array, or one object that maps each source to its target."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, islice
from typing import Any

from keras_transformer.data.column_choice import text_columns
from keras_transformer.data.columns import names_among
from keras_transformer.data.files import InputFile
from keras_transformer.data.formats.fields import FieldsReader, Objects
from keras_transformer.data.formats.header import Cells, is_unmistakable
from keras_transformer.data.formats.reader import Reader
from keras_transformer.data.formats.table import TableReader
from keras_transformer.data.limits import MAX_NESTING
from keras_transformer.data.lines import blocks_of, lines_of
from keras_transformer.data.options import ReadOptions
from keras_transformer.errors import DataError

# Numbers stay as they were written, and the NaN that pandas writes for a missing value is missing.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
_ARRAY_OF_RECORDS = re.compile(r"[\s\ufeff]*\[(?=\s*[][{])")
_INDENTED_OBJECT = re.compile(r"[\s\ufeff]*(?=\{\s*\n)")
_BETWEEN_RECORDS = re.compile(r"[\s,]*+(?=.)")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')
_BRACKET = re.compile(r"[][{}]")
_EXAMPLE = 'Each record must be one whole object, such as {"zh": "...", "en": "..."}, or each an array of texts.'


def json_reader(file: InputFile, options: ReadOptions) -> Reader:
    """Choose a reader by the first records."""
    first = list(islice(_records(file, options.encoding), 2))
    line, record = first[0] if first else (1, {})
    if isinstance(record, list):
        return TableReader(file.name, lambda: _arrays(file, options.encoding), options)
    is_one_object = len(first) == 1 and not _ARRAY_OF_RECORDS.match(next(blocks_of(file, options.encoding)))
    if is_one_object and file.suffix not in ("jsonl", "ndjson") and _is_dictionary(file.name, record, options):
        rows = [(line, [source, target or ""]) for source, target in record.items()]
        return TableReader(file.name, lambda: rows, replace(options, header=False))
    return FieldsReader(file.name, lambda: _objects(file, options.encoding), options.columns)


def _objects(file: InputFile, encoding: str | None) -> Objects:
    for line, record in _records(file, encoding):
        if not isinstance(record, dict):
            raise DataError(f"{file.name}, line {line}: not a JSON object. {_EXAMPLE}")
        yield line, record


def _arrays(file: InputFile, encoding: str | None) -> Iterator[Cells]:
    for line, record in _records(file, encoding):
        if not isinstance(record, list) or not all(isinstance(cell, str | None) for cell in record):
            raise DataError(f"{file.name}, line {line}: not an array of texts. {_EXAMPLE}")
        yield line, [cell or "" for cell in record]


def _is_dictionary(name: str, record: Any, options: ReadOptions) -> bool:
    """Tell `{"cat": "Katze", ...}` from a lone record, whose keys are a header."""
    if not isinstance(record, dict) or not all(isinstance(value, str | None) for value in record.values()):
        return False
    if options.header is not None:
        return not options.header
    has_names = is_unmistakable(list(record))
    if names_among(options.columns) or (has_names and len(text_columns(list(record), [])) == 2):
        return False
    if has_names or len(record) == 2:
        raise DataError(
            f"{name} is one object. If its keys are sources, pass --header no; if they name columns, --header yes."
        )
    return True


def _records(file: InputFile, encoding: str | None) -> Iterator[tuple[int, Any]]:
    """Yield each value with its line. JSON lines are streamed, and other layouts are read whole."""
    head = next(blocks_of(file, encoding), "")
    if opening := _ARRAY_OF_RECORDS.match(head) or _INDENTED_OBJECT.match(head):
        file.check_fits_in_memory("Convert it to JSON lines with: jq -c '.[]'")
        text = "".join(blocks_of(file, encoding)).rstrip()
        if opening[0].endswith("[") and not text.endswith("]"):
            raise DataError(f"{file.name} is cut short: its array is not closed. Save or download it again.")
        yield from _values(file.name, text.removesuffix("]"), opening.end(), 1)
    else:
        for number, line in enumerate(lines_of(file, encoding), 1):
            yield from _values(file.name, line, 0, number)


def _values(name: str, text: str, position: int, first_line: int) -> Iterator[tuple[int, Any]]:
    line, start = first_line, 0
    while gap := _BETWEEN_RECORDS.match(text, position):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            value, position = _DECODER.raw_decode(text, start)
            is_too_deep = _is_too_deep(text[start:position])
        except RecursionError:
            is_too_deep = True
        except json.JSONDecodeError as error:
            problem = f"not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
            raise DataError(f"{name}, line {first_line + error.lineno - 1}: {problem}. {_EXAMPLE}") from None
        if is_too_deep:
            raise DataError(f"{name}, line {line}: nested deeper than the limit of {MAX_NESTING} levels. {_EXAMPLE}")
        yield line, value


def _is_too_deep(text: str) -> bool:
    if text.count("{") + text.count("[") <= MAX_NESTING:
        return False
    brackets = _BRACKET.findall(_STRING.sub("", text))
    return max(accumulate(1 if bracket in "[{" else -1 for bracket in brackets), default=0) > MAX_NESTING
