"""Decide which two of a file's named or numbered fields are the source and the target."""

import re
from collections.abc import Sequence

from keras_transformer.data.column_choice import Rows, evident_columns, text_columns
from keras_transformer.data.labels import LONGEST_LABEL, fold, is_language_tag, language_of_label, read_label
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


def names_among(columns: Columns | None) -> list[str]:
    """Return the columns that are chosen by name. Numbers follow whatever order a file happens to have."""
    return [column for column in columns or () if isinstance(column, str)]


def find_column(wanted: str, names: Sequence[str]) -> list[int]:
    """Return the places of `wanted`: by name in any case, or else by language, so `zh` finds `zh-CN` or `Chinese`."""
    if exact := [place for place, name in enumerate(names) if name == wanted]:
        return exact
    if folded := [place for place, name in enumerate(names) if fold(name) == fold(wanted)]:
        return folded
    if not language_of_code(wanted):
        return []
    tags = [normalize_tag(name) if language_of_code(name) else language_of_label(name) for name in names]
    found = [
        place
        for place, tag in enumerate(tags)
        if tag and tag_covers(normalize_tag(wanted), tag) and not is_language_tag(names[place])
    ]
    return [place for place in found if read_label(names[place])] or found  # `German` before `German notes`.


def choose_columns(file: str, names: Sequence[str], columns: Columns | None, rows: Rows = ()) -> tuple[int, int]:
    """Return the places of the source and the target, from 0. `names` are blank if `rows` have no header."""
    if columns is None:
        if chosen := evident_columns(names, rows):
            return chosen
        texts = text_columns(names, rows)
        example = f", such as --columns {texts[0] + 1},{texts[1] + 1}" if len(texts) > 1 else ""
        raise DataError(
            f"{file} does not show which of its {len(names)} columns are the source and the target. "
            f"{_describe(names, rows)} Pass two with --columns{example}."
        )
    places = []
    for column in columns:
        found = list(range(len(names))[column - 1 : column]) if isinstance(column, int) else find_column(column, names)
        if len(found) != 1:
            problem = "more than one column" if found else "no column"
            wanted = column if isinstance(column, int) else f'"{column}"'
            raise DataError(
                f"{file} has {problem} {wanted}. {_describe(names, rows)} "
                "Pass two with --columns: by name, or by number if there is no header."
            )
        places += found
    if places[0] == places[1]:
        raise DataError(f"--columns names one column of {file} twice. {_describe(names, rows)} Pass two of them.")
    return places[0], places[1]


def languages_of(source_name: str, target_name: str) -> Languages | None:
    """Return the two languages, if both names tell theirs."""
    source, target = language_of_label(source_name), language_of_label(target_name)
    return (source, target) if source and target else None


def list_cells(cells: Sequence[str], separator: str = ", ") -> str:
    """Write the start of a row, for a message."""
    shown = [" ".join(cell.split())[:LONGEST_LABEL] or "(blank)" for cell in cells[:_LISTED]]
    return separator.join(shown + ["..."] * (len(cells) > _LISTED))


def _describe(names: Sequence[str], rows: Rows) -> str:
    if any(names) or not rows:
        return f"Its columns are: {list_cells(names)}."
    return f"Its first row is: {list_cells(rows[0], ' | ')}."
