"""Records with named fields, as JSON and Parquet have: flat, or with their sentences under `translation`."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any

from keras_transformer.data.columns import Languages, choose_columns, find_column, languages_of
from keras_transformer.data.formats.reader import FileReader, Record
from keras_transformer.data.skipped import OnSkip, Skipped
from keras_transformer.errors import DataError

_SAMPLE_RECORDS = 200
_SAMPLE_KEYS = 1_000
_SAMPLE_CHARACTERS = 100


class FieldsReader(FileReader):
    @property
    def languages(self) -> Languages | None:
        return languages_of(*self._keys)

    def records(self, skip: OnSkip) -> Iterator[Record]:
        source_key, target_key = self._keys
        for line, fields in self._objects():
            if isinstance(nested := fields.get("translation"), dict):
                fields |= nested
            source, target = _look_up(source_key, fields), _look_up(target_key, fields)
            if isinstance(source, str) and isinstance(target, str):
                yield source, target, self.name, line
            else:
                skip(Skipped(self.name, line, "a value that is not text"))

    @abstractmethod
    def _objects(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yield each record with its line."""

    @cached_property
    def _keys(self) -> tuple[str, str]:
        flat: dict[str, str] = {}
        nested: dict[str, str] = {}
        samples: list[dict[str, str]] = []
        for _, fields in islice(self._objects(), _SAMPLE_RECORDS):
            inner = fields.pop("translation") if isinstance(fields.get("translation"), dict) else {}
            for seen, keys in ((flat, fields), (nested, inner)):
                for key in islice(keys, _SAMPLE_KEYS - len(seen)):
                    seen.setdefault(key.strip().casefold(), key)
            values = islice((inner or fields).items(), _SAMPLE_KEYS)
            samples.append({key: _sample_of(value) for key, value in values if value is not None})
        if not flat and not nested:
            raise DataError(f"{self.name} has no sentence pairs. It is empty.")
        others = [key for folded, key in flat.items() if folded not in nested]
        names = [*nested.values(), *(others if self._options.columns or not nested else [])]
        rows = [[sample.get(name, "") for name in names] for sample in samples]
        source, target = choose_columns(self.name, names, self._options.columns, rows)
        return names[source], names[target]


def _sample_of(value: Any) -> str:
    """What is not text counts as a number when the columns are chosen."""
    return value[:_SAMPLE_CHARACTERS] if isinstance(value, str) else "0"


def _look_up(key: str, fields: dict[str, Any]) -> Any:
    """Return the value of `key`, also where this record spells it in another case. A missing value is empty."""
    if key not in fields:
        names = list(fields)
        places = find_column(key, names)
        key = names[places[0]] if len(places) == 1 else key
    value = fields.get(key)
    return "" if value is None else value
