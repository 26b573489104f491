"""What happens to white space and control characters on the way into a model and on the way out.

There is no NFKC: it would turn the full-width punctuation of Chinese into ASCII, for good.
"""

from collections.abc import Mapping

import sentencepiece

SPACE_MARK = "\u2581"
"""How SentencePiece writes a space inside a piece."""

UNPRINTABLE = (*range(0x20), 0x85, 0x2028, 0x2029)
"""Code points that decoding turns into a space: the C0 controls and all else that `str.splitlines` splits on."""

_LINE_BREAKS_AND_TAB = (*range(0x09, 0x0E), *range(0x1C, 0x20), 0x85, 0x2028, 0x2029)
_SPACES = (0xA0, 0x1680, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000, ord(SPACE_MARK))
# NUL is absent because a SentencePiece rule cannot hold it. The joiners U+200C and U+200D are absent because
# Persian and emoji are spelt with them.
_INVISIBLE = (*range(0x01, 0x20), *range(0x7F, 0xA0), 0x200B, 0xFEFF)


def light_normalizer(characters: Mapping[str, str] | None = None) -> sentencepiece.SentencePieceNormalizer:
    """Return the rule that a newly trained tokenizer stores. It also replaces each of `characters` with its value."""
    rule = dict.fromkeys(_INVISIBLE, "") | dict.fromkeys(_LINE_BREAKS_AND_TAB + _SPACES, " ")
    rule |= str.maketrans(dict(characters or {}))
    return sentencepiece.SentencePieceNormalizer(
        norm_map=[(chr(code_point), replacement) for code_point, replacement in sorted(rule.items())],
        add_dummy_prefix=True,
        escape_whitespaces=True,
        remove_extra_whitespaces=True,
    )


def silence_sentencepiece() -> None:
    """Let the library log errors only. By default it reports to standard error even on compiling a rule."""
    sentencepiece.SetMinLogLevel(2)
