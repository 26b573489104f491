"""One pass over a corpus before training: what it is, how large, and which pairs are held out."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from keras_transformer.base.terminal import counted, say
from keras_transformer.data.corpus import Corpus, Row
from keras_transformer.data.holdout import Holdout
from keras_transformer.data.languages import check_direction
from keras_transformer.data.skipped import OnSkip, Skipped, SkipReport
from keras_transformer.errors import DataError

# The alphabets come from the first pairs and from every 64th after them.
_ALPHABET_PAIRS = 50_000


@dataclass(frozen=True)
class Survey:
    corpus: Corpus
    pairs: int
    text_bytes: tuple[int, int]
    alphabets: tuple[Counter[str], Counter[str]]
    languages: tuple[str, str] | None
    validation: list[tuple[str, str]]
    holdout: Holdout | None
    # For "training" and "validation": the number of pairs and a hash of their text, but not where they lie.
    identity: dict[str, str]

    @property
    def scripts_overlap(self) -> bool:
        """Whether most letters of each side are common on the other, so that the two can share their pieces."""
        letters = [{c: n for c, n in side.items() if c.isalpha()} for side in self.alphabets]
        source, target = ({c: n / sum(side.values()) for c, n in side.items()} for side in letters)
        return sum(min(share, target.get(letter, 0.0)) for letter, share in source.items()) > 0.3

    def training_rows(self, label: str, on_skip: OnSkip | None = None) -> Iterator[Row]:
        """Read the corpus again, without the held-out pairs."""
        for row in counted(self.corpus.rows(on_skip), label, self.pairs):
            if self.holdout is None or not self.holdout.contains(row.source):
                yield row
            elif on_skip is not None:
                on_skip(Skipped(row.file, row.line, "its source is held out for validation"))


def survey_corpus(corpus: Corpus, validation: Corpus | None, seed: int) -> Survey:
    held: list[tuple[str, str]] = []
    if validation is not None:
        report = SkipReport()
        held = [(row.source, row.target) for row in validation.rows(report)]
        for line in report.summary():
            say(f"Validation data: {line}")
        if warning := check_direction("the corpus", corpus.languages, "the validation data", validation.languages):
            say(warning)

    holdout = Holdout(seed) if validation is None else None
    digest, pairs, source_bytes, target_bytes = hashlib.sha256(), 0, 0, 0
    alphabets: tuple[Counter[str], Counter[str]] = Counter(), Counter()
    for source, target, _, _ in counted(corpus.rows(), "Reading"):
        encoded = source.encode(), target.encode()
        digest.update(b"%b\0%b\0" % encoded)
        pairs += 1
        source_bytes += len(encoded[0])
        target_bytes += len(encoded[1])
        if pairs <= _ALPHABET_PAIRS or pairs % 64 == 0:
            alphabets[0].update(source)
            alphabets[1].update(target)
        if holdout is not None:
            holdout.offer(source, target)

    if holdout is not None and not (held := holdout.pairs()):
        raise DataError("The corpus has one distinct source sentence, so none can be held out. Add more pairs.")
    identity = {"training": _identity(pairs, digest.hexdigest()), "validation": _identity_of(held)}
    told = corpus.languages
    languages = told if told and all(re.fullmatch(r"[\w-]+", code) for code in told) else None
    return Survey(corpus, pairs, (source_bytes, target_bytes), alphabets, languages, held, holdout, identity)


def _identity(pairs: int, digest: str) -> str:
    return f"{pairs:,} pairs (SHA-256 {digest[:16]})"


def _identity_of(pairs: list[tuple[str, str]]) -> str:
    text = "".join(f"{source}\0{target}\0" for source, target in pairs)
    return _identity(len(pairs), hashlib.sha256(text.encode()).hexdigest())
