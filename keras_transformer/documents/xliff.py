"""XLIFF 1.2 and 2. A unit without a translation gets a <target> that is marked for review."""

import re
from collections.abc import Iterator
from xml.sax.saxutils import escape

from keras_transformer.documents.messages import message_segment, special_characters, written_message
from keras_transformer.documents.segments import Markup, Passage, Role, Segment
from keras_transformer.documents.source import Source
from keras_transformer.documents.wrapping import collapse_white_space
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

_FOR_REVIEW_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
_FOR_REVIEW_2 = {"state": "translated", "subState": "mt:needs-review"}
_AROUND_TEXT = ("g", "pc", "mrk")
# These stand for the original document's markup. What they hold is code, not words.
_ROLES = {
    **dict.fromkeys(("bx", "bpt", "sc", "sm"), Role.OPEN),
    **dict.fromkeys(("ex", "ept", "ec", "em"), Role.CLOSE),
    **dict.fromkeys(("it", COMMENT), Role.POINT),
}
# Angular writes both ends of a pair as <x/>, and tells them apart by the id.
_END_OF_PAIR = re.compile(r"(START|CLOSE)_(.*?)(?:_\d+)?")


def pairs(content: bytes, name: str, encoding: str | None = None) -> Iterator[tuple[int, str, str]]:
    """Yield each unit's line, source and target, without inline codes. A missing or unreviewed target is empty."""
    source = Source(content, name, encoding, DECLARATION)
    for unit, inherited in _units(_root(source), {}):
        original, target = _original(source, unit), unit.first("target")
        texts = [_words(original), _words(target) if target and not _is_draft(unit, target) else ""]
        if inherited.get("xml:space") != "preserve":
            texts = [re.sub(r"[ \t\n]+", " ", text).strip(" ") for text in texts]
        yield source.line_at(unit.start), texts[0], texts[1]


def languages(content: bytes, name: str, encoding: str | None = None) -> tuple[str | None, str | None]:
    """Return the source and target language as the (first) file spells them, with None for one that is not given."""
    root = _root(Source(content, name, encoding, DECLARATION))
    found = root.attributes | (file.attributes if (file := root.first("file")) else {})
    return found.get("srcLang") or found.get("source-language"), found.get("trgLang") or found.get("target-language")


def passages(source: Source, language: str | None) -> Iterator[Passage]:
    root = _root(source)
    if root.attributes.get("version", "1").startswith("1"):
        holders, attribute, default = list(root.elements("file")), "target-language", language
    else:
        holders, attribute, default = [root], "trgLang", language or "und"  # Version 2 requires a language.
    for holder in holders:
        source.check_language(holder.attributes.get(attribute), language)
        if default and not holder.attributes.get(attribute):
            tag = with_attributes(start_tag(source, holder), {attribute: default.replace("_", "-")})
            yield Passage.edit(holder.start, holder.content_start, tag)
    for unit, inherited in _units(root, {}):
        if inherited.get("translate") != "no" and _needs_translation(source, unit):
            yield _passage(source, unit, keeps_spaces=inherited.get("xml:space") == "preserve")


def _root(source: Source) -> Element:
    root = parse_xml(source)
    if root.name != "xliff":
        source.refuse(source.line_at(root.start), f"this is <{root.tag[:40]}>, not an XLIFF file. Check the format")
    return root


def _units(parent: Element, inherited: dict[str, str]) -> Iterator[tuple[Element, dict[str, str]]]:
    """Yield each <trans-unit> (1.2) or <segment> (2), with its own attributes over those of what it is in."""
    inherited = inherited | parent.attributes
    if parent.name in ("trans-unit", "segment"):
        yield parent, inherited | (original.attributes if (original := parent.first("source")) else {})
    for child in parent.elements("file", "body", "group", "bin-unit", "unit", "trans-unit", "segment"):
        yield from _units(child, inherited)


def _original(source: Source, unit: Element) -> Element:
    """<seg-source> is the source cut into sentences, and the target has to be cut in the same way."""
    original = unit.first("seg-source") or unit.first("source")
    if original is None:
        source.refuse(source.line_at(unit.start), f"<{unit.tag}> has no <source>. Add one, or remove the unit")
    return original


def _words(element: Element) -> str:
    words = []
    for child in element.children:
        if isinstance(child, str):
            words.append(child)
        elif child.name in _AROUND_TEXT:
            words.append(_words(child))
        elif _is_line_break(child):
            words.append(" ")
    return "".join(words)


def _is_line_break(code: Element) -> bool:
    return code.attributes.get("ctype") == "lb" or code.attributes.get("subType") == "xlf:lb"


def _state(unit: Element, target: Element) -> str:
    return target.attributes.get("state") or unit.attributes.get("state", "")


def _is_draft(unit: Element, target: Element) -> bool:
    state = _state(unit, target)
    is_ours = unit.attributes.get("subState") == _FOR_REVIEW_2["subState"] and state == _FOR_REVIEW_2["state"]
    return is_ours or state in ("new", "initial") or state.startswith("needs-")


def _needs_translation(source: Source, unit: Element) -> bool:
    """Some tools fill a new unit's target with a copy of its source."""
    words, target = _words(_original(source, unit)), unit.first("target")
    if not words.strip():
        return False
    if target is None or not (_words(target).strip() or any(target.elements("x", "ph"))):
        return True
    return _state(unit, target) in ("new", "needs-translation", "initial") and _words(target) == words


def _passage(source: Source, unit: Element, keeps_spaces: bool) -> Passage:
    original, target = _original(source, unit), unit.first("target")
    parts = _parts(source, original)
    segment = message_segment(parts if keeps_spaces else collapse_white_space(parts), _escape)
    tag = original.tag.removesuffix(original.name) + "target"
    unit_tag, target_tag = start_tag(source, unit), f"<{tag}>"
    if target:
        target_tag = start_tag(source, target).removesuffix(">").removesuffix("/") + ">"
        between, end = source.text[unit.content_start : target.start], target.end
    else:
        between, end = source.text[unit.content_start : original.end] + indentation(source, original), original.end
    if unit.name == "segment":
        unit_tag = with_attributes(unit_tag, _FOR_REVIEW_2)
        if "xml:space" in original.attributes:
            target_tag = with_attributes(target_tag, {"xml:space": original.attributes["xml:space"]})
    else:
        target_tag = with_attributes(target_tag, _FOR_REVIEW_1)
        if unit.attributes.get("approved") == "yes":
            unit_tag = with_attributes(unit_tag, {"approved": "no"})

    def write(translation: Segment) -> str:
        content = written_message(translation, segment, _escape, special_characters(segment))
        return f"{unit_tag}{between}{target_tag}{content}</{tag}>"

    return Passage(unit.start, end, source.line_at(original.start), [segment], write, in_place=False)


def _parts(source: Source, element: Element) -> Segment:
    parts: Segment = []
    protected_by = None  # The id of an <sm translate="no"/> whose <em/> is still to come.
    for child in element.children:
        if isinstance(child, str):
            parts.append(child if protected_by is None else Markup(_escape(child), Role.WORD))
            continue
        is_protected = child.attributes.get("translate") == "no" or child.attributes.get("mtype") == "protected"
        if child.name == "sm" and is_protected:
            protected_by = child.attributes.get("id")
        elif child.name == "em" and child.attributes.get("startRef") == protected_by:
            protected_by = None
        if child.name in _AROUND_TEXT and child.children and not is_protected and protected_by is None:
            is_sentence = child.attributes.get("mtype") == "seg"
            parts.append(Markup(start_tag(source, child), Role.BREAK if is_sentence else Role.OPEN, child.name))
            parts += _parts(source, child)
            end_tag = source.text[child.content_end : child.end]
            parts.append(Markup(end_tag, Role.BREAK if is_sentence else Role.CLOSE, child.name))
        else:
            parts.append(_code(source.text[child.start : child.end], child))
    return parts


def _code(spelling: str, code: Element) -> Markup:
    identifier = code.attributes.get("rid") or code.attributes.get("startRef") or code.attributes.get("id", "")
    if _is_line_break(code):
        return Markup(spelling, Role.BREAK)
    if code.name == "x" and (end := _END_OF_PAIR.fullmatch(identifier)):
        return Markup(spelling, Role.OPEN if end[1] == "START" else Role.CLOSE, f"id {end[2]}")
    return Markup(spelling, _ROLES.get(code.name, Role.WORD), f"id {identifier}")


def _escape(text: str) -> str:
    return escape(text, {"\r": "&#13;"})
