"""The export check: an export is moved to its path only if it translates sample sentences like its model."""

import re
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sacrebleu.metrics import CHRF

from keras_transformer.base.atomic import atomic_path
from keras_transformer.errors import DataError, ModelError, first_line
from keras_transformer.models.copies import precision_of
from keras_transformer.runtime.exported import ExportedTranslator
from keras_transformer.runtime.opening import open_export
from keras_transformer.runtime.results import Translation
from keras_transformer.text.random_text import random_texts
from keras_transformer.text.target_languages import tag
from keras_transformer.translator.translator import Translator

MOST_SAMPLES = 100
_GENERATED_SAMPLES, _GENERATED_TOKENS = 20, 12

# In float32 only a near tie can change a translation.
LEAST_IDENTICAL = 0.9
# Rounded weights change many of a weak model's translations, but leave them alike and about as probable.
LEAST_CHRF = 40.0
MOST_SCORE_DRIFT = 0.1


@dataclass(frozen=True)
class Report:
    """An export's size, and how its translations of the samples compare with those of its model."""

    size: int
    """In bytes."""
    samples: int
    identical: int
    """The samples with the same translation and status."""
    chrf: float
    """The mean chrF of a translation against the model's, from 0 to 100."""
    score_drift: float
    """The median difference of the scores, relative to the model's score where that is below -1."""

    def __str__(self) -> str:
        return (
            f"{self.size / 1e6:.1f} MB; {self.identical} of {self.samples} sample translations equal the model's, "
            f"chrF between them is {self.chrf:.1f}, and scores differ by {self.score_drift:.1%}"
        )


class ExportCheck:
    """Holds the translations of the very translator that the user gave, never those of a copy."""

    def __init__(
        self,
        translator: Translator,
        beam: int,
        samples: Sequence[str] | None = None,
        quantized: bool = False,
        glossary: Mapping[str, str] | None = None,
        shortlisted: bool = False,
    ) -> None:
        texts = _generated(translator) if samples is None else _usable(samples)
        self._sentences = [translator.target_languages.example(text, number) for number, text in enumerate(texts)]
        self._expected = [found[0] for found in translator.search(self._sentences, beam, glossary=glossary)]
        if not any(map(_needed_the_model, self._expected)):
            raise DataError(
                "No sample reaches the model: each is refused, or copied as it is. Give short sentences, in UTF-8."
            )
        # An export of a half-precision model is in float32, so there too one of the two has rounded numbers.
        self._rounded = quantized or shortlisted or precision_of(translator.model) != "float32"
        # A shortlist shares the probability of all other pieces out among its own.
        self._keeps_scores = not shortlisted
        self._advice = "Export without quantisation" if quantized else "Please report this, with the model's settings"
        if shortlisted:
            self._advice = "Give the shortlist more text in the target language, or export without one"
        if self._rounded and samples is None:
            self._advice = (
                "The samples were random pieces, on which a model has many near ties. Give real sentences with "
                f"--samples FILE (in Python, samples=). If it still fails, {self._advice[0].lower()}{self._advice[1:]}"
            )

    def write(
        self, path: Path, write: Callable[[Path], object], warmup: Mapping[str, Mapping[str, str]] | None = None
    ) -> Report:
        """Call `write` with a temporary path, try the result, and move it to `path` or raise ModelError.

        `warmup` is a SavedModel's inputs by signature. TF Serving does not load a version on which one of them fails.
        """
        with atomic_path(path) as draft:
            write(draft)
            try:
                export = open_export(draft)
                export.warm_up(warmup or {})
                found = [translate(self._sentences) for translate in export.execution_modes()]
                _check_stage(export, self._sentences[0])
            except ModelError as error:
                cause = first_line(error.__cause__ or error)
                raise ModelError(f"{path} was not written: the export does not run ({cause}).") from error
            size = sum(file.stat().st_size for file in (draft, *draft.rglob("*")) if file.is_file())
            reports = [_compare(translations, self._expected, size) for translations in found]
            for report in reports:
                if need := _unmet_need(report, self._rounded, self._keeps_scores):
                    raise ModelError(f"{path} was not written: {report}. An export needs {need}. {self._advice}.")
        return reports[0]


def _check_stage(export: ExportedTranslator, sample: str) -> None:
    """The samples may all be plain sentences, which go past the export's text stage."""
    if export.metadata.has_stage:
        code, rest = export.target_languages.split(sample)
        text = f"{tag(code)}1. <b>{rest}</b>\n\n{rest} 🙂"
        (own,), ((in_python,),) = export.translate_as_an_app([text]), export.search([text])
        if _layout(own.text) != _layout(in_python.text):
            raise ModelError(f"its text stage gives {own.text!r} in place of {in_python.text!r}")


def _layout(text: str) -> list[str]:
    return re.findall("^1\\. |</?b>|\n|🙂$", text)


def _unmet_need(report: Report, rounded: bool, keeps_scores: bool) -> str | None:
    if not rounded and report.identical < LEAST_IDENTICAL * report.samples:
        return f"{LEAST_IDENTICAL:.0%} equal translations"
    if report.chrf < LEAST_CHRF:
        return f"a chrF of {LEAST_CHRF:.0f}"
    if keeps_scores and report.score_drift > MOST_SCORE_DRIFT:
        return f"scores within {MOST_SCORE_DRIFT:.0%}"
    return None


def _needed_the_model(translation: Translation) -> bool:
    return translation.score != 0


def _compare(found: list[Translation], expected: list[Translation], size: int) -> Report:
    """A sample that both refuse or copy says nothing about the weights, so it does not count."""
    pairs = [pair for pair in zip(found, expected, strict=True) if any(map(_needed_the_model, pair))]
    chrf = CHRF()
    same = [(ours.text, ours.status) == (model.text, model.status) for ours, model in pairs]
    likeness = [
        100.0 if ours.text == model.text else chrf.sentence_score(ours.text, [model.text]).score
        for ours, model in pairs
    ]
    drifts = [abs(ours.score - model.score) / max(1, -model.score) for ours, model in pairs]
    drift = float(np.median(np.nan_to_num(drifts, nan=np.inf, posinf=np.inf)))
    return Report(size, len(pairs), sum(same), statistics.fmean(likeness), drift)


def _usable(samples: Sequence[str]) -> list[str]:
    if isinstance(samples, str) or not all(isinstance(sample, str) for sample in samples):
        raise DataError("samples is a list of source sentences, each a str.")
    if not (sentences := [sample for sample in samples if sample.strip()]):
        raise DataError("The samples hold no sentence. Give some, or leave the option out.")
    return sentences[:MOST_SAMPLES]


def _generated(translator: Translator) -> list[str]:
    """Return strings of random pieces, drawn by their probabilities, that fit the model's length limit.

    The pieces have only letters and digits, since the text stage would split at punctuation, or copy it.
    """
    tokenizer, generator = translator.source_tokenizer, np.random.default_rng(0)
    counts = generator.integers(1, _GENERATED_TOKENS + 1, _GENERATED_SAMPLES)
    texts = random_texts(tokenizer.model_proto, counts, generator)
    room = translator.max_length - max(map(len, tokenizer.prompt_table.rows))
    return [tokenizer.decode(tokenizer.segment(text)[:room]) for text in texts]
