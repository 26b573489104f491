"""Split Chinese, Japanese and Latin-script text into sentences, and join translated sentences again."""

import re
from collections import Counter
from collections.abc import Iterable

# Scripts written without spaces: ideographs, kana, their punctuation and the full-width forms. Korean has spaces.
_CJK = re.compile(
    "[\u2e80-\u2fdf\u3000-\u312f\u31a0-\u9fff\uf900-\ufaff\ufe30-\ufe4f\uff00-\uff9f\U00020000-\U0003ffff]"
)
_CJK_STOPS = "。！？｡．"
_STOPS = re.compile(f"[.!?…‼⁇⁈⁉{_CJK_STOPS}]+")
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n|\u2029")
_SPACES = re.compile(r"\s*")

_BRACKETS = dict(zip("([（［【〔「『《〈｢", ")]）］】〕」』》〉｣", strict=True))
# Several quotation marks open in one language and close in another.
_CLOSER_OF = _BRACKETS | dict(zip("“‘„‚«»\"'", "”’“‘»«\"'", strict=True))
_MARKS = "".join(sorted({*_CLOSER_OF, *_CLOSER_OF.values()}))
_MARK = re.compile(f"[{re.escape(_MARKS)}]")
_ONLY_CLOSING = frozenset(_CLOSER_OF.values()) - frozenset(_CLOSER_OF)
_TITLE_ENDS = "》〉"

_CONTINUATIONS = tuple(",;:.!?，、；：。！？")
_JAPANESE_QUOTATIVES = ("と", "って")

_LONGEST_ABBREVIATION = 12
_LAST_WORD = re.compile(r"[A-Za-zÀ-ɏ0-9.'’]*\Z")
_DOTTED = re.compile(r"(?:[^\W\d]{1,2}\.)+[^\W\d]")  # U.S, e.g, Ph.D
_INITIAL = re.compile(r"[^\W\d]\.")
_LIST_NUMBER = re.compile(r"\s*\d{1,3}")
_ABBREVIATION = re.compile(
    "Mr|Mrs|Ms|Messrs|Dr|Prof|Sr|Jr|St|Mt|Gen|Col|Capt|Lt|Sgt|Gov|Sen|Rep|Rev|Hon|Inc|Ltd|Co|Corp|Bros|Dept|Ave"
    "|vs|v|cf|viz|approx|Hr|Fr|bzw|ca|vgl|ggf|inkl|sog|Mio|Mrd|z|Mme|Mlle|MM|Sra|Srta|Ud"
)
_BEFORE_A_NUMBER = re.compile(
    "no|nos|nr|fig|figs|vol|ch|sec|art|abs|eq|p|pp|al|tel|jan|feb|mar|apr|jun|jul|aug|sep|sept|oct|nov|dec", re.I
)
_AFTER_A_GERMAN_ORDINAL = re.compile(
    r"(?:Januar|Februar|März|April|Mai|Juni|Juli|August|September|Oktober|November|Dezember|Jahrhunderts?)\b"
)


def split_sentences(text: str) -> list[str]:
    """Return the sentences of `text`, stripped. Only the white space between them is lost.

    In doubt two sentences stay together: a model copes with that better than with half a sentence.
    """
    return [sentence for paragraph in _BLANK_LINE.split(text) for sentence in _split_paragraph(paragraph) if sentence]


def join_sentences(sentences: Iterable[str]) -> str:
    """Join with a space, except next to Chinese or Japanese writing. Blank sentences are left out."""
    parts: list[str] = []
    for sentence in filter(None, map(str.strip, sentences)):
        if parts and not _CJK.search(parts[-1].rstrip("”’\"'…")[-1:] + sentence.lstrip("“‘\"'…")[:1]):
            parts.append(" ")
        parts.append(sentence)
    return "".join(parts)


def _split_paragraph(text: str) -> list[str]:
    spans = _enclosed_spans(text)
    closers = {closer for _, closer in spans}
    sentences = []
    start = next_span = enclosed_until = 0
    for stop in _STOPS.finditer(text):
        end = _after_closers(text, stop.end(), closers)
        while next_span < len(spans) and spans[next_span][0] < stop.start():
            enclosed_until = max(enclosed_until, spans[next_span][1] + 1)
            next_span += 1
        if end >= enclosed_until and _ends_sentence(text, start, stop, end):
            sentences.append(text[start:end].strip())
            start = end
    return [*sentences, text[start:].strip()]


def _enclosed_spans(text: str) -> list[tuple[int, int]]:
    """Return the positions of each pair of quotation marks or brackets, in order. An unpaired mark encloses nothing."""
    spans = []
    opened: list[tuple[int, str]] = []
    awaited: Counter[str] = Counter()
    for match in _MARK.finditer(text):
        mark, position = match.group(), match.start()
        before, after = text[position - 1 : position], text[position + 1 : position + 2]
        if mark in "'’" and _is_spaced_script(before) and _is_spaced_script(after):
            continue  # An apostrophe.
        starts_word = before.isspace() and after.isalnum()
        if awaited[mark] and not (mark in "\"'" and starts_word):
            closer = ""
            while closer != mark:
                opener_position, closer = opened.pop()
                awaited[closer] -= 1
            spans.append((opener_position, position))
        elif mark in _CLOSER_OF and not (mark in "\"'" and _is_spaced_script(before)):
            opened.append((position, _CLOSER_OF[mark]))
            awaited[_CLOSER_OF[mark]] += 1
    return sorted(spans)


def _is_spaced_script(character: str) -> bool:
    return character.isalnum() and not _CJK.match(character)


def _after_closers(text: str, end: int, closers: set[int]) -> int:
    while end < len(text):
        is_french_space = text[end].isspace() and end + 1 in closers
        is_stray_quote = text[end] in "\"'" and not text[end + 1 : end + 2].strip()
        if not (end in closers or text[end] in _ONLY_CLOSING or is_french_space or is_stray_quote):
            break
        end += 1
    return end


def _ends_sentence(text: str, start: int, stop: re.Match[str], end: int) -> bool:
    """Say whether the sentence from `start` ends at `end`, after the punctuation `stop` and any closing marks."""
    spaces = _SPACES.match(text, end)
    following = spaces.end() if spaces else end
    before, after = text[stop.start() - 1 : stop.start()], text[following : following + 1]
    if stop.start() == start or text.startswith(_CONTINUATIONS, following) or text[end - 1] in _TITLE_ENDS:
        return False
    if end > stop.end() and text.startswith(_JAPANESE_QUOTATIVES, following):
        return False
    if stop.group() == "．" and (before.isdigit() or "Ａ" <= before <= "ｚ"):
        return False
    if stop.group()[-1] in _CJK_STOPS:
        return True
    if following == end:
        is_ellipsis = stop.group().endswith(("…", ".."))
        return not is_ellipsis and bool(_CJK.match(before) and _CJK.match(after))
    if after.islower():
        return False
    return stop.group() != "." or end > stop.end() or not _is_abbreviation(text, start, stop.start(), following)


def _is_abbreviation(text: str, start: int, period: int, following: int) -> bool:
    last_word = _LAST_WORD.search(text, max(start, period - _LONGEST_ABBREVIATION), period)
    word = last_word.group().lstrip("'") if last_word else ""
    if word.isdigit():
        is_list_number = period - start < _LONGEST_ABBREVIATION and _LIST_NUMBER.fullmatch(text, start, period)
        return bool(is_list_number or (len(word) <= 2 and _AFTER_A_GERMAN_ORDINAL.match(text, following)))
    if len(word) == 1 and word.isupper():
        return word != "I" or bool(_INITIAL.match(text, following))
    if _BEFORE_A_NUMBER.fullmatch(word):
        return text[following : following + 1].isdigit()
    return bool(_ABBREVIATION.fullmatch(word) or _DOTTED.fullmatch(word))
