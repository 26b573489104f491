"""JSON lines: an object on each line, flat or with its sentences under `translation`."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, islice
from typing import Any

from keras_transformer.data.columns import Languages, choose_columns, find_column, languages_of
from keras_transformer.data.formats.reader import FileReader, Record
from keras_transformer.data.limits import MAX_NESTING
from keras_transformer.data.lines import lines_of
from keras_transformer.data.skipped import OnSkip, Skipped
from keras_transformer.errors import DataError

# Numbers stay as they were written, and the NaN that pandas writes for a missing value is missing.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')
_BRACKET = re.compile(r"[][{}]")
_SAMPLE_LINES = 200
_SAMPLE_KEYS = 1_000
_SAMPLE_CHARACTERS = 100


class JsonLinesReader(FileReader):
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

    @cached_property
    def _keys(self) -> tuple[str, str]:
        flat: dict[str, str] = {}
        nested: dict[str, str] = {}
        samples: list[dict[str, str]] = []
        for _, fields in islice(self._objects(), _SAMPLE_LINES):
            inner = fields.pop("translation") if isinstance(fields.get("translation"), dict) else {}
            for seen, keys in ((flat, fields), (nested, inner)):
                for key in islice(keys, _SAMPLE_KEYS - len(seen)):
                    seen.setdefault(key.strip().casefold(), key)
            values = islice((inner or fields).items(), _SAMPLE_KEYS)
            samples.append({key: text[:_SAMPLE_CHARACTERS] for key, text in values if isinstance(text, str)})
        if not flat and not nested:
            raise DataError(f"{self.name} has no sentence pairs. It is empty.")
        others = [key for folded, key in flat.items() if folded not in nested]
        names = [*nested.values(), *(others if self._columns or not nested else [])]
        rows = [[sample.get(name, "") for name in names] for sample in samples]
        source, target = choose_columns(self.name, names, self._columns, rows)
        return names[source], names[target]

    def _objects(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, line in enumerate(lines_of(self._file, self._encoding), 1):
            if not line.strip():
                continue
            if line.count("{") + line.count("[") > MAX_NESTING and _depth(line) > MAX_NESTING:
                raise DataError(
                    f"{self.name}, line {number}: the JSON is nested deeper than the limit of {MAX_NESTING} levels. "
                    "Keep only the two sentences in each object."
                )
            try:
                value = _DECODER.decode(line)
            except json.JSONDecodeError as error:
                problem = f"not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
                raise self._not_json_lines(number, line, problem) from None
            if isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
                value = {str(place): item for place, item in enumerate(value, 1)}
            if not isinstance(value, dict):
                raise self._not_json_lines(number, line, "not a JSON object")
            yield number, value

    def _not_json_lines(self, number: int, line: str, problem: str) -> DataError:
        advice = 'Each line must be one whole object, such as {"zh": "...", "en": "..."}.'
        if line.lstrip().startswith("["):
            advice += " Convert an array with: jq -c '.[]'"
        return DataError(f"{self.name}, line {number}: {problem}. {advice}")


def _look_up(key: str, fields: dict[str, Any]) -> Any:
    """Return the value of `key`, also where this line spells it in another case. A missing value is empty."""
    if key not in fields:
        names = list(fields)
        places = find_column(key, names)
        key = names[places[0]] if len(places) == 1 else key
    value = fields.get(key)
    return "" if value is None else value


def _depth(line: str) -> int:
    brackets = _BRACKET.findall(_STRING.sub("", line))
    return max(accumulate(1 if bracket in "[{" else -1 for bracket in brackets), default=0)
