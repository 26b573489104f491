"""Gettext catalogues and templates. Babel reads the messages, and only the untranslated ones are written again."""

import gettext
import re
from collections.abc import Iterator
from dataclasses import dataclass

from babel.core import UnknownLocaleError
from babel.messages import Catalog, Message
from babel.messages.plurals import get_plural
from babel.messages.pofile import PoFileError, PoFileParser, escape

from keras_transformer.documents.messages import message_segment, placeholders, written_message
from keras_transformer.documents.segments import Passage, Segment
from keras_transformer.documents.source import Source

# CHARSET is what a template has in place of an encoding.
DECLARATION = re.compile(
    r'^(?:msgstr *)?"(?:.*?\\n)??Content-Type: *text/plain; *charset=(?!CHARSET)([\w.-]+)', re.MULTILINE | re.IGNORECASE
)

_MAX_PLURAL_FORMS = 10
_STRING = r'"(?:[^"\\]++|\\[ntrabfv"\\0-7x])*+"'
_LINE = re.compile(rf"\s*+(?P<keyword>msgctxt|msgid|msgid_plural|msgstr|msgstr\[\d\])?\s*(?P<string>{_STRING})\s*")
_ESCAPE = re.compile(r"\\(?:(?P<unknown_to_babel>[abfv]|[0-7]{1,3}|x[0-9a-fA-F]{2})|.)")
# The keywords that may come before each keyword.
_MAY_FOLLOW = {
    "msgctxt": ("msgstr", "msgstr["),
    "msgid": ("msgstr", "msgstr[", "msgctxt"),
    "msgid_plural": ("msgid",),
    "msgstr": ("msgid",),
    "msgstr[": ("msgid_plural", "msgstr["),
}
_FORMATS_WITH_PERCENT = {
    f"{language}-format" for language in ("c", "objc", "php", "perl", "java-printf", "python", "javascript", "ruby")
}
_FORMATS_WITH_BRACES = {"python-brace-format", "csharp-format", "rust-format"}


@dataclass
class _Entry:
    """A message, with the offsets of its parts in the file."""

    flags: set[str]
    flags_at: int  # Where its line of flags is, or would be.
    line: int = 0
    msgstr_start: int = 0
    msgstr_end: int = 0
    context: str | None = None
    sources: tuple[str, ...] = ()  # msgid, and msgid_plural if there is one
    targets: tuple[str, ...] = ()

    @property
    def is_header(self) -> bool:
        return self.sources == ("",) and self.context is None


def pairs(content: bytes, name: str, encoding: str | None = None) -> Iterator[tuple[int, str, str]]:
    """Yield the line, source and target of each message. The target is empty if it is missing or fuzzy."""
    entries = _entries(Source(content, name, encoding, DECLARATION))
    has_one_form = re.search(r"nplurals\s*=\s*1\b", _header(entries).get("Plural-Forms", ""))
    for entry in entries:
        if not entry.is_header:
            sources = entry.sources[-1:] if has_one_form else entry.sources
            for source, target in zip(sources, entry.targets, strict=False):
                yield entry.line, source, "" if "fuzzy" in entry.flags else target


def languages(content: bytes, name: str, encoding: str | None = None) -> tuple[str | None, str | None]:
    """Return the source and target language as the header spells them, with None for one that it does not give."""
    header = _header(_entries(Source(content, name, encoding, DECLARATION)))
    return header.get("X-Source-Language") or None, header.get("Language") or None


def passages(source: Source, language: str | None) -> Iterator[Passage]:
    entries = _entries(source)
    _refuse_duplicates(source, entries)
    header = _header(entries)
    source.check_language(header.get("Language"), language)
    changes = {}
    if not DECLARATION.search(source.text):
        changes["Content-Type"] = "text/plain; charset=UTF-8"
    if language and not header.get("Language"):
        changes["Language"] = language.replace("-", "_")
    counts: list[list[int]] = []
    if any(len(entry.sources) > 1 for entry in entries):
        rule = header.get("Plural-Forms", "")
        if not rule or "INTEGER" in rule:
            rule = changes["Plural-Forms"] = _plural_rule(header.get("Language") or language)
        counts = _counts_by_form(source, entries[0].line, rule)
    if changes:
        yield _change_header(entries, changes)
    for entry in entries:
        if not entry.is_header and (passage := _untranslated(source, entry, counts)):
            yield passage


class _Messages(Catalog):
    """Keeps each message as it is read. A `Catalog` merges duplicates and rewrites the header."""

    num_plurals = _MAX_PLURAL_FORMS

    def __init__(self) -> None:
        super().__init__()
        self.in_order: list[Message] = []

    def __setitem__(self, _: object, message: Message) -> None:
        self.in_order.append(message)


def _entries(source: Source) -> list[_Entry]:
    entries, lines = _locate_entries(source)
    messages = _Messages()
    try:
        PoFileParser(messages, abort_invalid=True).parse(lines)
    except PoFileError as error:
        source.refuse(error.lineno + 1, "not a valid message. Repair it")
    for entry, message in zip(entries, messages.in_order, strict=True):
        entry.context = message.context
        entry.sources = (message.id,) if isinstance(message.id, str) else tuple(message.id)
        entry.targets = (message.string,) if isinstance(message.string, str) else tuple(message.string or ())
    return entries


def _locate_entries(source: Source) -> tuple[list[_Entry], list[str]]:
    """Return the entries without their text, and the lines for Babel, which would take a broken string in silence."""
    entries: list[_Entry] = []
    lines = source.text.split("\n")
    for_babel = [""] * len(lines)
    flags: set[str] = set()
    flags_at: int | None = None
    previous = "msgstr"
    for number, (start, line) in enumerate(zip(source.line_starts, lines, strict=True), 1):
        if line.startswith("#,"):
            flags.update(flag.strip() for flag in line[2:].split(","))
            flags_at = start
        elif line.startswith("#|") and flags_at is None:
            flags_at = start
        elif line.startswith("#~"):
            flags, flags_at = set(), None
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        match = _LINE.fullmatch(line)
        if not match or not (entries or match["keyword"]):
            source.refuse(number, "not a line of a PO file. Check its keyword, its quotation marks and its escapes")
        if match["keyword"]:
            keyword = match["keyword"].rstrip("0123456789]")
            if previous not in _MAY_FOLLOW[keyword]:
                source.refuse(number, f"{match['keyword']} is out of place. A message is a msgid and then its msgstr")
            if previous.startswith("msgstr") and not keyword.startswith("msgstr"):
                entries.append(_Entry(flags, start if flags_at is None else flags_at))
                flags, flags_at = set(), None
            if keyword == "msgid":
                entries[-1].line = number
            if keyword.startswith("msgstr") and not previous.startswith("msgstr"):
                entries[-1].msgstr_start = start
            previous = keyword
        entries[-1].msgstr_end = start + len(line)
        for_babel[number - 1] = f"{match['keyword'] or ''} {_ESCAPE.sub(_for_babel, match['string'])}"
    if not previous.startswith("msgstr"):
        source.refuse(
            source.line_at(entries[-1].msgstr_end), "the last message has no msgstr. Add it, or fetch the whole file"
        )
    return entries, for_babel


def _for_babel(sequence: re.Match[str]) -> str:
    if not sequence["unknown_to_babel"]:
        return sequence[0]
    return _escape(sequence[0].encode().decode("unicode_escape"))


def _refuse_duplicates(source: Source, entries: list[_Entry]) -> None:
    lines: dict[tuple[str | None, str], int] = {}
    for entry in entries:
        first = lines.setdefault((entry.context, entry.sources[0]), entry.line)
        if first != entry.line:
            source.refuse(entry.line, f"this message is also on line {first}. Merge them with msguniq")


def _header(entries: list[_Entry]) -> dict[str, str]:
    lines = next((entry.targets[0].split("\n") for entry in entries if entry.is_header), [])
    return {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in lines) if name}


def _change_header(entries: list[_Entry], changes: dict[str, str]) -> Passage:
    fields = _header(entries) | changes
    fields["Content-Type"] = "text/plain; charset=UTF-8"
    msgstr = "\n".join(['msgstr ""', *(escape(f"{name}: {value}\n") for name, value in fields.items())])
    if header := next((entry for entry in entries if entry.is_header), None):
        return Passage.edit(header.msgstr_start, header.msgstr_end, msgstr)
    return Passage.edit(0, 0, f'msgid ""\n{msgstr}\n\n')


def _plural_rule(language: str | None) -> str:
    """A language that Babel does not know gets gettext's default, which is English's rule."""
    try:
        return get_plural((language or "en").replace("-", "_")).plural_forms
    except (UnknownLocaleError, ValueError):
        return get_plural("en").plural_forms


def _counts_by_form(source: Source, line: int, rule: str) -> list[list[int]]:
    """Return, for each plural form, the counts up to 200 that take it."""
    match = re.fullmatch(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)[;\s]*", rule)
    try:
        if match:
            form_of = gettext.c2py(match[2])
            return [[count for count in range(200) if form_of(count) == form] for form in range(int(match[1]))]
    except (ValueError, SyntaxError, ZeroDivisionError):
        pass
    source.refuse(line, 'Plural-Forms in the header is not valid. Write it like "nplurals=2; plural=(n != 1);"')


def _untranslated(source: Source, entry: _Entry, counts: list[list[int]]) -> Passage | None:
    segments = [message_segment([text], _escape) for text in entry.sources]
    if len(segments) > 1:
        if any(entry.targets[len(counts) :]):
            source.refuse(entry.line, f"the message has more than the header's {len(counts)} plural forms. Correct one")
        singular, plural = segments
        segments = [_source_of_form(singular, plural, form_counts) for form_counts in counts]
    missing = {form: segment for form, segment in enumerate(segments) if not entry.targets[form]}
    if not missing:
        return None
    special = "%" * bool(entry.flags & _FORMATS_WITH_PERCENT) + "{}" * bool(entry.flags & _FORMATS_WITH_BRACES)

    def write(*translations: Segment) -> str:
        strings = [_escape(target) for target in entry.targets[: len(segments)]]
        for (form, segment), translation in zip(missing.items(), translations, strict=True):
            strings[form] = written_message(translation, segment, _escape, special)
        keywords = [f"msgstr[{form}]" for form in range(len(strings))] if len(entry.sources) > 1 else ["msgstr"]
        before = source.text[entry.flags_at : entry.msgstr_start]
        if "fuzzy" not in entry.flags:
            before = f"#, fuzzy,{before[2:]}" if before.startswith("#,") else f"#, fuzzy\n{before}"
        return before + "\n".join(f'{keyword} "{string}"' for keyword, string in zip(keywords, strings, strict=True))

    return Passage(entry.flags_at, entry.msgstr_end, entry.line, list(missing.values()), write, in_place=False)


def _source_of_form(singular: Segment, plural: Segment, counts: list[int]) -> Segment:
    """Russian's form for 1 also serves 21, so "One file", which does not show the count, cannot be its source."""
    if 1 not in counts or 2 in counts:
        return plural
    shows_count = len(placeholders(singular)) == len(placeholders(plural))
    return singular if shows_count or counts == [1] else plural


def _escape(text: str) -> str:
    """Return what stands between a string's quotation marks."""
    return re.sub(r"[\x00-\x1f]", lambda control: f"\\{ord(control[0]):03o}", escape(text)[1:-1])
