"""Decide which two of a file's named or numbered fields are the source and the target."""

import re
from collections.abc import Sequence

from keras_transformer.data.column_choice import evident_columns
from keras_transformer.data.labels import LONGEST_LABEL, fold, is_language_tag, language_of_label
from keras_transformer.data.languages import language_of_code, normalize_tag, tag_covers
from keras_transformer.errors import DataError

Columns = tuple[str | int, str | int]  # An int counts from 1.
Languages = tuple[str, str]

_LISTED = 12


def parse_columns(columns: str | Sequence[str | int]) -> Columns:
    """Read `"zh,en"`, `"2,1"` or a pair of names or numbers."""
    parts = [str(part).strip() for part in (columns.split(",") if isinstance(columns, str) else columns)]
    parsed = [int(part) if re.fullmatch(r"-?[0-9]{1,9}", part) else part for part in parts]
    if len(parts) != 2 or not all(parts) or fold(parts[0]) == fold(parts[1]):
        raise DataError(f'--columns takes two different columns, such as zh,en or 2,1, but got "{",".join(parts)}".')
    if any(isinstance(column, int) and column < 1 for column in parsed):
        raise DataError(f'--columns counts from 1, but got "{",".join(parts)}".')
    return parsed[0], parsed[1]


def are_names(columns: Columns | None) -> bool:
    """Tell whether the columns are chosen by name. Numbers follow whatever order a file happens to have."""
    return columns is not None and any(isinstance(column, str) for column in columns)


def find_column(wanted: str, names: Sequence[str]) -> list[int]:
    """Return the places of `wanted`: by name in any case, or else by language, so `zh` finds `zh-CN` or `Chinese`."""
    if exact := [place for place, name in enumerate(names) if name == wanted]:
        return exact
    if folded := [place for place, name in enumerate(names) if fold(name) == fold(wanted)]:
        return folded
    if not language_of_code(wanted):
        return []
    tags = [normalize_tag(name) if language_of_code(name) else language_of_label(name) for name in names]
    return [
        place
        for place, tag in enumerate(tags)
        if tag and tag_covers(normalize_tag(wanted), tag) and not is_language_tag(names[place])
    ]


def choose_columns(
    file: str, names: Sequence[str], columns: Columns | None, rows: Sequence[Sequence[str]] = ()
) -> tuple[int, int]:
    """Return the places of the source and the target among `names`, counted from 0. `rows` are the first below."""
    if columns is None:
        if chosen := evident_columns(names, rows):
            return chosen
        raise DataError(
            f"{file} does not show which columns are the source and the target. {_list(names)} Pass two with --columns."
        )
    places = []
    for column in columns:
        found = list(range(len(names))[column - 1 : column]) if isinstance(column, int) else find_column(column, names)
        if len(found) != 1:
            problem = "more than one column" if found else "no column"
            shown = column if isinstance(column, int) else f'"{column}"'
            raise DataError(f"{file} has {problem} {shown}. {_list(names)} Pass two with --columns, by name or number.")
        places += found
    if places[0] == places[1]:
        raise DataError(f"--columns names the same column of {file} twice. {_list(names)} Pass two different ones.")
    return places[0], places[1]


def languages_of(source_name: str, target_name: str) -> Languages | None:
    """Return the two languages, if both names tell theirs."""
    source, target = language_of_label(source_name), language_of_label(target_name)
    return (source, target) if source and target else None


def _list(names: Sequence[str]) -> str:
    shown = [" ".join(name.split())[:LONGEST_LABEL] or "(no name)" for name in names[:_LISTED]]
    return f"Its columns are: {', '.join(shown)}{', ...' if len(names) > _LISTED else ''}."
