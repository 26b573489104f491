"""HTML pages and fragments. Only the text is written again, so all else stays byte for byte."""

import re
from collections.abc import Iterator

from keras_transformer.documents.html_tokens import Kind, Token, tokenize
from keras_transformer.documents.prose import ATTRIBUTE, Prose
from keras_transformer.documents.segments import Passage
from keras_transformer.documents.source import Source

DECLARATION = re.compile(
    r"""(?:<meta\s[^<>]{0,200}?charset|\A<\?xml[^>]*\sencoding)\s*=\s*["']?([\w.-]+)""", re.IGNORECASE
)


def passages(source: Source, language: str | None) -> Iterator[Passage]:
    prose = Prose(source)
    is_declared = bool(DECLARATION.search(source.text))
    for token in tokenize(source.text):
        if token.kind == Kind.UNFINISHED:
            problem = "a tag, a comment or a script starts here and never ends. Close it, or fetch the whole file"
            source.refuse(source.line_at(token.start), problem)
        prose.add_token(token)
        if token.kind == Kind.START_TAG and token.text == "html" and language:
            yield from _change_language(source, token, language)
        if token.kind == Kind.START_TAG and token.text == "head" and not is_declared:
            # Without this, a browser would read the translation as Windows-1252.
            yield Passage.edit(token.end, token.end, '<meta charset="utf-8"/>')
    prose.end_passage()
    yield from prose.passages


def _change_language(source: Source, tag: Token, language: str) -> Iterator[Passage]:
    for match in ATTRIBUTE.finditer(source.text, tag.start, tag.end):
        if match["name"].lower() in ("lang", "xml:lang"):
            yield Passage.edit(*match.span("value"), f'"{language.replace("_", "-")}"')
