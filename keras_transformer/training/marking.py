"""A corpus's own protected spans: whether its targets keep them, and its pairs with markers in their place."""

import itertools
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keras_transformer.text.stage.arrays import NumpyArrays
from keras_transformer.text.stage.characters import CHARACTERS, Character
from keras_transformer.text.stage.dictionary import as_rows, as_texts
from keras_transformer.text.stage.glossary import NO_GLOSSARY
from keras_transformer.text.stage.markers import MOST_MARKERS, TAG_KINDS, TAG_MARKERS, WORD_KINDS, WORD_MARKERS
from keras_transformer.text.stage.patterns import KINDS, MAY_HAVE_SPAN, span_automaton
from keras_transformer.text.stage.program import Sentences, TextStage, Translations
from keras_transformer.text.stage.symbols import END

# A translation may change quotation marks or a number's format now and then. A corpus of dates does so all the time.
_MOST_CHANGED = 0.05
_SAMPLE_PAIRS, _LONGEST_SAMPLE = 500, 1000


class _Part(NamedTuple):
    kind: int
    text: str


def keeps_protected_text(pairs: Sequence[tuple[str, str]]) -> bool:
    """Tell whether nearly all targets have the letters and digits that the text stage would copy from their source."""
    sample = [pair for pair in pairs[:_SAMPLE_PAIRS] if len(pair[0]) <= _LONGEST_SAMPLE]

    def say_nothing(sentences: Sentences) -> Translations:
        count = len(sentences.owners)
        return Translations(np.full(count, END), np.zeros(count), np.zeros(count, np.int64))

    if not sample:
        return False
    stage = TextStage(KINDS, NO_GLOSSARY, NO_GLOSSARY, has_language_tags=False)
    copied = as_texts(stage.translate(NumpyArrays(), as_rows(source for source, _ in sample), say_nothing).text)
    changed = sum(not _is_kept(text, target) for text, (_, target) in zip(copied, sample, strict=True))
    return changed <= _MOST_CHANGED * len(sample)


def _is_kept(copied: str, target: str) -> bool:
    return all(word in target for word in copied.split() if any(map(str.isalnum, word)))


def with_markers(source: str, target: str, protect: tuple[str, ...]) -> tuple[str, str]:
    """Return a pair as the model will meet it, with markers for its spans. If its sides' spans differ, it stays."""
    if not MAY_HAVE_SPAN.search(source):
        return source, target
    source_parts, target_parts = _parts(source, protect), _parts(target, protect)
    spans = [part for part in source_parts if part.kind]
    words = [span for span in spans if span.kind in WORD_KINDS]
    tags = [span for span in spans if span.kind in TAG_KINDS]
    if len(words) + len(tags) < len(spans) or max(len(words), len(tags)) > MOST_MARKERS:
        return source, target
    if Counter(spans) != Counter(part for part in target_parts if part.kind):
        return source, target

    def marked(parts: list[_Part]) -> str:
        markers: defaultdict[_Part, deque[str]] = defaultdict(deque)
        for span, marker in [*zip(words, WORD_MARKERS, strict=False), *zip(tags, TAG_MARKERS, strict=False)]:
            markers[span].append(marker)
        return join_with_markers(
            [(markers[part].popleft(), True) if part.kind else (part.text, False) for part in parts]
        )

    return marked(source_parts), marked(target_parts)


def join_with_markers(parts: Sequence[tuple[str, bool]]) -> str:
    """Join texts, of which some are markers. As in the stage, a space parts a marker from a word or another marker."""
    parts = [part for part in parts if part[0]]
    joined = [parts[0][0]]
    for (left, left_is_marker), (right, right_is_marker) in itertools.pairwise(parts):
        touch = (left_is_marker or is_in_word(left[-1])) and (right_is_marker or is_in_word(right[0]))
        joined.append(f" {right}" if touch and (left_is_marker or right_is_marker) else right)
    return "".join(joined)


def is_in_word(character: str) -> bool:
    """Tell whether this is a letter or a digit of a script with spaces between its words."""
    return bool(character) and CHARACTERS.of(ord(character)) == Character.WORD


def _parts(text: str, protect: tuple[str, ...]) -> list[_Part]:
    kinds = span_automaton(protect, False)([END, *map(ord, text), END])[1:-1]
    runs = itertools.groupby(zip(kinds, text, strict=True), lambda labelled: labelled[0])
    return [_Part(kind, "".join(character for _, character in run)) for kind, run in runs]
