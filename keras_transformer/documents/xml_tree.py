"""XML as elements that know their place in the file, so that all around an edit stays byte for byte.

Nothing is fetched, and a file that defines entities is refused.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat
from xml.sax.saxutils import quoteattr

from keras_transformer.documents.source import Source

MAX_NESTING = 100
XML_DECLARATION = re.compile(r"""\A<\?xml[^>]*\sencoding\s*=\s*["']([\w.-]+)""")
COMMENT = "#comment"  # The name of a comment or a processing instruction.

_TAG = re.compile(r"""<(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")
_ATTRIBUTE = re.compile(r"""\s([^\s=]+)\s*=\s*("[^"]*"|'[^']*')""")


@dataclass(slots=True)
class Element:
    """`<b>text</b>` runs from `start` to `end`, and its content from `content_start` to `content_end`."""

    tag: str
    attributes: dict[str, str]
    start: int
    content_start: int
    content_end: int
    end: int
    children: list["str | Element"] = field(default_factory=list)

    @property
    def name(self) -> str:
        """The tag without its namespace's prefix."""
        return self.tag.rpartition(":")[2]

    def elements(self, *names: str) -> Iterator["Element"]:
        return (child for child in self.children if isinstance(child, Element) and child.name in names)

    def first(self, name: str) -> "Element | None":
        return next(self.elements(name), None)


def parse_xml(source: Source) -> Element:
    """Return the root element."""
    return _TreeBuilder(source).build()


def start_tag(source: Source, element: Element) -> str:
    return source.text[element.start : element.content_start]


def with_attributes(tag: str, attributes: dict[str, str]) -> str:
    """Return a start tag with these attributes changed or added, and its others as they were."""
    missing = dict(attributes)

    def change(match: re.Match[str]) -> str:
        return f" {match[1]}={quoteattr(missing.pop(match[1]))}" if match[1] in missing else match[0]

    tag = _ATTRIBUTE.sub(change, tag)
    ending = "/>" if tag.endswith("/>") else ">"
    added = "".join(f" {name}={quoteattr(value)}" for name, value in missing.items())
    return tag.removesuffix(ending) + added + ending


def indentation(source: Source, element: Element) -> str:
    """Return the white space before an element, to set a new neighbour off in the same way."""
    start = element.start
    while start and source.text[start - 1] in " \t":
        start -= 1
    return source.text[start - 1 : element.start] if source.text[start - 1] == "\n" else ""


class _TreeBuilder:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._bytes = source.text.encode("utf-8", "surrogatepass")
        self._bytes_passed = self._characters_passed = 0
        self._open = [Element("", {}, 0, 0, 0, 0)]
        self._expat = expat.ParserCreate("utf-8")
        self._expat.buffer_text = True
        self._expat.StartElementHandler = self._start
        self._expat.EndElementHandler = self._end
        self._expat.CharacterDataHandler = lambda text: self._open[-1].children.append(text)
        self._expat.CommentHandler = lambda _: self._comment("-->")
        self._expat.ProcessingInstructionHandler = lambda *_: self._comment("?>")
        self._expat.EntityDeclHandler = self._refuse_entity
        self._expat.SkippedEntityHandler = self._refuse_entity

    def build(self) -> Element:
        try:
            self._expat.Parse(self._bytes, True)
        except expat.ExpatError as error:
            problem = f"not valid XML ({expat.ErrorString(error.code)}). Repair the file, or export it again"
            self._source.refuse(error.lineno, problem)
        return next(child for child in self._open[0].children if isinstance(child, Element) and child.tag != COMMENT)

    def _offset(self) -> int:
        """Expat counts bytes, and we count characters."""
        self._characters_passed += len(self._bytes[self._bytes_passed : self._expat.CurrentByteIndex].decode())
        self._bytes_passed = self._expat.CurrentByteIndex
        return self._characters_passed

    def _end_of_tag(self, start: int) -> int:
        tag = _TAG.match(self._source.text, start)
        assert tag, "Expat has just read this tag."
        return tag.end()

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self._open) > MAX_NESTING:
            problem = f"elements are nested deeper than the limit of {MAX_NESTING} levels. Flatten them"
            self._source.refuse(self._expat.CurrentLineNumber, problem)
        start = self._offset()
        end = self._end_of_tag(start)
        element = Element(tag, attributes, start, end, end, end)
        self._open[-1].children.append(element)
        self._open.append(element)

    def _end(self, _: str) -> None:
        element = self._open.pop()
        if not self._source.text.endswith("/>", 0, element.content_start):
            element.content_end = self._offset()
            element.end = self._end_of_tag(element.content_end)

    def _comment(self, ending: str) -> None:
        start = self._offset()
        end = self._source.text.index(ending, start) + len(ending)
        self._open[-1].children.append(Element(COMMENT, {}, start, end, end, end))

    def _refuse_entity(self, name: str, *_: object) -> None:
        problem = f'the XML entity "{name}" is not expanded, for safety. Write its text in its place'
        self._source.refuse(self._expat.CurrentLineNumber, problem)
