"""HTML as tokens that know their place in the text."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from html.parser import HTMLParser

WHITE_SPACE = " \t\n"


class Kind(Enum):
    TEXT = auto()
    START_TAG = auto()
    END_TAG = auto()
    EMPTY_TAG = auto()  # <br/>
    COMMENT = auto()  # Or a doctype, or a processing instruction.
    UNFINISHED = auto()  # The rest of the text, from a tag, a comment or a script that never ends.


@dataclass(slots=True)
class Token:
    kind: Kind
    start: int
    end: int
    text: str = ""  # A tag's name, or text with its character references undone.
    attributes: dict[str, str] = field(default_factory=dict)


def tokenize(html: str, offset: int = 0) -> list[Token]:
    """`offset` is where `html` starts in its file. A text's range leaves out its outer white space."""
    tokens = _Tokenizer(html, offset).run()
    for token in tokens:
        if token.kind == Kind.TEXT:
            spelling = html[token.start - offset : token.end - offset]
            token.start = token.end - len(spelling.lstrip(WHITE_SPACE))
            token.end = token.start + len(spelling.strip(WHITE_SPACE))
    return tokens


class _Tokenizer(HTMLParser):
    def __init__(self, html: str, offset: int) -> None:
        super().__init__()
        self._html, self._end = html, offset + len(html)
        self._line_starts = [offset, *(offset + match.end() for match in re.finditer("\n", html))]
        self._tokens: list[Token] = []

    def run(self) -> list[Token]:
        try:
            self.feed(self._html)
            # The parser holds back what more input could complete. To close it there can take quadratic time.
            if self.cdata_elem or re.match("<[A-Za-z/!?]", self.rawdata):
                self._add(Kind.UNFINISHED)
            else:
                self.close()
        except AssertionError:  # That is how it refuses a <![section]> that it does not know.
            self._add(Kind.UNFINISHED)
        return self._tokens

    def _add(self, kind: Kind, text: str = "", attributes: list[tuple[str, str | None]] | None = None) -> None:
        line, column = self.getpos()
        start = self._line_starts[line - 1] + column
        if self._tokens:
            self._tokens[-1].end = start
        self._tokens.append(Token(kind, start, self._end, text, {name: value or "" for name, value in attributes or ()}))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add(Kind.START_TAG, tag, attrs)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add(Kind.EMPTY_TAG, tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        self._add(Kind.END_TAG, tag)

    def handle_data(self, data: str) -> None:
        self._add(Kind.TEXT, data)

    def handle_comment(self, data: str) -> None:
        self._add(Kind.COMMENT)

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]
