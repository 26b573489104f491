"""Translation memories in TMX. Nothing is fetched, and a file that defines entities is refused."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple, NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from keras_transformer.data.columns import Columns
from keras_transformer.data.files import InputFile
from keras_transformer.data.formats.reader import Reader, Record
from keras_transformer.data.languages import normalize_tag, primary_language, tag_covers
from keras_transformer.data.limits import MAX_LINE_CHARACTERS, MAX_NESTING
from keras_transformer.data.lines import blocks_of
from keras_transformer.data.options import ReadOptions
from keras_transformer.data.skipped import OnSkip, Skipped
from keras_transformer.errors import DataError

_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding=["']([\w.-]+)""")
# These hold the markup of the original document, not words. The text of other inline elements, such as <hi>, stays.
_CODES = {"bpt", "ept", "it", "ph", "ut"}
# Codes that part words: by their type, or by their markup in plain text, RTF, HTML, Word or OpenDocument.
_BREAK_TYPE = re.compile(r"(x-)?(lb|pb|cb|br|tab|(line|page|column)?-?break)", re.IGNORECASE)
_BREAK_MARKUP = re.compile(
    r"\A(\s+|(\\[ntr])+)\Z|\\(line|par|page|column|tab)\b|</?(\w+:)?(br|hr|cr|tab|p|li|line-break)[\s/>]", re.IGNORECASE
)
_SAMPLE_UNITS = 1_000
_MAX_VARIANTS = 1_000

_normalize_tag = lru_cache(maxsize=_MAX_VARIANTS)(normalize_tag)


class _Unit(NamedTuple):
    line: int
    source_language: str
    segments: dict[str, str]  # By normalised language tag.


class TmxReader(Reader):
    def __init__(self, file: InputFile, options: ReadOptions) -> None:
        declared = _DECLARED_ENCODING.match(file.head())
        self._file, self._name = file, file.name
        self._encoding = options.encoding or (declared[1].decode() if declared else None)
        self._tags = self._choose_tags(options.columns)
        self.languages = primary_language(self._tags[0]), primary_language(self._tags[1])

    def records(self, skip: OnSkip) -> Iterator[Record]:
        source_tag, target_tag = self._tags
        seen: dict[str, str] = {}
        found = False
        for unit in self._units():
            source, target = self._segment(unit, source_tag, target_tag), self._segment(unit, target_tag, source_tag)
            if source is not None and target is not None:
                found = True
                yield source, target, self._name, unit.line
                continue
            skip(Skipped(self._name, unit.line, f"no text in {source_tag if source is None else target_tag}"))
            if len(seen) < _MAX_VARIANTS:
                seen |= dict.fromkeys(unit.segments, "")
        if not found:
            raise DataError(
                f'{self._name} has no unit with both "{source_tag}" and "{target_tag}". '
                f"Its languages are: {', '.join(islice(seen, 30))}. Pass two with --columns."
            )

    def _segment(self, unit: _Unit, wanted: str, other: str) -> str | None:
        if wanted in unit.segments:
            return unit.segments[wanted]
        tags = [tag for tag in unit.segments if tag != other and tag_covers(wanted, tag)]
        if unit.source_language in tags:
            return unit.segments[unit.source_language]
        if len({unit.segments[tag] for tag in tags}) > 1:
            raise DataError(
                f'{self._name}, line {unit.line}: "{wanted}" could be {" or ".join(tags)}. Pass one with --columns.'
            )
        return unit.segments[tags[0]] if tags else None

    def _choose_tags(self, columns: Columns | None) -> tuple[str, str]:
        source, target = columns or (None, None)
        if isinstance(source, str) and isinstance(target, str):
            return normalize_tag(source), normalize_tag(target)
        tags: dict[str, None] = {}
        for unit in islice(self._units(), _SAMPLE_UNITS):
            ordered = sorted(unit.segments, key=lambda tag: not tag_covers(unit.source_language, tag))
            tags |= dict.fromkeys(ordered)
        if not tags:
            raise DataError(f"{self._name} has no sentence pairs. It holds no translation units.")
        languages = list(dict.fromkeys(map(primary_language, tags)))
        choices = list(tags) if len(languages) == 1 else languages
        if len(choices) != 2 or columns:
            listed = ", ".join(islice(tags, 30))
            raise DataError(f"{self._name} has these languages: {listed}. Pass two of them with --columns.")
        return choices[0], choices[1]

    def _units(self) -> Iterator[_Unit]:
        parser = _UnitParser(self._name)
        for text in blocks_of(self._file, self._encoding):
            yield from parser.feed(text)
        yield from parser.feed("", final=True)


class _UnitParser:
    """Builds a tree of each <tu> from expat's events, and holds no more than the one that is open."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._expat = expat.ParserCreate("utf-8")
        self._expat.buffer_text = True
        self._expat.StartElementHandler = self._start
        self._expat.EndElementHandler = self._end
        self._expat.CharacterDataHandler = self._text
        self._expat.EntityDeclHandler = self._entity
        self._expat.SkippedEntityHandler = self._entity  # With a DTD named, expat would drop it without a word.
        self._bytes_fed = self._blank_lines = self._depth = self._unit_size = self._unit_line = self._unit_depth = 0
        self._source_language = ""
        self._finished: list[_Unit] = []
        self._tree: TreeBuilder | None = None

    def feed(self, text: str, *, final: bool = False) -> list[_Unit]:
        """Return the units that `text` completes."""
        if not self._bytes_fed:  # XML allows nothing before its declaration, but editors put it there.
            start = text.lstrip("\ufeff \t\r\n")
            self._blank_lines += text.count("\n", 0, len(text) - len(start))
            text = start
        data = text.encode("utf-8", "surrogatepass")
        self._bytes_fed += len(data)
        try:
            self._expat.Parse(data, final)
        except expat.ExpatError as error:
            problem = "the file is cut short" if final else f"not valid XML ({expat.ErrorString(error.code)})"
            self._refuse(f"{problem if self._bytes_fed else 'the file is empty'}. Export the TMX again, or repair it.")
        if not final and self._bytes_fed - self._expat.CurrentByteIndex > 4 * MAX_LINE_CHARACTERS:
            self._refuse_size("a tag or comment")
        finished, self._finished = self._finished, []
        return finished

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        self._depth += 1
        if self._depth == 1 and tag != "tmx":
            self._refuse(f"this is <{tag[:40]}>, not a TMX or XLIFF file. Export it as one of those, or as TSV.")
        if self._depth > MAX_NESTING:
            self._refuse(f"elements are nested deeper than the limit of {MAX_NESTING} levels. Export the TMX again.")
        if self._tree:
            self._count(1)
        elif tag == "header":
            self._source_language = attributes.get("srclang", "")
        elif tag == "tu":
            self._tree, self._unit_size = TreeBuilder(), 0
            self._unit_line, self._unit_depth = self._expat.CurrentLineNumber + self._blank_lines, self._depth
        if self._tree:
            self._tree.start(tag, attributes)

    def _text(self, text: str) -> None:
        if self._tree:
            self._count(len(text))
            self._tree.data(text)

    def _end(self, tag: str) -> None:
        self._depth -= 1
        if self._tree:
            element = self._tree.end(tag.rpartition(":")[2])
            if self._depth < self._unit_depth:
                source_language = _normalize_tag(element.get("srclang") or self._source_language)
                self._finished.append(_Unit(self._unit_line, source_language, _segments(element)))
                self._tree = None

    def _count(self, characters: int) -> None:
        self._unit_size += characters
        if self._unit_size > MAX_LINE_CHARACTERS:
            self._refuse_size("a translation unit")

    def _entity(self, name: str, *_: object) -> None:
        self._refuse(f'the XML entity "{name}" is not expanded, for safety. Write its text in its place.')

    def _refuse_size(self, what: str) -> NoReturn:
        self._refuse(f"{what} is longer than the limit of {MAX_LINE_CHARACTERS:,} characters. Remove or split it.")

    def _refuse(self, problem: str) -> NoReturn:
        raise DataError(f"{self._name}, line {self._expat.CurrentLineNumber + self._blank_lines}: {problem}") from None


def _segments(unit: Element) -> dict[str, str]:
    segments: dict[str, str] = {}
    for variant in unit.iter("tuv"):
        if (segment := variant.find("seg")) is not None:
            segments.setdefault(_normalize_tag(variant.get("xml:lang") or variant.get("lang", "")), _words(segment))
    return segments


def _words(element: Element) -> str:
    """Return the text without its codes. A space on both sides of a code is not doubled."""
    text = element.text or ""
    for child in element:
        if child.tag not in _CODES:
            text += _words(child) + (child.tail or "")
            continue
        is_break = _BREAK_TYPE.fullmatch(child.get("type", "")) or _BREAK_MARKUP.search("".join(child.itertext()))
        if is_break and not text.endswith(" "):
            text += " "
        text += (child.tail or "").lstrip(" " if text.endswith(" ") else "")
    return text
