"""Records with named fields, as JSON and Parquet have: flat, or with their sentences under `translation`."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from statistics import median_high
from typing import Any

from keras_transformer.data.columns import Columns, choose_columns, find_column, languages_of
from keras_transformer.data.formats.reader import Note, Reader, Record
from keras_transformer.data.skipped import OnSkip, Skipped
from keras_transformer.errors import DataError

Objects = Iterator[tuple[int, dict[str, Any]]]  # Each record with its line.

_SAMPLE_RECORDS = 200
_SAMPLE_KEYS = 1_000
_SAMPLE_CHARACTERS = 100


class FieldsReader(Reader):
    def __init__(self, file: str, objects: Callable[[], Objects], columns: Columns | None) -> None:
        self._file, self._objects = file, objects
        self._source, self._target = _choose_keys(file, objects(), columns)
        self.languages = languages_of(self._source, self._target)
        if columns is None:
            text = f'{file}: "{self._source}" is taken as the source, and "{self._target}" as the target.'
            self.notes = [Note(text, is_warning=False)]

    def records(self, skip: OnSkip) -> Iterator[Record]:
        for line, fields in self._objects():
            if isinstance(nested := fields.get("translation"), dict):
                fields |= nested
            source, target = _look_up(self._source, fields), _look_up(self._target, fields)
            if isinstance(source, str) and isinstance(target, str):
                yield source, target, self._file, line
            else:
                skip(Skipped(self._file, line, "a value that is not text"))


def _choose_keys(file: str, objects: Objects, columns: Columns | None) -> tuple[str, str]:
    flat, nested = [], []
    for _, fields in islice(objects, _SAMPLE_RECORDS):
        nested.append(_sample_of(fields.pop("translation") if isinstance(fields.get("translation"), dict) else {}))
        flat.append(_sample_of(fields))
    keys = _keys_of(nested)
    if columns or not keys:
        keys |= {folded: key for folded, key in _keys_of(flat).items() if folded not in keys}
    if not (names := list(keys.values())[:_SAMPLE_KEYS]):
        raise DataError(f"{file} has no sentence pairs. It is empty.")
    rows = [[(inner or outer).get(name, "") for name in names] for inner, outer in zip(nested, flat, strict=True)]
    source, target = choose_columns(file, names, columns, rows)
    return names[source], names[target]


def _sample_of(fields: dict[str, Any]) -> dict[str, str]:
    """Keep the start of each value. What is not text counts as a number when the columns are chosen."""
    return {
        key: value[:_SAMPLE_CHARACTERS] if isinstance(value, str) else "" if value is None else "0"
        for key, value in islice(fields.items(), _SAMPLE_KEYS)
    }


def _keys_of(samples: list[dict[str, str]]) -> dict[str, str]:
    """Map each key in lower case to its spelling. Their order gives the direction, so whole records set it."""
    usual_size = median_high(list(map(len, samples)) or [0])
    keys: dict[str, str] = {}
    for key in chain.from_iterable(sorted(samples, key=lambda sample: len(sample) < usual_size)):
        keys.setdefault(key.strip().casefold(), key)
    return keys


def _look_up(key: str, fields: dict[str, Any]) -> Any:
    """Return the value of `key`, also where this record spells it in another case. A missing value is empty."""
    if key not in fields:
        names = list(fields)
        places = find_column(key, names)
        key = names[places[0]] if len(places) == 1 else key
    value = fields.get(key)
    return "" if value is None else value
