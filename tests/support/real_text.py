"""Texts as apps send them, for Hypothesis."""

from hypothesis import strategies as st

SPANS = [
    *["https://example.org/a?b=1&c=%20", "www.example.com", "info@example.net", "👩‍👩‍👧", "🇩🇪", "👍🏽"],
    *["%1$s", "%(count)d", "{name}", "{0:>8.2f}", "{{user}}", "`ls -l`", "&amp;", "&#233;", '<img src="a.png">'],
]
TAGS = [("<b>", "</b>"), ('<a href="x. Y">', "</a>"), ("<g1>", "</g1>")]
WORDS = ["老师", "看见", "猫", "the", "Cat", "42", "X1", "[1]", "Tom", "20", "100% sure", "a < b", "Dr.", "３"]
MARKS = [
    "。",
    ". ",
    "? ",
    "，",
    ", ",
    " ",
    "\n",
    "\n\n",
    "\r\n",
    "“",
    "”",
    "(",
    ")",
    "……",
    "- ",
    "1. ",
    "\xad",
    "\u200e",
]


@st.composite
def texts_with_spans(draw):
    """Return a text, and the spans in it. They are all different, and its tags are well nested."""
    spans = draw(st.lists(st.sampled_from(SPANS), max_size=4, unique=True))
    others = draw(st.lists(st.sampled_from(WORDS + MARKS), max_size=12))
    parts = draw(st.permutations([*(f" {span} " for span in spans), *others]))
    for opening, closing in draw(st.lists(st.sampled_from(TAGS), max_size=3, unique=True)):
        start, end = sorted(draw(st.tuples(*[st.integers(0, len(parts))] * 2)))
        parts[start:end] = ["".join([opening, *parts[start:end], closing])]
        spans += [opening, closing]
    return "".join(parts), spans


SCRAPS = [*SPANS, *WORDS, *MARKS, *"<>/{}%`&;:@.\"'*#\t\0", "<b>", "</b>", "<br>", "```", "<!--", "-->", "\ufe0f"]
any_texts = st.lists(st.sampled_from(SCRAPS) | st.text(max_size=2), max_size=14).map("".join)
