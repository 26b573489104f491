"""CommonMark with GitHub's extensions. Only the text is written again, so all else stays byte for byte."""

import itertools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyromark

from keras_transformer.documents import markdown_writing as writing
from keras_transformer.documents.html_tokens import tokenize
from keras_transformer.documents.prose import Prose, write_html
from keras_transformer.documents.segments import Markup, Passage, Role, written
from keras_transformer.documents.source import Source
from keras_transformer.documents.wrapping import collapse_white_space

DECLARATION = None

_WORDS = ("Code", "InlineMath")
_BREAKS = ("HardBreak", "DisplayMath")
# A line that is a paragraph to CommonMark, and an admonition or a list of attributes to a site generator.
_DIRECTIVE = re.compile(r"^ *(!!!|\?\?\?|:::|\{:).*\n?", re.MULTILINE)


class _Event(NamedTuple):
    """An element has one event that `opens` it and one that `closes` it, both with its whole range."""

    kind: str
    detail: Any
    opens: bool
    closes: bool
    start: int
    end: int


def passages(source: Source, language: str | None) -> Iterator[Passage]:
    prose, events = Prose(source), _events(source.text)
    directive_ends = {match.start(1): match.end() for match in _DIRECTIVE.finditer(source.text)}
    kept_until = done = 0
    for event in events:
        if event.kind == "Text" and event.start in directive_ends:
            prose.end_passage()
            kept_until = directive_ends[event.start]
        if event.end <= kept_until:
            continue
        if event.kind in ("CodeBlock", "MetadataBlock", "HtmlBlock"):
            _end_block(prose, event)
            lines = _content(events)
            if event.kind == "HtmlBlock":
                _add_html_block(prose, source, lines)
        elif event.kind == "Image":
            prose.add(*_image(source, event, _content(events)))
        elif event.kind == "Link" and event.opens and event.detail["link_type"] in ("Autolink", "Email"):
            _content(events)
            prose.add(Markup(source.text[event.start : event.end], Role.WORD), event.start, event.end)
        elif event.kind == "InlineHtml":
            for token in tokenize(source.text[event.start : event.end], event.start):
                prose.add_token(token)
        elif inline := _inline(source.text, event, done):
            prose.add(*inline)
        else:
            _end_block(prose, event)
        done = event.start if event.opens else event.end
    prose.end_passage()
    return iter(prose.passages)


def _events(text: str) -> Iterator[_Event]:
    """Yield the parser's events, with ranges in characters where it counts bytes."""
    events, content = list(pyromark.events_with_range(text, options=writing.SYNTAX)), text.encode()
    characters = {0: 0}
    for start, end in itertools.pairwise(sorted({0, *(span[side] for _, span in events for side in ("start", "end"))})):
        characters[end] = characters[start] + len(content[start:end].decode())
    details, done = [], 0
    for event, span in events:
        kind, detail = _name_and_detail(event)
        opens, closes, start, end = kind == "Start", kind == "End", characters[span["start"]], characters[span["end"]]
        if opens:
            details.append(_name_and_detail(detail))
        if opens or closes:
            kind, detail = details[-1] if opens else details.pop()
        # The parser's ranges leave out the backslash of an escape, and the empty brackets of [label][].
        if kind == "Text" and start > done and text[start - 1] == "\\":
            start -= 1
        if kind in ("Link", "Image") and detail["link_type"] == "Collapsed" and not text.endswith("[]", start, end):
            end += 2
        done = start if opens else end
        yield _Event(kind, detail, opens, closes, start, end)


def _name_and_detail(event: Any) -> tuple[str, Any]:
    return (event, None) if isinstance(event, str) else next(iter(event.items()))


def _content(events: Iterator[_Event]) -> list[_Event]:
    """Take the events inside the element that has just opened, and the one that closes it."""
    content, depth = [], 1
    for event in events:
        depth += event.opens - event.closes
        if not depth:
            break
        content.append(event)
    return content


def _end_block(prose: Prose, event: _Event) -> None:
    prose.end_passage()
    prose.end_inline_elements()
    is_one_line = event.opens and event.kind in ("Heading", "TableCell")
    prose.write = writing.write_heading_or_cell if is_one_line else writing.write_paragraph


def _inline(text: str, event: _Event, done: int) -> tuple[str | Markup, int, int] | None:
    """Return a part of a paragraph with its range, or None for any other event. `done` is where the last one ended."""
    start, end = event.start, event.end
    if event.kind in ("Text", "SoftBreak"):
        return event.detail or "\n", start, end
    if event.kind == "Link" and event.opens:
        return Markup("[", Role.OPEN, "a"), start, start + 1
    if event.kind == "Link":
        text_end = text.index("]", done)
        # In [label] the text is the reference too, and has to stay so when the text changes.
        is_label = event.detail["link_type"] in ("Shortcut", "Collapsed")
        closing = f"]{text[start : text_end + 1]}" if is_label else text[text_end:end]
        return Markup(closing, Role.CLOSE, "a"), text_end, end
    if event.kind in writing.EMPHASIS_TAGS:
        width = 2 if event.kind == "Strong" or text.startswith("~~", start) else 1
        start, end = (start, start + width) if event.opens else (end - width, end)
        role = Role.OPEN if event.opens else Role.CLOSE
    elif event.kind in (*_WORDS, *_BREAKS, "FootnoteReference"):
        role = Role.WORD if event.kind in _WORDS else Role.BREAK if event.kind in _BREAKS else Role.POINT
    else:
        return None
    while event.kind == "HardBreak" and text.startswith((" ", "\t", ">"), end):
        end += 1  # The next line's indentation and quotation marks.
    return Markup(text[start:end], role, event.kind), start, end


def _image(source: Source, image: _Event, description: list[_Event]) -> tuple[Markup, int, int]:
    """The description is a passage of its own, unless it has markup or is also the image's reference."""
    inner = []
    is_plain = description and all(event.kind in ("Text", "SoftBreak") for event in description)
    if is_plain and image.detail["link_type"] in ("Inline", "Reference"):
        segment = collapse_white_space([event.detail or "\n" for event in description])
        start, end = description[0].start - image.start, description[-1].end - image.start
        line = source.line_at(image.start)
        inner.append(Passage(start, end, line, [segment], lambda translation: written(translation, writing.escape)))
    return Markup(source.text[image.start : image.end], Role.POINT, inner=tuple(inner)), image.start, image.end


def _add_html_block(prose: Prose, source: Source, lines: list[_Event]) -> None:
    """Spaces take the place of the marks that a quotation puts before each line."""
    start = lines[0].start
    ends = [start, *(line.end for line in lines)]
    html = "".join(source.text[line.start : line.end].rjust(line.end - end) for end, line in zip(ends, lines, strict=False))
    prose.write = write_html
    for token in tokenize(html, start):
        prose.add_token(token)
    prose.end_passage()
    prose.write = writing.write_paragraph
