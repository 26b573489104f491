"""Back-translation (Sennrich et al. 2016): a model for the other direction gives sources to text that has none."""

import hashlib
import itertools
import json
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import regex

from keras_transformer.base.atomic import atomic_path, remove_partial_writes
from keras_transformer.base.cores import usable_cores
from keras_transformer.base.terminal import counted, printable, say
from keras_transformer.data.corpus import read_pairs
from keras_transformer.data.skipped import Skipped, SkipReport
from keras_transformer.errors import DataError, SettingsError, TrainingError
from keras_transformer.runtime.results import Status
from keras_transformer.training.exclusion import REASON_EXCLUDED, Exclusion
from keras_transformer.training.preparation import weights_identity
from keras_transformer.training.run_folder import RunFolder
from keras_transformer.training.settings import FREE, MOST_WEIGHT, parse_weights
from keras_transformer.training.survey import Survey, identity_of
from keras_transformer.training.text_file import Line, TextFile
from keras_transformer.translator.loading import load_keras_translator
from keras_transformer.translator.translator import Translator

# An interruption loses at most one part.
PART_LINES = 10_000
# By default, an epoch has at most about this many back-translated pairs for each real one.
_SYNTHETIC_FOR_EACH_REAL = 2
_MOST_THREADS = 8
# A weak model's typical failure: whole words three times in a row, or any characters in a script without spaces.
_LOOP = regex.compile(
    r"\b(\p{L}.{0,30}?)(?:\s\1){2}\b"
    r"|([\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=Complex_Context}]\p{L}{0,15}?)\2{2}"
)

Fit = Callable[[Survey, Mapping[str, Any], RunFolder], None]


@dataclass(frozen=True)
class TargetText:
    """Sentences in the target language, and the given settings of the model that translates them back."""

    files: Sequence[TextFile]
    reverse_settings: Mapping[str, Any]

    def __iter__(self) -> Iterator[Line]:
        return itertools.chain.from_iterable(self.files)


def with_back_translations(
    real: Survey, weights: Sequence[int] | None, text: TargetText, run: RunFolder, fit: Fit
) -> Survey:
    """Return the real pairs and the back-translated ones. `weights` ends with that of the latter.

    Once the run's own model has trained, the pairs are final, and a larger budget does not train the reverse model on.
    """
    if weights is not None and len(weights) != len(real.weights) + 1:
        raise SettingsError(
            f"There are {len(weights)} weights, but {len(real.weights) + 1} are needed: one for each of "
            f"{real.corpora[0].name}, and a last one for the back-translated pairs."
        )
    for first in (next(iter(file)) for file in text.files):
        if sum(bool(cell.strip()) for cell in first.cells) > 1:
            raise DataError(
                f"{first.file}, line {first.number}: it has several cells, like a table's row. "
                "--target-text takes one sentence on each line, so keep only that column."
            )
    identity = {
        "target text": identity_of((line.text for line in text), "lines"),
        "reverse model's settings": json.dumps(
            {name: value for name, value in text.reverse_settings.items() if name not in FREE}, sort_keys=True
        ),
    }
    pairs = run.back_translation / "pairs.jsonl"
    if not run.has_trained():
        reverse = _reverse_model(real, weights, text.reverse_settings, run.back_translation / "reverse", fit)
        _write_pairs(_translated(text, reverse, run.back_translation / "parts"), real, pairs)
    elif not pairs.exists():
        raise TrainingError(
            f"{run.path} holds a trained run, but not {pairs}. Restore that, or leave --target-text out if the run "
            "never had it, or use another --out."
        )
    mixed = replace(real, identity={**real.identity, **identity}, back_translated_file=str(pairs))
    mixed = mixed.extended(read_pairs(pairs, columns="source,target"), "back-translated data")
    return mixed.weighted(weights or _default_weights(real, synthetic_pairs=mixed.pairs - real.pairs))


def _default_weights(real: Survey, synthetic_pairs: int) -> list[int]:
    repeats = round(synthetic_pairs / real.pairs / _SYNTHETIC_FOR_EACH_REAL)
    real_weight = min(max(1, repeats), MOST_WEIGHT)
    return [real_weight] * len(real.weights) + [1]


def _reverse_model(
    real: Survey, weights: Sequence[int] | None, given: Mapping[str, Any], path: Path, fit: Fit
) -> Translator:
    if given.get("weights"):
        real = real.weighted(parse_weights(given["weights"]))
    elif weights is not None and len(set(weights[:-1])) > 1:
        real = real.weighted(weights[:-1])
    say(f"Back-translation needs a model for the other direction first, in {path}.")
    folder = RunFolder(path)
    with folder.claim():
        fit(real.reversed(), given, folder)
    return load_keras_translator(folder.model)


def _translated(text: TargetText, reverse: Translator, folder: Path) -> Iterator[tuple[Line, str | None]]:
    """Yield each line with its translation, or with None. A part is named by all that decides it, so none is stale."""
    folder.mkdir(exist_ok=True)
    remove_partial_writes(folder)
    model, used = weights_identity(reverse), set()
    lines = iter(counted(text, "Back-translating", sum(1 for _ in text)))
    while part := list(itertools.islice(lines, PART_LINES)):
        sentences = [line.text for line in part]
        path = folder / f"{hashlib.sha256(json.dumps([model, sentences]).encode()).hexdigest()[:16]}.json"
        if not path.exists():
            with atomic_path(path) as draft:
                draft.write_text(json.dumps(_search(reverse, sentences), ensure_ascii=False), encoding="utf-8")
        used.add(path)
        yield from zip(part, json.loads(path.read_text(encoding="utf-8")), strict=True)
    for stale in set(folder.glob("*.json")) - used:
        stale.unlink()


def _search(reverse: Translator, sentences: list[str]) -> list[str | None]:
    """Greedy search, since samples pay only where the reverse model had much data (Edunov et al. 2018)."""
    size = -(-len(sentences) // min(usable_cores(), _MOST_THREADS))
    shares = [sentences[start : start + size] for start in range(0, len(sentences), size)]
    with ThreadPoolExecutor(len(shares)) as pool:
        found = itertools.chain.from_iterable(pool.map(lambda share: reverse.search(share, beam=1), shares))
        return [best.text if best.status == Status.OK and best.text.strip() else None for (best,) in found]


def _write_pairs(translated: Iterator[tuple[Line, str | None]], real: Survey, path: Path) -> None:
    validation = Exclusion(itertools.chain.from_iterable(real.validation))
    report, kept, left_out = SkipReport(), 0, path.with_name("left-out.tsv")
    remove_partial_writes(path.parent)
    with (
        atomic_path(path) as pairs_draft,
        atomic_path(left_out) as listing_draft,
        pairs_draft.open("w", encoding="utf-8") as pairs,
        listing_draft.open("w", encoding="utf-8") as listing,
    ):
        listing.write("file\tline\treason\n")
        for line, source in translated:
            if reason := _fault(source, line.text, validation, real.excluded):
                report(Skipped(line.file, line.number, reason))
                listing.write(f"{printable(line.file)}\t{line.number}\t{reason}\n")
            else:
                pairs.write(json.dumps({"source": source, "target": line.text}, ensure_ascii=False) + "\n")
                kept += 1
    for message in report.summary():
        say(message)
    if not kept:
        raise TrainingError(
            f"No line of the target text gave a pair: see {left_out}. Check the text, or give a larger budget."
        )
    say(f"{path} has {kept:,} back-translated pairs." + (f" {left_out} lists the other lines." if report.count else ""))


def _fault(source: str | None, target: str, validation: Exclusion, excluded: Exclusion) -> str | None:
    if source is None:
        return "no complete back-translation"
    if validation.has_any(source, target):
        return "a side is a validation sentence"
    if excluded.has_any(source, target):
        return REASON_EXCLUDED
    if _numbers(source) != _numbers(target):  # Such a pair would teach the model to make numbers up.
        return "the back-translation changes a number"
    if _LOOP.search(source) and not _LOOP.search(target):
        return "the back-translation repeats itself"
    return None


def _numbers(text: str) -> list[list[int]]:
    """Return the digits of each number, whatever their script and the marks between them."""
    numbers = re.findall(r"\d+", re.sub(r"(?<=\d)[.,'’\s](?=\d)", "", text))
    return sorted([unicodedata.digit(digit) for digit in number] for number in numbers)
