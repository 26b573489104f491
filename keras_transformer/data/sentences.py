"""What the readers change in a sentence, and when two sentences count as the same."""

import re
import unicodedata

_BREAKS = "\t\n\v\f\r\x1c\x1d\x1e\x85\u2028\u2029"
# The look-behind starts a match only at the first space of a run, which keeps the search linear.
_BREAK_WITH_SPACES = re.compile(f"(?<! ) *+[{_BREAKS}][ {_BREAKS}]*+")
_DAMAGE = re.compile("[\0\ud800-\udfff]")


def on_one_line(text: str) -> str:
    """Turn tabs and line breaks, with the spaces around them, into one space."""
    return _BREAK_WITH_SPACES.sub(" ", text)


def is_damaged(text: str) -> bool:
    """Tell whether `text` holds a NUL or half a surrogate pair, which no tokenizer can take."""
    return _DAMAGE.search(text) is not None


def comparable(text: str) -> str:
    """Return a form that is equal for sentences that differ only in case, spacing or composed accents."""
    return "".join(unicodedata.normalize("NFC", text).casefold().split())
