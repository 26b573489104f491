"""Messages that choose between forms in ICU's syntax: `{n, plural, one {# file} other {# files}}`."""

import itertools
import re
from collections.abc import Callable

from keras_transformer.documents.segments import Markup, Role, Segment, UnfitError, find_markup, has_letters, plain_text

_START = r"\{\s*+\w++\s*+,\s*+(?:plural|select|selectordinal|choice)\s*+,"
_FORM = r"\s*+=?[\w.-]++\s*+\{"
# Each token takes the brace that opens a form, so any other brace that opens starts an argument.
_TOKEN = re.compile(
    rf"(?P<first_form>{_START}(?:\s*+offset:\s*+\d++)?{_FORM})|(?P<next_form>\}}{_FORM})|(?P<last_form_ends>\}}\s*+\}})"
    r"|(?P<count>#)|\{[^{}]*+\}"
)
_QUOTED_SYNTAX = re.compile("'[{}#]")


def mark_choices(segment: Segment, escape: Callable[[str], str]) -> Segment:
    """Make each form a text of its own. A message whose forms are only pieces of a sentence is left as it is."""
    if not re.search(_START, plain_text(segment)) or _QUOTED_SYNTAX.search(plain_text(segment)):
        return segment

    def markup(token: re.Match[str]) -> Markup:
        if token.lastgroup in (None, "count"):
            return Markup(escape(token[0]), Role.WORD, is_number=bool(token["count"]))
        return Markup(escape(token[0]), Role.BREAK, token.lastgroup or "")

    marked = find_markup(segment, _TOKEN, markup)
    outline = [name for name in map(_outline_name, marked) if name]
    is_piece = {("words", "first_form"), ("last_form_ends", "words")} & set(itertools.pairwise(outline))
    return segment if is_piece or re.search("[{}]", plain_text(marked)) else marked


def _outline_name(part: str | Markup) -> str:
    if isinstance(part, str):
        return "words" if has_letters([part]) else ""
    return part.name if part.role == Role.BREAK else ""


def fit_to_choices(translation: Segment, source: Segment) -> Segment:
    """Return a translation with no text that ICU would take for syntax, if its source has choices."""
    if re.search(_START, plain_text(source)):
        raise UnfitError("its ICU choice is only a piece of a sentence. Put a whole sentence in each form")
    if "first_form" not in map(_outline_name, source):
        return translation
    if re.search("[{}#]", plain_text(translation)):
        raise UnfitError("the model wrote a character of ICU's syntax")
    # ICU takes the straight apostrophe for a quotation mark, and advises the curly one.
    return [re.sub("'+", "’", part) if isinstance(part, str) else part for part in translation]
