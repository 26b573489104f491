"""Checks for frozen dataclasses of settings: names, types and ranges, each with a message a user can act on."""

import dataclasses
import difflib
import numbers
import sys
import types
from collections.abc import Collection, Iterable
from typing import Any, Literal, get_args, get_origin

from keras_transformer.errors import SettingsError

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_KINDS |= {list: "a list", tuple: "a list", dict: "an object of names and values"}
_NUMBERS: dict[Any, Any] = {int: numbers.Integral, float: numbers.Real}


def setting(
    default: Any = dataclasses.MISSING,
    *,
    least: float | None = None,
    most: float | None = None,
    below: float | None = None,
) -> Any:
    """Declare a dataclass field whose value is at least `least`, at most `most`, and below `below`."""
    return dataclasses.field(default=default, metadata={"least": least, "most": most, "below": below})


def check_fields(settings: Any) -> None:
    """Raise SettingsError for the first field whose value has the wrong type or is out of its range."""
    for field in dataclasses.fields(settings):
        value = getattr(settings, field.name)
        if isinstance(value, numbers.Real) and hasattr(value, "item"):  # A NumPy scalar, which JSON cannot store.
            object.__setattr__(settings, field.name, value := value.item())
        check_value(field.name, value, field.type, **field.metadata)


def check_value(
    name: str, value: Any, kind: Any, least: float | None = None, below: float | None = None, most: float | None = None
) -> None:
    """Raise SettingsError unless `value` is of `kind` and within the range.

    `kind` is a plain type, a Literal, `list[X]`, `tuple[X, ...]`, `dict[str, X]` or `X | None`.
    """
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any or (origin is types.UnionType and value is None):
        return
    if origin is types.UnionType:
        check_value(name, value, arguments[0], least, below, most)
    elif origin is Literal:
        if value not in arguments:
            raise SettingsError(f"{name} must be one of {', '.join(arguments)}, not {value!r:.80}.")
    elif origin is not None:
        check_value(name, value, origin)
        items, item_kind = (value.values(), arguments[1]) if origin is dict else (value, arguments[0])
        for item in items:
            check_value(f"each item of {name}", item, item_kind)
    else:
        fits = isinstance(value, _NUMBERS.get(kind, kind)) and isinstance(value, bool) == (kind is bool)
        if not fits or (kind is float and not abs(value) <= sys.float_info.max):  # That leaves out NaN too.
            raise SettingsError(f"{name} must be {_KINDS.get(kind, kind)}, not {value!r:.80}.")
        _check_range(name, value, least, below, most)


def _check_range(name: str, value: Any, least: float | None, below: float | None, most: float | None) -> None:
    if least is not None and value < least:
        raise SettingsError(f"{name} must be at least {least}, not {value!r}.")
    if most is not None and value > most:
        raise SettingsError(f"{name} must be at most {most:,}, not {value!r}.")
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
