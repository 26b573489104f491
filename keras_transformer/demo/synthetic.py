"""A generated Chinese-English corpus. Its small grammar needs reordering, tense, number and agreement."""

import random

# Chinese, English, and whether the verb takes -s.
_SUBJECTS = [
    ("我", "I", False),
    ("你", "you", False),
    ("我们", "we", False),
    ("他们", "they", False),
    ("他", "he", True),
    ("她", "she", True),
    ("老师", "the teacher", True),
    ("医生", "the doctor", True),
    ("我的朋友", "my friend", True),
    ("孩子们", "the children", False),
]
# Chinese, then the plain, -s and past forms.
_VERBS = [
    ("买", "buy", "buys", "bought"),
    ("卖", "sell", "sells", "sold"),
    ("画", "draw", "draws", "drew"),
    ("找到", "find", "finds", "found"),
    ("看见", "see", "sees", "saw"),
    ("洗", "wash", "washes", "washed"),
]
# The measure word, then Chinese and English.
_THINGS = [
    ("只", "猫", "cat"),
    ("只", "鸟", "bird"),
    ("条", "狗", "dog"),
    ("辆", "车", "car"),
    ("个", "杯子", "cup"),
    ("把", "椅子", "chair"),
    ("顶", "帽子", "hat"),
    ("匹", "马", "horse"),
]
_NUMBERS = [("一", "one"), ("两", "two"), ("三", "three"), ("四", "four"), ("五", "five")]
_QUALITIES = [("", ""), ("大", "big "), ("小", "small "), ("黑色的", "black "), ("白色的", "white ")]
_PLACES = [("", ""), ("在家", " at home"), ("在学校", " at school"), ("在公园", " in the park")]
_TIMES = [("昨天", " yesterday"), ("每天", " every day"), ("明天", " tomorrow")]


def synthetic_pairs(count: int, seed: int = 0) -> list[tuple[str, str]]:
    """Return `count` distinct pairs."""
    generator = random.Random(seed)
    pairs: dict[tuple[str, str], None] = {}
    while len(pairs) < count:
        pairs[_pair(generator)] = None
    return list(pairs)


def _pair(generator: random.Random) -> tuple[str, str]:
    subject, english_subject, singular = generator.choice(_SUBJECTS)
    verb, plain, with_s, past = generator.choice(_VERBS)
    measure, thing, english_thing = generator.choice(_THINGS)
    number, quality, place, time = map(generator.choice, (_NUMBERS, _QUALITIES, _PLACES, _TIMES))
    question = generator.random() < 0.3

    verb, helper, stated = {
        "昨天": (f"{verb}了", "did", past),
        "每天": (verb, "does" if singular else "do", with_s if singular else plain),
        "明天": (f"会{verb}", "will", f"will {plain}"),
    }[time[0]]
    chinese = f"{subject}{time[0]}{place[0]}{verb}{number[0]}{measure}{quality[0]}{thing}{'吗？' if question else '。'}"
    rest = f"{number[1]} {quality[1]}{english_thing}{'' if number[1] == 'one' else 's'}{place[1]}{time[1]}"
    english = f"{helper} {english_subject} {plain} {rest}?" if question else f"{english_subject} {stated} {rest}."
    return chinese, english[0].upper() + english[1:]
