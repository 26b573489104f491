"""A document of any format: the texts to translate in it, and the file with their translations."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO, NamedTuple

from keras_transformer.documents.formats import adapter
from keras_transformer.documents.segments import Markup, Passage, Segment, UnfitError, joined
from keras_transformer.documents.source import Source
from keras_transformer.documents.stand_ins import MaskedSegment
from keras_transformer.errors import DataError

MAX_BYTES = 16 << 20


class Refusal(NamedTuple):
    """A passage that keeps its source."""

    line: int
    reason: str


class Document:
    """A file that has been read and found well formed."""

    def __init__(self, file: BinaryIO, name: str, format: str, encoding: str | None = None) -> None:
        self.name, self._adapter = name, adapter(format)
        content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise DataError(f"{name} is larger than the limit of {MAX_BYTES >> 20} MB for a document. Split it.")
        self._source = Source(content, name, encoding, self._adapter.DECLARATION)
        self._passages: list[Passage] = list(self._adapter.passages(self._source, None))

    def set_target_language(self, language: str) -> None:
        """The language decides the plural forms, and goes into the file where the format names one."""
        self._passages = list(self._adapter.passages(self._source, language))

    def texts(self) -> dict[str, int]:
        """Return each distinct text for the translator, with the line where it first is."""
        lines: dict[str, int] = {}
        for passage in _with_inner(self._passages):
            for segment in passage.segments:
                for text in MaskedSegment(segment).texts:
                    lines.setdefault(text, passage.line)
        return lines

    def translated(self, translation_of: Callable[[str], str]) -> tuple[str, list[Refusal]]:
        """Return the new file, to be saved as UTF-8. `translation_of` raises `UnfitError` for a text that has none."""
        writer = _Writer(translation_of)
        text = writer.rewrite(self._source.text, self._passages)
        declaration = self._adapter.DECLARATION
        for match in reversed(list(declaration.finditer(text)) if declaration else []):
            if match[1].lower() != "utf-8":
                text = f"{text[: match.start(1)]}UTF-8{text[match.end(1) :]}"
        mark = "\ufeff" if self._source.has_byte_order_mark and self._adapter.__name__[-3:] != ".po" else ""
        return mark + text.replace("\n", self._source.line_ending), sorted(set(writer.refusals))


def _with_inner(passages: Iterable[Passage]) -> Iterator[Passage]:
    for passage in passages:
        yield passage
        for segment in passage.segments:
            yield from (inner for part in segment if isinstance(part, Markup) for inner in part.inner)


class _Writer:
    def __init__(self, translation_of: Callable[[str], str]) -> None:
        self._translation_of = translation_of
        self.refusals: list[Refusal] = []

    def rewrite(self, text: str, passages: Iterable[Passage]) -> str:
        """Put the translations in. If they change nothing, neither do the edits that go with them."""
        changes = [(passage, new) for passage in passages if (new := self._replacement(passage)) is not None]
        if not any(passage.segments for passage, _ in changes):
            return text
        pieces, done = [], 0
        for passage, new in sorted(changes, key=lambda change: (change[0].start, change[0].end)):
            pieces += [text[done : passage.start], new]
            done = passage.end
        return "".join([*pieces, text[done:]])

    def _replacement(self, passage: Passage) -> str | None:
        try:
            translations = [MaskedSegment(segment).translated(self._translation_of) for segment in passage.segments]
            translations = [list(map(self._with_inner_translated, translation)) for translation in translations]
            if passage.in_place and translations == list(map(joined, passage.segments)):
                return None
            return passage.write(*translations)
        except UnfitError as error:
            self.refusals.append(Refusal(passage.line, str(error)))
            return None

    def _with_inner_translated(self, part: str | Markup) -> str | Markup:
        if isinstance(part, str) or not part.inner:
            return part
        source = self.rewrite(part.source, part.inner)
        return part if source == part.source else dataclasses.replace(part, source=source)
