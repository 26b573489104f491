"""Collect the running text of a page, and cut it into passages. Markdown can hold HTML, so both use this."""

import dataclasses
import functools
import html
import re
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from keras_transformer.documents import html_elements as elements
from keras_transformer.documents.html_tokens import WHITE_SPACE, Kind, Token
from keras_transformer.documents.segments import Markup, Passage, Role, Segment, find_markup, has_letters, written
from keras_transformer.documents.source import Source
from keras_transformer.documents.wrapping import collapse_white_space

MAX_NESTING = 512  # As in browsers.
ATTRIBUTE = re.compile(r"""[\s"'/](?P<name>[^\s"'/=>]++)\s*+=\s*+(?P<value>"[^"]*"|'[^']*'|[^\s>]+)""")

# The tags of templates, links that a site generator resolves, and addresses. They keep
# their spelling, since an escape would break them.
_VERBATIM = re.compile(
    r"(?P<statement>\{%[^{}]*%\}|<%(?!=)(?:(?!<%)[\s\S])*?%>)|\{\{[^{}]*\}\}|<%=(?:(?!<%)[\s\S])*?%>"
    r"|(?<!\\)(?:\[\[[^\[\]]+\]\]|\[[^\[\]]+\]\[[^\[\]]*\])"
    r"|(?:https?://|www\.)[\w#%&+,./:;=?@~-]*[\w/=]",
    re.ASCII,
)


class _Element(NamedTuple):
    name: str
    is_translated: bool


class Writer(Protocol):
    def __call__(self, translation: Segment, source: Segment) -> str: ...


def write_html(translation: Segment, source: Segment) -> str:
    return written(translation, functools.partial(html.escape, quote=False))


class Prose:
    """Takes a page's text, markup and HTML tokens in order. `write` spells the translations of the current block."""

    def __init__(self, source: Source) -> None:
        self.passages: list[Passage] = []
        self.write: Writer = write_html
        self._source = source
        self._open = [_Element("", is_translated=True)]
        self._parts: Segment = []
        self._start = self._end = 0
        self._kept: Token | None = None  # The start tag of the inline element that is being passed over.

    def add(self, part: str | Markup, start: int, end: int) -> None:
        """White space at the start or the end of a passage is left out of it."""
        if not self._open[-1].is_translated:
            return
        if isinstance(part, Markup) or part.strip(WHITE_SPACE):
            self._start, self._end = self._start if self._parts else start, end
            self._parts.append(part)
        elif self._parts:
            self._parts.append(part)

    def add_token(self, token: Token) -> None:
        if token.kind == Kind.TEXT:
            self.add(token.text, token.start, token.end)
        elif token.kind == Kind.COMMENT:
            self._add_tag(token, Role.POINT)
        elif token.kind == Kind.END_TAG:
            self._end_element(token)
        elif token.kind != Kind.UNFINISHED:
            self._start_element(token)

    def end_passage(self) -> None:
        spelt = {match[0] for match in _VERBATIM.finditer(self._source.text, self._start, self._end)}

        def verbatim(match: re.Match[str]) -> str | Markup:
            role = Role.BREAK if match["statement"] else Role.WORD
            return Markup(match[0], role) if match[0] in spelt else match[0]

        if self._parts:
            segment = _with_menus_cut(_trimmed(collapse_white_space(find_markup(self._parts, _VERBATIM, verbatim))))
            write = functools.partial(self.write, source=segment)
            start, end = self._range_of(segment)
            self.passages.append(Passage(start, end, self._source.line_at(start), [segment], write))
        self._parts, self._kept, self._start = [], None, self._end

    def _range_of(self, segment: Segment) -> tuple[int, int]:
        """The segment has lost the spaces around its text, so they have to stay in the file."""
        spelling = self._source.text[self._start : self._end]
        before = len(spelling) - len(spelling.lstrip(WHITE_SPACE)) if isinstance(segment[0], str) else 0
        after = len(spelling) - len(spelling.rstrip(WHITE_SPACE)) if isinstance(segment[-1], str) else 0
        return self._start + before, self._end - after

    def end_inline_elements(self) -> None:
        """A <code> that is never closed ends with its block."""
        del self._open[self._innermost_block() + 1 :]

    def _innermost_block(self) -> int:
        return next((at for at in range(len(self._open) - 1, 0, -1) if elements.is_block(self._open[at].name)), 0)

    def _start_element(self, tag: Token) -> None:
        name, is_block = tag.text, elements.is_block(tag.text)
        while is_block and elements.is_ended_by(self._open[block := self._innermost_block()].name, name):
            self.end_passage()
            del self._open[block:]
        inherited = self._open[-1].is_translated
        is_translated = elements.is_translated(tag, inherited)
        is_empty = tag.kind == Kind.EMPTY_TAG or name in elements.VOID
        content_is_translated = is_translated and not elements.holds_code(name)

        if (is_block and not self._kept) or (is_translated and not inherited):
            self.end_passage()
            if is_translated:
                self.passages += _attributes(self._source, tag, offset=0)
        elif is_empty or content_is_translated:
            role = Role.BREAK if name == "br" else Role.POINT if is_empty else Role.OPEN
            self._add_tag(tag, role, tuple(_attributes(self._source, tag, tag.start)) if is_translated else ())
        elif inherited:
            self._kept = tag

        if not is_empty:
            if len(self._open) > MAX_NESTING:
                problem = f"elements are nested deeper than the limit of {MAX_NESTING} levels. Close or flatten them"
                self._source.refuse(self._source.line_at(tag.start), problem)
            self._open.append(_Element(name, content_is_translated))

    def _end_element(self, tag: Token) -> None:
        was_translated = self._open[-1].is_translated
        if at := next((at for at in range(len(self._open) - 1, 0, -1) if self._open[at].name == tag.text), 0):
            del self._open[at:]
        is_translated = self._open[-1].is_translated
        if self._kept and not is_translated:
            return
        if self._kept and self._kept.text == tag.text:
            role = Role.POINT if tag.text in elements.UNREAD else Role.WORD
            self.add(Markup(self._source.text[self._kept.start : tag.end], role), self._kept.start, tag.end)
            self._kept = None
        elif elements.is_block(tag.text) or is_translated != was_translated:
            self.end_passage()
        else:
            self._add_tag(tag, Role.CLOSE)

    def _add_tag(self, tag: Token, role: Role, inner: tuple[Passage, ...] = ()) -> None:
        self.add(Markup(self._source.text[tag.start : tag.end], role, tag.text, inner), tag.start, tag.end)


def _attributes(source: Source, tag: Token, offset: int) -> Iterator[Passage]:
    """Yield the attributes that are text, with their places counted from `offset`."""

    def write(translation: Segment) -> str:
        return '"' + written(translation, html.escape) + '"'

    wanted = elements.text_attributes(tag)
    for match in ATTRIBUTE.finditer(source.text, tag.start, tag.end):
        value = tag.attributes.get(match["name"].lower(), "")
        if match["name"].lower() in wanted and value and not re.search(r"\{[{%]|<[?%]", value):
            start, end = match.span("value")
            yield Passage(start - offset, end - offset, source.line_at(start), [collapse_white_space([value])], write)


def _trimmed(segment: Segment) -> Segment:
    if isinstance(first := segment[0], str):
        segment[0] = first.lstrip(" ")
    if isinstance(last := segment[-1], str):
        segment[-1] = last.rstrip(" ")
    return segment


def _with_menus_cut(segment: Segment) -> Segment:
    """If all the words are in links or buttons, each of those is translated by itself."""
    controls, depth = set(), 0
    for part in segment:
        if isinstance(part, Markup) and part.name in elements.CONTROLS:
            controls.add(part)
            depth += (part.role == Role.OPEN) - (part.role == Role.CLOSE)
        elif depth <= 0 and has_letters([part]):
            return segment
    return [
        dataclasses.replace(part, role=Role.BREAK) if isinstance(part, Markup) and part in controls else part
        for part in segment
    ]
