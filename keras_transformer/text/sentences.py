"""Split a text into sentences by the rules of the text stage, and join translated sentences again."""

import itertools
from collections.abc import Iterable

from keras_transformer.text.stage.characters import CJK, matcher
from keras_transformer.text.stage.patterns import SPAN_KINDS, span_automaton
from keras_transformer.text.stage.sentence_rules import STARTS, sentence_automaton
from keras_transformer.text.stage.symbols import END, KIND_SYMBOLS, Kind

_CJK = matcher(f"[{CJK}]")
_BLANK_LINE = matcher(r"\n[^\S\n]*\n|\u2029")
_SURROGATE = matcher(r"\p{Cs}")


def split_sentences(text: str) -> list[str]:
    """Return the sentences of `text`, stripped. Only the white space between them is lost.

    A blank line ends a sentence, and a single line break counts as a space.
    """
    sentences = (sentence.strip() for paragraph in _BLANK_LINE.split(text) for sentence in _split(paragraph))
    return list(filter(None, sentences))


def join_sentences(sentences: Iterable[str]) -> str:
    """Join with a space, except next to Chinese or Japanese writing. Blank sentences are left out."""
    parts: list[str] = []
    for sentence in filter(None, map(str.strip, sentences)):
        if parts and not _CJK.search(parts[-1].rstrip("”’\"'…")[-1:] + sentence.lstrip("“‘\"'…")[:1]):
            parts.append(" ")
        parts.append(sentence)
    return "".join(parts)


def _split(paragraph: str) -> list[str]:
    points = [END, *map(ord, _SURROGATE.sub("\ufffd", paragraph)), END]
    kinds = span_automaton(SPAN_KINDS, False)(points)
    as_text: dict[int, int] = {Kind.BREAK: ord(" "), Kind.SOFT_HYPHEN: ord("a")}
    symbols = [
        as_text.get(kind, KIND_SYMBOLS + kind) if kind else point for kind, point in zip(kinds, points, strict=True)
    ]
    starts = [index for index, label in enumerate(sentence_automaton()(symbols)[1:]) if label == STARTS]
    return [paragraph[start:end] for start, end in itertools.pairwise([0, *starts, len(paragraph)])]
