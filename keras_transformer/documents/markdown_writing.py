"""Spell a translation in Markdown, so that its markup is its source's and none of its text is markup."""

import dataclasses
import re
import string
from collections import Counter

import pyromark

from keras_transformer.documents.segments import Markup, Role, Segment, UnfitError, written

SYNTAX = (
    pyromark.Options.ENABLE_GFM
    | pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_TASKLISTS
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_FOOTNOTES
    | pyromark.Options.ENABLE_MATH
    | pyromark.Options.ENABLE_HEADING_ATTRIBUTES
    | pyromark.Options.ENABLE_DEFINITION_LIST
    | pyromark.Options.ENABLE_YAML_STYLE_METADATA_BLOCKS
    | pyromark.Options.ENABLE_PLUSES_DELIMITED_METADATA_BLOCKS
)
EMPHASIS_TAGS = {"Emphasis": "em", "Strong": "strong", "Strikethrough": "del"}

# An underscore inside a word is text, and so is a `<` or `&` that starts nothing.
_SPECIAL = re.compile(r"[\\`*\[\]|~]|(?<![^\W_])_|_(?![^\W_])|<(?![ \d])|&(?=#?\w+;)")
_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")
# The character that would make a list item, a heading, a quotation or a definition of a line.
_BLOCK_MARK = re.compile(r"\A(\d{1,9}(?=[.)](?: |$))|(?=[-+#>=:]))")


def escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def write_paragraph(translation: Segment, source: Segment) -> str:
    return _checked(translation, source, before="")


def write_heading_or_cell(translation: Segment, source: Segment) -> str:
    return _checked(translation, source, before="# ")


def _checked(translation: Segment, source: Segment, before: str) -> str:
    """Whether `*` is emphasis depends on its neighbours, so the parser decides whether the plain spelling will do."""
    for spell in (_plainly, _defensively):
        spelling = spell(translation, starts_line=not before)
        if _markup_in(before + spelling) == _markup_in(before + spell(source, starts_line=not before)):
            return spelling
    raise UnfitError("its Markdown would not survive the translation")


def _plainly(segment: Segment, starts_line: bool) -> str:
    spellings = []
    for part in segment:
        if isinstance(part, Markup):
            spellings.append(part.source)
        else:
            spellings.append(_BLOCK_MARK.sub(r"\1\\", escape(part)) if starts_line else escape(part))
        starts_line = isinstance(part, Markup) and part.name == "HardBreak"
    return "".join(spellings)


def _defensively(segment: Segment, starts_line: bool) -> str:
    """Escape all punctuation, and write emphasis as HTML."""

    def as_html(part: str | Markup) -> str | Markup:
        if isinstance(part, str) or part.name not in EMPHASIS_TAGS:
            return part
        return dataclasses.replace(part, source=f"<{'/' * (part.role == Role.CLOSE)}{EMPHASIS_TAGS[part.name]}>")

    return written(list(map(as_html, segment)), lambda text: _PUNCTUATION.sub(r"\\\g<0>", text))


def _markup_in(markdown: str) -> Counter[str]:
    events = pyromark.events(markdown, options=SYNTAX)
    return Counter(repr(event) for event in events if not (isinstance(event, dict) and "Text" in event))
