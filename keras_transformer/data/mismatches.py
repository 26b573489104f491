"""Compare what a translation should carry over unchanged: numbers and placeholders."""

import re

from keras_transformer.text.stage.characters import matcher
from keras_transformer.text.stage.patterns import PLACEHOLDER

_PLACEHOLDER = matcher(f"(?!(?<=[0-9])%)({PLACEHOLDER})")  # Not the percent sign of `99%-ig`.
_ARGUMENT_NUMBER = re.compile(r"(?<=^%)\d+\$")
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d)[,.'’\s](?=\d{3}(?!\d))")
_DIGITS = re.compile(r"\d{1,30}")
_LARGEST_SPELT_OUT = 100


def numbers_differ(source: str, target: str) -> bool:
    """Tell whether each side has a number that the other lacks, or one side has a large one."""
    if not (_DIGITS.search(source) or _DIGITS.search(target)):
        return False
    in_source, in_target = _numbers(source), _numbers(target)
    both_have_others = bool(in_source - in_target and in_target - in_source)
    return both_have_others or max(in_source ^ in_target, default=0) > _LARGEST_SPELT_OUT


def placeholders_differ(source: str, target: str) -> bool:
    """Order does not matter, and `%2$s` is `%s` in another place."""
    return ("%" in (both := source + target) or "{" in both) and _placeholders(source) != _placeholders(target)


def _numbers(text: str) -> set[int]:
    """`1,000.5` and `1.000,5` give the same, as do the digits of all scripts."""
    return set(map(int, _DIGITS.findall(_THOUSANDS_SEPARATOR.sub("", _PLACEHOLDER.sub(" ", text)))))


def _placeholders(text: str) -> list[str]:
    return sorted(_ARGUMENT_NUMBER.sub("", match[0]) for match in _PLACEHOLDER.finditer(text))
