"""The strings of a program, in any catalogue: their placeholders and their layout."""

import re
from collections.abc import Callable

from keras_transformer.documents.segments import Markup, Role, Segment, UnfitError, find_markup, plain_text, written
from keras_transformer.documents.wrapping import mark_wraps

# The directives of printf and strftime in several languages. The space flag is left out, for "100% sure".
_DIRECTIVE = (
    r"%(?P<argument>\d+\$|\(\w+\))?[-+#0',]*+(?:\d+|\*)?(?:\.(?:\d+|\*))?"
    r"(?:<PRI\w+>|(?:hh|ll|[hlLqjzt])?(?P<number>[diuoxXfFeEgG])|[a-zA-Z@])(?:%%)?"
)
_PERCENTAGE = r"(?P<percentage>\d{0,3}%%)"
_BRACES = r"[$%]?\{(?P<field>[\w.\[\]]+)?(?:[:!,][\w.:,<>^#%]*)?\}"
_VARIABLE = r"%\d+|\$[A-Za-z_]\w*"
_OPTION = r"(?<![\w-])(?:--[a-z][\w-]*(?:=\w+)?|-[A-Za-z]\b)"
_PLACEHOLDER = re.compile(f"{_PERCENTAGE}|(?P<directive>{_DIRECTIVE})|(?P<braces>{_BRACES})|{_VARIABLE}")
# A line break, the gap between two columns, or a terminal's control code.
_LAYOUT = re.compile(r"(?P<line>\r?\n)|\x1b\[[\d;]*m|[\x00-\x1f]|  +")
# A terminal's line that is this long was probably broken because it was full.
_FULL_LINE = 50
_ICU_CHOICE = re.compile(r"\{\s*\w+\s*,\s*(?:plural|select|selectordinal|choice)\s*,")


def message_segment(parts: Segment, escape: Callable[[str], str]) -> Segment:
    """Make markup of the placeholders, command-line options and layout in a string. `escape` spells them."""

    def placeholder(match: re.Match[str]) -> Markup:
        is_ordered = bool(match["directive"] or match["braces"]) and not (match["argument"] or match["field"])
        is_number = bool(match["number"] or match["percentage"])
        return Markup(escape(match[0]), Role.WORD, "placeholder", is_number=is_number, is_ordered=is_ordered)

    parts = find_markup(parts, _PLACEHOLDER, placeholder)
    parts = find_markup(parts, re.compile(_OPTION), lambda match: Markup(escape(match[0]), Role.WORD))
    parts = find_markup(parts, _LAYOUT, lambda match: Markup(escape(match[0]), Role.BREAK, match.lastgroup or ""))
    return mark_wraps(parts, _FULL_LINE)


def placeholders(segment: Segment) -> list[Markup]:
    return [part for part in segment if isinstance(part, Markup) and part.name == "placeholder"]


def special_characters(segment: Segment) -> str:
    """Where a catalogue does not say which strings go to printf, those with one of its directives do."""
    return "%" if any(re.search(_DIRECTIVE, part.source) for part in placeholders(segment)) else ""


def written_message(translation: Segment, source: Segment, escape: Callable[[str], str], special: str) -> str:
    """Spell a translation. The `special` characters start a directive, so as text they are written twice."""
    if translation == source:
        return written(source, escape)
    if _ICU_CHOICE.search(plain_text(source)):
        raise UnfitError("it chooses between plural or other forms in ICU's syntax")
    if not special:
        return written(translation, escape)
    # What is left of these characters in the source's text is a directive that we do not know.
    unknown = re.compile(rf"[{special}] ?\S?")
    if directives := unknown.findall(plain_text(source)):
        if unknown.findall(plain_text(translation)) != directives:
            raise UnfitError("the model changed a format directive")
        return written(translation, escape)
    return written(translation, lambda text: escape(re.sub(f"[{special}]", r"\g<0>\g<0>", text)))
