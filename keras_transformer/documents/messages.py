"""The strings of a program, in any catalogue: their placeholders and their layout."""

import dataclasses
import re
from collections.abc import Callable

from keras_transformer.documents.segments import Markup, Role, Segment, UnfitError, find_markup
from keras_transformer.documents.wrapping import mark_wraps

# printf's directives, as C, Python, Java and Objective-C write them. The space flag is left out, for "100% sure".
_PRINTF = (
    r"%(?:\d+\$|\(\w+\))?[-+#0',]*+(?:\d+|\*)?(?:\.(?:\d+|\*))?"
    r"(?:<PRI\w+>|(?:hh|ll|[hlLqjzt])?[diouxXeEfFgGaAcCsSpnmrb@])"
)
_PLACEHOLDER = re.compile(rf"%%|{_PRINTF}|%\d+|\$?\{{[\w.:!,\[\]]*\}}")
_TAKES_NEXT_ARGUMENT = re.compile(r"%(?!%|m|n|\d+\$|\d+$|\()|\{[:!}]")
# A line break, the gap between two columns, or a terminal's control code.
_LAYOUT = re.compile(r"(?P<line>\r?\n)|\x1b\[[\d;]*m|[\x00-\x1f]|  +")


def message_segment(parts: Segment, escape: Callable[[str], str]) -> Segment:
    """Make markup of the placeholders and the layout in a string. `escape` spells them for the file."""

    def placeholder(match: re.Match[str]) -> Markup:
        return Markup(escape(match[0]), Role.WORD, "placeholder")

    def layout(match: re.Match[str]) -> Markup:
        return Markup(escape(match[0]), Role.BREAK, match.lastgroup or "")

    return mark_wraps(find_markup(find_markup(parts, _PLACEHOLDER, placeholder), _LAYOUT, layout))


def placeholders(segment: Segment) -> list[Markup]:
    return [part for part in segment if isinstance(part, Markup) and part.name == "placeholder"]


def with_arguments_in_order(translation: Segment, source: Segment, *, can_number: bool) -> Segment:
    """A program fills `%s` and `%d` in order. If a translation swaps them, they become `%2$d` and `%1$s`."""
    in_source = [part for part in placeholders(source) if _TAKES_NEXT_ARGUMENT.match(part.source)]
    numbers = {part: number for number, part in enumerate(in_source, 1)}
    if [part for part in placeholders(translation) if part in numbers] == in_source:
        return translation
    if not can_number or any(not part.source.startswith("%") or "*" in part.source for part in in_source):
        raise UnfitError("the translation changes the order of placeholders that have no name or number")
    return [
        dataclasses.replace(part, source=f"%{numbers[part]}${part.source[1:]}")
        if isinstance(part, Markup) and part in numbers
        else part
        for part in translation
    ]
