"""What a run trains on: its corpora with their sizes and weights, and the pairs that are held out or excluded."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from keras_transformer.base.terminal import counted, say
from keras_transformer.data.corpus import Corpus, rows_of_each_part
from keras_transformer.data.holdout import Holdout
from keras_transformer.data.languages import check_direction
from keras_transformer.data.skipped import OnSkip, Skipped, SkipReport
from keras_transformer.errors import DataError, SettingsError
from keras_transformer.training.exclusion import REASON_EXCLUDED, Exclusion

# The alphabets come from the first pairs and from every 64th after them.
_ALPHABET_PAIRS = 50_000


class TrainingRow(NamedTuple):
    """A pair, where it starts, and how often an epoch has it."""

    source: str
    target: str
    file: str
    line: int
    weight: int


@dataclass(frozen=True)
class Survey:
    corpora: tuple[Corpus, ...]
    weights: tuple[int, ...]  # One for each part of the corpora.
    pairs: int
    text_bytes: tuple[int, int]
    alphabets: tuple[Counter[str], Counter[str]]
    languages: tuple[str, str] | None
    validation: list[tuple[str, str]]
    holdout: Holdout | None
    excluded: Exclusion
    # For "training data", "validation data" and any other input: its size and a hash of its text, but not its place.
    identity: dict[str, str]
    is_reversed: bool = False
    back_translated_file: str | None = None  # Its sources are a model's output.

    @property
    def scripts_overlap(self) -> bool:
        """Whether most letters of each side are common on the other, so that the two can share their pieces."""
        letters = [{c: n for c, n in side.items() if c.isalpha()} for side in self.alphabets]
        source, target = ({c: n / sum(side.values()) for c, n in side.items()} for side in letters)
        return sum(min(share, target.get(letter, 0.0)) for letter, share in source.items()) > 0.3

    def training_rows(self, label: str, on_skip: OnSkip | None = None) -> Iterator[TrainingRow]:
        """Read the corpus again, without the pairs that are held out or excluded."""
        parts = [rows for corpus in self.corpora for rows in rows_of_each_part(corpus, on_skip)]
        weighted = ((row, weight) for rows, weight in zip(parts, self.weights, strict=True) for row in rows)
        for (source, target, file, line), weight in counted(weighted, label, self.pairs):
            if reason := self._reason_to_leave_out(source, target):
                if on_skip is not None:
                    on_skip(Skipped(file, line, reason))
            elif self.is_reversed:
                yield TrainingRow(target, source, file, line, weight)
            else:
                yield TrainingRow(source, target, file, line, weight)

    def _reason_to_leave_out(self, source: str, target: str) -> str | None:
        if self.holdout is not None and self.holdout.contains(source):
            return "its source is held out for validation"
        if self.excluded.has_any(source, target):
            return REASON_EXCLUDED
        return None

    def weighted(self, weights: Sequence[int]) -> Self:
        if len(weights) != len(self.weights):
            names = ", ".join(corpus.name for corpus in self.corpora)
            raise SettingsError(f"There are {len(weights)} weights for {len(self.weights)} corpora: {names}.")
        return replace(self, weights=tuple(weights))

    def reversed(self) -> Self:
        """Return the survey for a model that translates from the targets to the sources."""
        return replace(
            self,
            text_bytes=self.text_bytes[::-1],
            alphabets=self.alphabets[::-1],
            languages=self.languages and self.languages[::-1],
            validation=[(target, source) for source, target in self.validation],
            is_reversed=not self.is_reversed,
        )

    def extended(self, corpus: Corpus, name: str) -> Self:
        """Return the survey with a further corpus to train on, of which nothing is held out for validation."""
        tally = _Tally(corpus, None, Exclusion())
        return replace(
            self,
            corpora=(*self.corpora, corpus),
            weights=self.weights + (1,) * tally.parts,
            pairs=self.pairs + tally.pairs,
            text_bytes=(self.text_bytes[0] + tally.source_bytes, self.text_bytes[1] + tally.target_bytes),
            alphabets=(self.alphabets[0] + tally.alphabets[0], self.alphabets[1] + tally.alphabets[1]),
            identity={**self.identity, name: tally.identity},
        )


class _Tally:
    """Reads a corpus once, and offers `holdout` each pair that is not excluded."""

    def __init__(self, corpus: Corpus, holdout: Holdout | None, excluded: Exclusion) -> None:
        digest, pairs, source_bytes, target_bytes = hashlib.sha256(), 0, 0, 0
        self.alphabets: tuple[Counter[str], Counter[str]] = Counter(), Counter()
        self.excluded_pairs = 0
        for source, target, _, _ in counted(corpus.rows(), "Reading"):
            encoded = source.encode(), target.encode()
            digest.update(b"%b\0%b\0" % encoded)
            pairs += 1
            source_bytes += len(encoded[0])
            target_bytes += len(encoded[1])
            if pairs <= _ALPHABET_PAIRS or pairs % 64 == 0:
                self.alphabets[0].update(source)
                self.alphabets[1].update(target)
            if excluded.has_any(source, target):
                self.excluded_pairs += 1
            elif holdout is not None:
                holdout.offer(source, target)
        self.parts, self.pairs = len(rows_of_each_part(corpus)), pairs
        self.source_bytes, self.target_bytes = source_bytes, target_bytes
        self.identity = _identity(pairs, "pairs", digest.hexdigest())


def survey_corpus(corpus: Corpus, validation: Corpus | None, seed: int, excluded: Exclusion | None = None) -> Survey:
    excluded = excluded or Exclusion()
    held: list[tuple[str, str]] = []
    if validation is not None:
        report = SkipReport()
        held = [(row.source, row.target) for row in validation.rows(report)]
        for line in report.summary():
            say(f"Validation data: {line}")
        if warning := check_direction("the corpus", corpus.languages, "the validation data", validation.languages):
            say(warning)

    holdout = Holdout(seed) if validation is None else None
    tally = _Tally(corpus, holdout, excluded)
    if holdout is not None and not (held := holdout.pairs()):
        raise DataError("The corpus has one distinct source sentence, so none can be held out. Add more pairs.")
    identity = {"training data": tally.identity, "validation data": identity_of(map("\0".join, held), "pairs")}
    if excluded.wordings:
        identity["excluded text"] = identity_of(sorted(excluded.wordings), "sentences")
        say(f"--exclude names {len(excluded.wordings):,} sentences. {tally.excluded_pairs:,} pairs have one.")
    told = corpus.languages
    return Survey(
        corpora=(corpus,),
        weights=(1,) * tally.parts,
        pairs=tally.pairs,
        text_bytes=(tally.source_bytes, tally.target_bytes),
        alphabets=tally.alphabets,
        languages=told if told and all(re.fullmatch(r"[\w-]+", code) for code in told) else None,
        validation=held,
        holdout=holdout,
        excluded=excluded,
        identity=identity,
    )


def identity_of(texts: Iterable[str], unit: str) -> str:
    digest, count = hashlib.sha256(), 0
    for text in texts:
        digest.update(f"{text}\0".encode())
        count += 1
    return _identity(count, unit, digest.hexdigest())


def _identity(count: int, unit: str, digest: str) -> str:
    return f"{count:,} {unit} (SHA-256 {digest[:16]})"
