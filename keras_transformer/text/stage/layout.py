"""What is copied around a sentence, and which segments are copied whole.

A segment lies between two line breaks or joints. The rules label what is loose in it, and the model gets the
segment from its first character that is not loose to its last.
"""

import functools

from keras_transformer.text.stage.automaton import Automaton, Rule
from keras_transformer.text.stage.characters import CJK, SPACES
from keras_transformer.text.stage.symbols import END, JOINT, JOINT_AFTER_UNSPACED, KIND_SYMBOLS, Kind, spelt

FIXED, LOOSE = 0, 1

_BOUNDARY = f"[{chr(END)}{chr(JOINT)}{chr(JOINT_AFTER_UNSPACED)}{spelt(Kind.BREAK)}]"
_SPACE = f"[{SPACES}]"
_ALWAYS_LOOSE = f"[{SPACES}{spelt(Kind.EMOJI, Kind.EMPTY_TAG, Kind.LANGUAGE)}]"
_OPENING, _CLOSING = spelt(Kind.OPENING_TAG), spelt(Kind.CLOSING_TAG)
_TAG = f"[{_OPENING}{_CLOSING}]"
_QUOTE = r"\p{Quotation_Mark}"
_BRACKET = r"[[\p{Ps}\p{Pe}]--\p{Quotation_Mark}]"
_EMPHASIS = "[*_~]"
_EDGE = f"[{_ALWAYS_LOOSE}{_TAG}{_QUOTE}{_BRACKET}{_EMPHASIS}]"

_BULLET = "[•·‣⁃◦▪▫●○■□◆◇►▸➤→※・★☆✓①-⑳]"
_NUMBER = r"\d{1,3}(\.\d{1,3})*"
_LIST_MARKER = (
    rf"({_BULLET}|([\-–—*+>]+|#+|\[[ xX]\]){_SPACE}"
    rf"|\(?({_NUMBER}|[a-h]|[ivx]{{1,4}}|[IVX]{{2,4}})[.)]{_SPACE}|\(?[A-Za-z]\){_SPACE}"
    rf"|[(（]?(\d{{1,3}}|[一二三四五六七八九十]{{1,3}})[)）])"
)
# These are markers only if a letter follows at once.
_TIGHT_MARKER = r"(\d{1,3}[、．]|[一二三四五六七八九十]{1,3}、|[\-–—])"
_LEAD = f"{_BOUNDARY}({_EDGE}|{_LIST_MARKER})*"
# One of these alone may be an initial. It is a list's marker if the line before or after starts with one too.
_CAPITAL_MARKER = r"([A-Z]|[IVX]{2,4})\."
_BREAK, _IN_LINE = spelt(Kind.BREAK), f"[^{chr(END)}{spelt(Kind.BREAK)}]"
_LINE_START = f"[{chr(END)}{_BREAK}]{_SPACE}*"
_NEXT_LINE = f"{_SPACE}{_IN_LINE}*({_BREAK}{_SPACE}*)+"

_NO_LETTER = rf"[^\p{{L}}{_BOUNDARY}]"
_NO_LETTER_OR_DIGIT = rf"[^\p{{L}}\p{{N}}{_BOUNDARY}]"
_NO_LETTER_BUT_IN_A_TIME = rf"({_NO_LETTER}|\dT\d|:\d\d(\.\d+)?Z)"  # 2031-05-14T09:30:00Z


def _whole_segment(pattern: str) -> Rule:
    return Rule(LOOSE, pattern, before=_BOUNDARY, after=_BOUNDARY)


def _enclosing(mark: str) -> list[Rule]:
    """Marks at the edges are loose unless the sentence has one inside too, which one of them may belong to."""
    inside = rf"([^{mark}{_BOUNDARY}]|\p{{L}}['’_]\p{{L}})*"
    return [
        Rule(LOOSE, mark, before=_LEAD, after=f"{_EDGE}*{inside}{_EDGE}*{_BOUNDARY}"),
        Rule(LOOSE, mark, before=f"{_LEAD}{inside}{_EDGE}*", after=f"{_EDGE}*{_BOUNDARY}"),
    ]


_NO_TAG = f"[^{_TAG}{_BOUNDARY}]"
_ALWAYS = [
    Rule(LOOSE, f"[{_ALWAYS_LOOSE}{_BOUNDARY}]"),
    _whole_segment(f"[{SPACES}{chr(KIND_SYMBOLS)}-{spelt(Kind.EMOJI)}{spelt(Kind.LANGUAGE)}]+"),
    # A tag at an edge stays in the sentence if its partner is inside.
    Rule(LOOSE, _OPENING, before=_LEAD, after=f"{_EDGE}*{_NO_TAG}*({_EDGE}*{_BOUNDARY}|{_OPENING})"),
    Rule(LOOSE, _CLOSING, before=f"({_LEAD}|{_CLOSING}){_NO_TAG}*{_EDGE}*", after=f"{_EDGE}*{_BOUNDARY}"),
    Rule(LOOSE, _CLOSING, before=_LEAD),
    Rule(LOOSE, _OPENING, after=f"{_EDGE}*{_BOUNDARY}"),
]
_RULES = {
    "punctuation": [_whole_segment(f"{_NO_LETTER_OR_DIGIT}+")],
    "number": [_whole_segment(rf"{_NO_LETTER_BUT_IN_A_TIME}*\p{{N}}{_NO_LETTER_BUT_IN_A_TIME}*")],
    "layout": [
        Rule(FIXED, r"\p{L}", before=_LEAD, after=r"\. \p{L}\."),  # "e. g." is no list.
        Rule(LOOSE, _LIST_MARKER, before=_LEAD),
        Rule(LOOSE, _CAPITAL_MARKER, before=_LINE_START, after=f"{_NEXT_LINE}{_CAPITAL_MARKER}{_SPACE}"),
        Rule(LOOSE, _CAPITAL_MARKER, before=f"{_LINE_START}{_CAPITAL_MARKER}{_NEXT_LINE}", after=_SPACE),
        Rule(LOOSE, _TIGHT_MARKER, before=_LEAD, after=r"\p{L}"),
        Rule(LOOSE, r"\d{1,3}\.", before=_LEAD, after=rf"[[{CJK}]&&\p{{L}}]"),
        Rule(LOOSE, "……+", after=f"{_EDGE}*{_BOUNDARY}"),  # Few corpora have the Chinese ellipsis.
        Rule(LOOSE, "[:;]-?[()]+", after=f"{_EDGE}*{_BOUNDARY}"),  # Else only the bracket of a smiley would be.
        *_enclosing(_QUOTE),
        *_enclosing(_BRACKET),
        *_enclosing(_EMPHASIS),
    ],
}


@functools.cache
def layout_automaton(kinds: tuple[str, ...]) -> Automaton:
    return Automaton([*_ALWAYS, *(rule for kind, rules in _RULES.items() if kind in kinds for rule in rules)])
