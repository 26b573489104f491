"""Android's strings.xml. The result is the file for the target language's folder, such as values-de."""

import re
from collections.abc import Iterator
from xml.sax.saxutils import escape

from babel import Locale, UnknownLocaleError

from keras_transformer.documents.messages import message_segment, placeholders, special_characters, written_message
from keras_transformer.documents.segments import Markup, Passage, Role, Segment, joined, plain_text, written
from keras_transformer.documents.source import Source
from keras_transformer.documents.xml_tree import (
    COMMENT,
    XML_DECLARATION,
    Element,
    indentation,
    parse_xml,
    start_tag,
    with_attributes,
)

DECLARATION = XML_DECLARATION

_QUANTITIES = ("zero", "one", "two", "few", "many")  # And "other", which every language has.
_TOKEN = re.compile(r'\\u(?P<code>[0-9a-fA-F]{4})|\\(?P<escaped>.?)|(?P<quote>")|(?P<space>[ \t\n]+)', re.DOTALL)
_ESCAPES = {"\\": "\\\\", "'": "\\'", '"': '\\"', "\n": "\\n", "\t": "\\t"}


def passages(source: Source, language: str | None) -> Iterator[Passage]:
    root = parse_xml(source)
    if root.name != "resources":
        source.refuse(source.line_at(root.start), f"this is <{root.tag[:40]}>, not <resources>. Check the format")
    for resource in root.elements("string", "string-array", "plurals"):
        if resource.attributes.get("translatable") == "false":
            continue
        for string in [resource] if resource.name == "string" else resource.elements("item"):
            if string.attributes.get("quantity") == "other":
                yield from _missing_quantities(source, resource, string, language)
            if _is_text(string):
                yield _passage(source, string, start_tag(source, string), string.content_end)


def _is_text(string: Element) -> bool:
    """`@string/name` and `?attr/name` refer to other resources."""
    start = "".join(child for child in string.children[:1] if isinstance(child, str)).lstrip()
    return not start.startswith(("@", "?")) and string.attributes.get("translatable") != "false"


def _missing_quantities(source: Source, plurals: Element, other: Element, language: str | None) -> Iterator[Passage]:
    """Put the forms that the target language has and the source lacks before "other", as its translations."""
    try:
        needed = Locale.parse(language.replace("-", "_")).plural_form.tags if language else frozenset()
    except (UnknownLocaleError, ValueError):
        return
    missing = needed - {item.attributes.get("quantity") for item in plurals.elements("item")}
    for quantity in _QUANTITIES:
        if quantity in missing and other.children and _is_text(other):
            tag = with_attributes(start_tag(source, other), {"quantity": quantity})
            yield _passage(source, other, tag, other.start, ending=f"</{other.tag}>{indentation(source, other)}")


def _passage(source: Source, string: Element, tag: str, end: int, ending: str = "") -> Passage:
    """Replace the file from the string's start to `end`, by `tag`, the translation and `ending`."""
    segment = message_segment(_StringReader(source).read(string), _escape)
    special = "" if string.attributes.get("formatted") == "false" else special_characters(segment)

    def write(translation: Segment) -> str:
        content = written_message(translation, segment, _escape, special)
        # Android drops outer spaces, and takes a first @ or ? for a reference.
        content = re.sub(r"\A[@?]", r"\\\g<0>", re.sub(r"\A | \Z", r"\\u0020", content))
        # The compiler takes two percent signs for arguments with no number.
        looks_formatted = not special and string.name == "string" and plain_text(translation).count("%") > 1
        return (with_attributes(tag, {"formatted": "false"}) if looks_formatted else tag) + content + ending

    return Passage(string.start, end, source.line_at(string.start), [segment], write, in_place=not ending)


class _StringReader:
    """Reads a string as Android's compiler does: outside double quotes, any run of white space is one space."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._is_quoted = False

    def read(self, string: Element) -> Segment:
        children = list(string.children)
        if children and isinstance(children[0], str):
            children[0] = children[0].lstrip(" \t\n")
        if children and isinstance(children[-1], str):
            children[-1] = children[-1].rstrip(" \t\n")
        return self._parts(children)

    def _parts(self, children: list[str | Element]) -> Segment:
        parts: Segment = []
        for child in children:
            if isinstance(child, str):
                parts.append(self._text(child))
            elif child.tag == COMMENT or not child.children:
                role = Role.BREAK if child.name == "br" else Role.POINT
                parts.append(Markup(self._source.text[child.start : child.end], role))
            else:
                parts += self._element(child)
        return joined(parts)

    def _element(self, element: Element) -> Segment:
        opening, closing = start_tag(self._source, element), self._source.text[element.content_end : element.end]
        if element.name == "g":  # <xliff:g> marks what must not be translated.
            return [_protected(opening, self._parts(element.children), closing)]
        self._is_quoted = False  # A style's tags end a quotation.
        content = self._parts(element.children)
        self._is_quoted = False
        return [Markup(opening, Role.OPEN, element.tag), *content, Markup(closing, Role.CLOSE, element.tag)]

    def _text(self, spelling: str) -> str:
        """An emoji is written as two \\u escapes, which UTF-16 puts together."""
        return _TOKEN.sub(self._meaning, spelling).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")

    def _meaning(self, token: re.Match[str]) -> str:
        if token["quote"]:
            self._is_quoted = not self._is_quoted
            return ""
        if token["space"]:
            return token["space"] if self._is_quoted else " "
        if token["code"]:
            return chr(int(token["code"], 16))
        return {"n": "\n", "t": "\t"}.get(token["escaped"], token["escaped"])


def _protected(opening: str, content: Segment, closing: str) -> Markup:
    """Return an <xliff:g> as one word, which reads like the placeholder in it."""
    inside = placeholders(message_segment(content, _escape))
    return Markup(
        opening + written(content, _escape) + closing,
        Role.WORD,
        "placeholder" if inside else "",
        is_number=any(part.is_number for part in inside),
        is_ordered=any(part.is_ordered for part in inside),
    )


def _escape(text: str) -> str:
    def spelling(match: re.Match[str]) -> str:
        return _ESCAPES.get(match[0]) or f"\\u{ord(match[0]):04x}"

    return escape(re.sub(r"""[\\'"\x00-\x1f\ud800-\udfff\ufffe\uffff]|(?<= ) """, spelling, text))
