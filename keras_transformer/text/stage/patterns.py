"""Which spans are protected. Overlapping matches make one span, and so do neighbours of one `Kind`."""

import functools
from collections.abc import Iterable

from keras_transformer.errors import SettingsError
from keras_transformer.text.stage.automaton import Automaton, Rule
from keras_transformer.text.stage.characters import CJK, LINE_BREAKS, matcher
from keras_transformer.text.stage.symbols import END, Kind

SPAN_KINDS = ("url", "email", "emoji", "placeholder", "code", "markup")
KINDS = (*SPAN_KINDS, "number", "punctuation", "layout")
"""What a user can switch on and off. The last three are copied, by the rules in `layout.py`."""
DIGITS = "digits"
"""Long numbers in a sentence. "all" leaves them out: a larger model copies them, in its language's format."""

Kinds = str | Iterable[str]

CODE_CHARACTER, LONGEST_CODE = "[-A-Za-z0-9_]", 28  # In a language's tag.

_LINE_START = f"[{chr(END)}{LINE_BREAKS}]"
_NOT_ALPHANUMERIC = "[^A-Za-z0-9]"

# Chinese puts no space after a URL, so its letters belong to one only where they start a part of it.
_IN_URL = rf"[^\s<>\"`(){{}}\[\]|“”„‘«»…{CJK}\p{{Extended_Pictographic}}]"
_URL_FIELD = r"\{[A-Za-z0-9_]+\}"
_URL_PART = rf"({_IN_URL}|{_URL_FIELD}|\({_IN_URL}*\)|\[{_IN_URL}*\]|[/=#:_][[{CJK}]&&\p{{L}}]+)"
_URL_END = rf"([{_IN_URL}--[.,;:!?'’*،؟।]]|{_URL_FIELD}|\({_IN_URL}*\)|[/=#:_][[{CJK}]&&\p{{L}}]+)"
_LABEL = rf"[[\p{{L}}\p{{M}}0-9\-]--[{CJK}]]+"
_DOMAIN = r"([A-Za-z0-9\-]+\.)+(com|org|net|edu|gov|io|dev|info|de|fr|ru|cn|jp|uk|eu)"
# With a path or a port after it, any country's domain is a host, as in `bit.ly/a`, and so is an IP address.
_HOST = r"([a-z0-9\-]+\.)+[a-z][a-z]/|[0-9]{1,3}(\.[0-9]{1,3}){3,3}(/|:[0-9])"
# Each gets a rule of its own, since one rule for all would have far larger tables.
_URL_STARTS = (rf"[A-Za-z][A-Za-z0-9+]*:/|(?i:www\.){_LABEL}|mailto:", f"{_DOMAIN}[/:?#]", _HOST)
_EMAIL = rf"[[\p{{L}}0-9_]--[{CJK}]][[\p{{L}}\p{{M}}0-9._%+'\-]--[{CJK}]]*@{_LABEL}(\.{_LABEL})+"

_PICTURE = r"[[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}]--[©®™‼⁉]]"
_EMOJI = rf"({_PICTURE}|[©®™‼⁉]\ufe0f|[0-9#*]\ufe0f?\u20e3)[\ufe0e\ufe0f\u200d\U000e0020-\U000e007f]*"

# The space is left out of printf's flags, since `100% sure` would have one.
_PRINTF_SIZE = r"[\-+#0,']*([0-9]+|\*)?(\.([0-9]+|\*))?(hh|h|ll|l|L|z|j|t)?"
_PRINTF_NAME, _PRINTF_VALUE = f"{_PRINTF_SIZE}[sSc@]", f"{_PRINTF_SIZE}[diuoxXfFeEgGp]"
_PRINTF_ARGUMENT = r"([0-9]+\$|\([A-Za-z0-9_]+\))"
_FIELD = r"[\p{L}0-9_$#/@][\p{L}\p{M}0-9_.\-\[\]]*"
_FORMAT = rf"([:!,|][^{{}}{LINE_BREAKS}]*)?"
_BRACES = rf"[$%#]?\{{ ?{_FIELD} ?{_FORMAT}\}}|\{{\{{[^{{}}{LINE_BREAKS}]+\}}\}}|\{{%[^{{}}{LINE_BREAKS}]+%\}}"
_BRACES += r"|\{\{\{[A-Za-z0-9_. ]+\}\}\}|%[0-9]{1,2}"
_BRACES += rf"|\$\{{[A-Za-z_][^{{}}{LINE_BREAKS}]*\}}"
PLACEHOLDER = rf"%{_PRINTF_ARGUMENT}?({_PRINTF_NAME}|{_PRINTF_VALUE})|\{{{_FORMAT}\}}|{_BRACES}"
"""Any placeholder, with no regard to its context."""

_NO_BACKTICK = f"[^`{LINE_BREAKS}]"
_CODE = f"(`{_NO_BACKTICK}+`|``({_NO_BACKTICK}|`{_NO_BACKTICK})+``|```{_NO_BACKTICK}+```)"
# A fence of four or more backticks may hold one of three.
_FENCE_ENDS = {"```": "(`{0,2}[^`])*```", "````+": "(`{0,3}[^`])*````+"}
_FENCE = "|".join(f"{start}{_NO_BACKTICK}*[{LINE_BREAKS}]{end}" for start, end in _FENCE_ENDS.items())
_OUTSIDE_FENCES = f"{chr(END)}(`{{0,2}}[^`]|{'|'.join(f'{start}[^`]{end}' for start, end in _FENCE_ENDS.items())})*"

_TAG_NAME = r"[\p{L}_][\p{L}0-9_:.\-]*"
_VALUE = r"""("[^"]*"|'[^']*'|[^\s"'<>`]+)"""
_ATTRIBUTES = rf"(\s+[\p{{L}}_:@][\p{{L}}0-9_:.\-]*(\s*=\s*{_VALUE})?)*\s*"
_BLOCK = "(?i:br|hr|p|div|li|ul|ol|dl|dt|dd|h[1-6]|table|tr|td|th|blockquote|title|option)"
_VOID = "(?i:img|input|wbr|meta|area|embed)"
_COMMENT = r"<!--([^\-]|-[^\-]|--+[^\->])*--+>|<[!?][A-Za-z][^<>]*>|<\?(php|=)([^?]|\?+[^?>])*\?+>"
_LINK_TEXT, _LINK_TARGET = rf"[^\[\]{_LINE_START}]*", r"\]\(([^()\s]|\([^()\s]*\))+\)"  # Markdown's.
_ENTITY = "&([A-Za-z][A-Za-z0-9]+|#[0-9]+|#[xX][0-9A-Fa-f]+);"

_IN_NUMBER = r".,:/\-"
_LONG_NUMBER = f"([0-9]+[{_IN_NUMBER}])*[0-9][0-9][0-9]+([{_IN_NUMBER}][0-9]+)*"
_BEFORE_NUMBER = f"[^0-9A-Za-z{_IN_NUMBER}]|[^0-9][{_IN_NUMBER}]"
# A year, or a count of ten thousands, has to be understood to be translated: 1990 年, 100多万, 100到200万.
_UNITS, _BEFORE_UNIT, _RANGE = "年万萬亿億", " 多余餘", "到至~～"
_NO_UNIT = f"[{_BEFORE_UNIT}]+[^{_UNITS}{_BEFORE_UNIT}]"
_AFTER_NUMBER = (
    f"[^0-9A-Za-z{_IN_NUMBER}{_UNITS}{_BEFORE_UNIT}{_RANGE}]|[{_IN_NUMBER}][^0-9]|{_NO_UNIT}"
    f"|[{_RANGE}][0-9.,]*([^0-9.,{_UNITS}{_BEFORE_UNIT}]|{_NO_UNIT})"
)


def _printf(kind: Kind, pattern: str) -> list[Rule]:
    """After a number, as in `50%off` and `5%ig`, a percent sign starts a placeholder only if no letter follows that."""
    return [Rule(kind, pattern, before="[^0-9]"), Rule(kind, pattern, after=r"[^\p{Latin}]")]


def _element(kind: Kind, name: str) -> Rule:
    """An element with all that it holds, up to the first closing tag whose name starts with the same two letters."""
    content = f"([^<]|<+[^/<]|<+/(?i:[^{name[0]}<]|{name[0]}[^{name[1]}<]))*"
    # After a backtick, the tag is only mentioned.
    return Rule(kind, rf"<(?i:{name})(\s[^<>]*[^<>/])?>{content}</(?i:{name})>", before="[^`]")


# The first rule decides, so a tag holds its attributes' URLs, and a URL its percent signs.
_RULES = {
    "code": [
        # What comes before is read too, since the text between two pieces of code also lies between backticks.
        Rule(Kind.BREAK, _FENCE, before=_OUTSIDE_FENCES),
        *(_element(Kind.BREAK, name) for name in ("pre", "script", "style")),
        Rule(Kind.VALUE, _CODE, before=f"{_LINE_START}{_NO_BACKTICK}*({_CODE}{_NO_BACKTICK}+)*"),
        _element(Kind.VALUE, "code"),
    ],
    "markup": [
        Rule(Kind.EMPTY_TAG, _COMMENT),
        Rule(Kind.BREAK, f"</?{_BLOCK}{_ATTRIBUTES}/?>"),
        Rule(Kind.EMPTY_TAG, f"<{_TAG_NAME}{_ATTRIBUTES}/>"),
        Rule(Kind.EMPTY_TAG, f"<{_VOID}{_ATTRIBUTES}>"),
        Rule(Kind.OPENING_TAG, f"<{_TAG_NAME}{_ATTRIBUTES}>|<[0-9]+>"),
        Rule(Kind.OPENING_TAG, f"<[a-z]+={_VALUE}>"),  # The rich text of games: <color=red>.
        Rule(Kind.CLOSING_TAG, rf"</({_TAG_NAME}|[0-9]+)\s*>"),
        Rule(Kind.VALUE, _ENTITY),
        Rule(Kind.OPENING_TAG, r"!?\[", after=f"{_LINK_TEXT}{_LINK_TARGET}"),
        Rule(Kind.CLOSING_TAG, _LINK_TARGET, before=rf"\[{_LINK_TEXT}"),
    ],
    # Angle brackets go with the address, since many vocabularies lack them.
    "url": [
        *(Rule(Kind.VALUE, f"<?({start}){_URL_PART}*{_URL_END}>?") for start in _URL_STARTS),
        Rule(Kind.VALUE, rf"{_DOMAIN}(\.[a-z][a-z])?", after=_NOT_ALPHANUMERIC),
    ],
    "email": [Rule(Kind.VALUE, f"<?{_EMAIL}>?")],
    "placeholder": [
        *_printf(Kind.NAME, f"%{_PRINTF_ARGUMENT}{_PRINTF_NAME}|%{_PRINTF_ARGUMENT}?#@[A-Za-z0-9_]+@"),
        *_printf(Kind.VALUE, f"%{_PRINTF_ARGUMENT}{_PRINTF_VALUE}"),
        *_printf(Kind.ORDERED_NAME, f"%{_PRINTF_NAME}"),
        *_printf(Kind.ORDERED_VALUE, f"%{_PRINTF_VALUE}|%%"),
        Rule(Kind.NAME, _BRACES),
        Rule(Kind.ORDERED_NAME, rf"\{{{_FORMAT}\}}"),
        Rule(Kind.BREAK, r"\\[nt]", after=r"[^\p{Ll}]"),  # An escaped line break or tab, but not the path C:\new.
    ],
    DIGITS: [Rule(Kind.DIGITS, _LONG_NUMBER, before=_BEFORE_NUMBER, after=_AFTER_NUMBER)],
    "emoji": [Rule(Kind.EMOJI, _EMOJI)],
    # A tab after a word parts two cells. After a list's marker it is only a space.
    "layout": [Rule(Kind.BREAK, "\t+", before=r"[\p{L}\p{N}]")],
}
MAY_HAVE_SPAN = matcher(rf"[%{{<`&@\t\\]|\]\(|[.:][\p{{L}}0-9/\-]|[0-9]{{3}}|{_PICTURE}|[\ufe0f\u20e3]")
"""No text without one of these has a span of the rules above. Training looks for them first, to save time."""
_LANGUAGE_TAG = f">>{CODE_CHARACTER}{{1,{LONGEST_CODE}}}<<"
_SENTENCE_START = rf"({_LINE_START}|\p{{Sentence_Terminal}}[\p{{Pe}}\p{{Pf}}\"]*|<<)\s*"


def checked_kinds(kinds: Kinds) -> tuple[str, ...]:
    """Return the kinds in the order of `KINDS`. A str is "all", "none", or names with commas between them."""
    names = str(kinds).replace(",", " ").split() if isinstance(kinds, str) or not isinstance(kinds, Iterable) else kinds
    chosen = {str(name).lower() for name in names} - {"none"}
    if unknown := sorted(chosen - {*KINDS, DIGITS, "all"}):
        choices = ", ".join((*KINDS, DIGITS))
        raise SettingsError(f"{unknown[0]!r} cannot be protected. Give all, none, or some of: {choices}.")
    return tuple(kind for kind in (*KINDS, DIGITS) if kind in chosen or ("all" in chosen and kind in KINDS))


def protected_kinds(chosen: Iterable[str] | None, languages: object, split: bool) -> tuple[str, ...]:
    """A model that names no languages may be no translator: one for dates must be given `14/05/1990`."""
    if not split:
        return ()
    return tuple(chosen) if chosen is not None else KINDS if languages else ()


@functools.cache
def span_automaton(kinds: tuple[str, ...], has_language_tags: bool) -> Automaton:
    """Label each character with the `Kind` of the span that it is in."""
    return Automaton(
        [
            *([Rule(Kind.LANGUAGE, _LANGUAGE_TAG, before=_SENTENCE_START)] if has_language_tags else []),
            *(rule for kind, rules in _RULES.items() if kind in kinds for rule in rules),
            Rule(Kind.BREAK, f"[{LINE_BREAKS}]"),
            Rule(Kind.SOFT_HYPHEN, "\xad", before=r"[\p{L}\p{M}]"),
        ]
    )
