"""Where a sentence starts. In doubt two sentences stay together: a model copes with that better than with half of one.

The rules label the first character of each sentence that follows another. They see spans as their symbols.
"""

import functools

from keras_transformer.text.stage.automaton import Automaton, Rule
from keras_transformer.text.stage.characters import CJK, SPACES
from keras_transformer.text.stage.symbols import END, Kind, spelt

GOES_ON, STARTS = 0, 1

_ABBREVIATIONS = {
    "English": "mr mrs ms messrs dr prof sr jr st mt gen col capt lt sgt gov sen rep rev hon pres inc ltd co corp bros "
    "dept ave blvd vs v cf viz approx",
    "German": "hr hrn fr bzw ca vgl ggf inkl exkl zzgl evtl bspw sog mio mrd z dipl geb gem",
    "French": "mme mmes mlle mgr ste av bd env",
    "Spanish": "sra sres srta dra dña ud uds vd lic ing avda ej aprox",
    "Russian": "г гг ул пр просп пер пл им проф акад доц тов св ср напр т англ лат",
}
# These are words too, or often end a sentence.
_BEFORE_A_NUMBER = (
    "no nos nr fig figs vol ch chap sec art abs abb kap s str eq p pp al tel est ref pág págs núm cap "
    "jan feb mar apr jun jul aug sep sept oct nov dec стр с рис табл гл д кв ст п тел см ок"
)
# A number with a full stop is a German ordinal after one of the first, or before one of the second.
_BEFORE_AN_ORDINAL = (
    "(?i:im|ins|zum|zur|vom|beim|der|die|das|den|dem|des|(ein|mein|dein|sein|ihr|unser|jed)(e[mnrs]?)?)"
)
_AFTER_AN_ORDINAL = (
    "Januar|Februar|März|April|Mai|Juni|Juli|August|September|Oktober|November|Dezember|Jahrhunderts?"
    "|Stock|Platz|Klasse|Mal|Liga|Auflage|Geburtstag"
)

_SPACE = f"[{SPACES}]"
_LINE_START = f"[{chr(END)}{spelt(Kind.BREAK)}]"
_WORD_START = r"([^\p{LC}\p{M}\p{N}'’]|[^\p{L}]['’])"
_STOP = r"[\p{Sentence_Terminal}…]"
# These need no space after them.
_FIRM_STOP = r"[\p{Sentence_Terminal}--[.!?‼⁇⁈⁉․]]"
_TRAILING = spelt(Kind.CLOSING_TAG, Kind.EMPTY_TAG, Kind.EMOJI)
# Several quotation marks open in one language and close in another. Before a space they all close.
_ANY_CLOSER = rf"[\p{{Pe}}\p{{Pi}}\p{{Pf}}\"'*_{_TRAILING}]"
_ONLY_CLOSER = rf"[\p{{Pe}}\p{{Pf}}{_TRAILING}]"
_CJK_CLOSER = rf"[\p{{Pe}}\p{{Pf}}\"'{_TRAILING}]"
_FIRST = rf"[^{SPACES},;:，、；：{_STOP}{_ONLY_CLOSER}{_LINE_START}]"
# Georgian's letters count as lower case, but it starts no sentence with a capital.
_FIRST_NOT_LOWER = rf"[{_FIRST}--[\p{{Ll}}--\p{{Georgian}}]]"
_SPACED_END = f"{_STOP}{_ANY_CLOSER}*({_SPACE}+{_ONLY_CLOSER}+)*{_SPACE}+"
_NO_QUOTE = f'[^"{_LINE_START}]'
_OUTSIDE_QUOTES = f'{_LINE_START}({_NO_QUOTE}|"{_NO_QUOTE}*")*'
_END_OUTSIDE_QUOTES = f'{_OUTSIDE_QUOTES}({_FIRM_STOP}|"{_NO_QUOTE}*{_FIRM_STOP}{_ONLY_CLOSER}*"){_ONLY_CLOSER}*'
_LIST_NUMBER = r"(\d{1,3}(\.\d{1,3})*|[a-h]|[IVX]{1,4}|[ivx]{1,4})"


def _any_of(words: str) -> str:
    return f"(?i:{'|'.join(words.split())})"


def _goes_on_after(word: str, following: str = f"[^{SPACES}]", after: str = "") -> Rule:
    return Rule(GOES_ON, following, before=rf"({word})\.{_SPACE}+", after=after)


_RULES = [
    Rule(STARTS, spelt(Kind.LANGUAGE)),
    _goes_on_after(_WORD_START + _any_of(" ".join(_ABBREVIATIONS.values()))),
    _goes_on_after(_WORD_START + _any_of(_BEFORE_A_NUMBER), r"\d"),
    _goes_on_after(rf"{_WORD_START}(MM|[Сс]м|[\p{{Lu}}--I]\p{{M}}*)"),
    _goes_on_after(f"{_WORD_START}I", r"\p{Lu}", after=r"\."),
    _goes_on_after(rf"{_WORD_START}(\p{{LC}}{{1,2}}\.|\p{{LC}}\. )\p{{LC}}"),  # U.S., Ph.D., z. B.
    _goes_on_after(rf"({_WORD_START}{_BEFORE_AN_ORDINAL}|[^I] am|Am) \d{{1,3}}"),
    _goes_on_after(r"[^\d]\d{1,2}", _AFTER_AN_ORDINAL, after=r"[^\p{L}]"),
    Rule(STARTS, _FIRST_NOT_LOWER, before=rf"{_WORD_START}{_any_of(_BEFORE_A_NUMBER)}\.{_SPACE}+\d+\.{_SPACE}+"),
    _goes_on_after(rf"({_LINE_START}[^\p{{L}}\p{{N}}{_LINE_START}]*|{_STOP}{_SPACE}+){_LIST_NUMBER}"),
    Rule(GOES_ON, _FIRST, before=r"[\dＡ-ｚ]．"),
    Rule(GOES_ON, _FIRST, before=f"{_STOP}[》〉]"),  # The title of a book.
    Rule(GOES_ON, "[とっ]", before=f"{_STOP}{_CJK_CLOSER}+"),  # Japanese quotes with these particles.
    # With no space around it, only the count of straight quotation marks tells whether one opens.
    Rule(STARTS, '"', before=_END_OUTSIDE_QUOTES, after=f"[^{SPACES}{_LINE_START}]"),
    Rule(GOES_ON, _FIRST, before=f'{_END_OUTSIDE_QUOTES}"'),
    Rule(STARTS, _FIRST_NOT_LOWER, before=_SPACED_END),
    Rule(STARTS, "[»›]", before=_SPACED_END, after=r"[\p{L}\p{N}]"),
    Rule(STARTS, _FIRST, before=f"{_FIRM_STOP}{_ANY_CLOSER}*{_SPACE}+"),
    Rule(STARTS, f"[{_FIRST}--{_CJK_CLOSER}]", before=f"{_FIRM_STOP}{_CJK_CLOSER}*"),
    Rule(STARTS, f"[{_FIRST_NOT_LOWER}--{_CJK_CLOSER}]", before=f"……{_CJK_CLOSER}*"),
    Rule(STARTS, f"[{_FIRST}&&[{CJK}]]", before=rf"[{CJK}][.…!?‼⁇⁈⁉]+"),
]


@functools.cache
def sentence_automaton() -> Automaton:
    return Automaton(_RULES)
