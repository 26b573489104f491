"""Checks for frozen dataclasses of settings: names, types and ranges, each with a message a user can act on."""

import dataclasses
import difflib
import math
import numbers
import types
from collections.abc import Collection, Iterable
from typing import Any, Literal, get_args, get_origin

from keras_transformer.errors import SettingsError

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_NUMBERS: dict[Any, Any] = {int: numbers.Integral, float: numbers.Real}


def setting(default: Any = dataclasses.MISSING, *, least: float | None = None, below: float | None = None) -> Any:
    """Declare a dataclass field whose value is at least `least` and below `below`."""
    return dataclasses.field(default=default, metadata={"least": least, "below": below})


def check_fields(settings: Any) -> None:
    """Raise SettingsError for the first field whose value has the wrong type or is out of its range."""
    for field in dataclasses.fields(settings):
        value = getattr(settings, field.name)
        if isinstance(value, numbers.Real) and hasattr(value, "item"):  # A NumPy scalar, which JSON cannot store.
            object.__setattr__(settings, field.name, value := value.item())
        kind = field.type
        if isinstance(kind, types.UnionType):
            if value is None:
                continue
            kind = get_args(kind)[0]
        check_value(field.name, value, kind, **field.metadata)


def check_value(name: str, value: Any, kind: Any, least: float | None = None, below: float | None = None) -> None:
    """Raise SettingsError unless `value` is of `kind` (a plain type or a Literal) and within the range."""
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            raise SettingsError(f"{name} must be one of {', '.join(get_args(kind))}, not {value!r}.")
        return
    fits = isinstance(value, _NUMBERS.get(kind, kind)) and isinstance(value, bool) == (kind is bool)
    if not fits or (kind is float and not math.isfinite(value)):
        raise SettingsError(f"{name} must be {_KINDS.get(kind, kind)}, not {value!r}.")
    if least is not None and value < least:
        raise SettingsError(f"{name} must be at least {least}, not {value!r}.")
    if below is not None and value >= below:
        raise SettingsError(f"{name} must be below {below}, not {value!r}.")


def check_names(names: Iterable[str], known: Collection[str], what: str = "setting") -> None:
    """Raise SettingsError for the first name that is not known, with the nearest one that is."""
    for name in names:
        if name in known:
            continue
        # A section's name must not make unrelated settings look alike.
        by_last_part = {option.rpartition(".")[2]: option for option in known}
        close = difflib.get_close_matches(str(name).rpartition(".")[2], by_last_part, n=1)
        advice = f'Did you mean "{by_last_part[close[0]]}"?' if close else f"The choices are: {', '.join(known)}."
        raise SettingsError(f'There is no {what} "{name}". {advice}')
