"""`evaluate`: BLEU and chrF of a model on a test set, alone or beside another model."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from keras_transformer.base.terminal import printable
from keras_transformer.cli.corpus_options import Encoding
from keras_transformer.cli.model_options import Beam, Imports, Model, NoSplit, Prompt, TargetLanguage
from keras_transformer.cli.models import ModelOptions
from keras_transformer.data.lines import read_aligned_lines
from keras_transformer.errors import DataError

if TYPE_CHECKING:
    from keras_transformer.training.metrics import Estimate

_METRICS = (("BLEU", "bleu", "signature"), ("chrF", "chrf", "chrf_signature"))


def evaluate(
    model: Model,
    source: Annotated[Path, typer.Option(metavar="FILE", help="Source sentences, one on each line.")],
    target: Annotated[Path, typer.Option(metavar="FILE", help="Their reference translations, line for line.")],
    beam: Beam = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    encoding: Encoding = None,
    target_language: TargetLanguage = None,
    prompt: Prompt = None,
    no_split: NoSplit = False,
    modules: Imports = None,
    tokenize: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="sacreBLEU's tokenizer for BLEU, such as 13a, intl, zh, char or none. Default: by the script.",
        ),
    ] = None,
    confidence: Annotated[bool, typer.Option("--confidence", help="Add 95% confidence intervals.")] = False,
    compare: Annotated[
        Path | None,
        typer.Option(metavar="OTHER", help="Score this model too, and test the difference by paired bootstrap."),
    ] = None,
) -> None:
    """Translate a test set and score it with sacreBLEU."""
    from keras_transformer.runtime.streaming import LineTranslator
    from keras_transformer.training.metrics import bootstrap, check_tokenizer, score_translations

    if tokenize is not None:
        check_tokenizer(tokenize)
    sources, references = read_aligned_lines(source, target, encoding)
    for path, lines in ((source, sources), (target, references)):
        if not any(line.strip() for line in lines):
            raise DataError(f"{path} has no text, so there is nothing to score.")
    models = [model] if compare is None else [model, compare]
    options = ModelOptions(target_language, prompt, no_split, modules)
    translators = [LineTranslator(options.open(path), beam) for path in models]
    systems = []
    for path, translator in zip(models, translators, strict=True):
        groups = translator.translate(sources, f"{path}: {source}" if compare else str(source))
        systems.append([found[0].text for results in groups for found in results])
    report: dict[str, Any]
    if confidence or compare:
        first, *others = bootstrap(systems, references, tokenize)
        report = _fields(first, "mean", "ci") | {key: first[metric].signature for _, metric, key in _METRICS}
        if others:
            report["compare"] = _fields(others[0], "mean", "ci", "difference", "p_value")
    else:
        report = score_translations(systems[0], references, tokenize)._asdict()
    if as_json:
        print(json.dumps(report))
    elif compare:
        print(printable(str(model)), *_lines(report), printable(str(compare)), *_lines(report["compare"]), sep="\n")
    else:
        print(*_lines(report), sep="\n")
    if any(translator.refused for translator in translators):
        raise typer.Exit(1)


def _fields(estimates: "dict[str, Estimate]", *names: str) -> dict[str, Any]:
    """Return flat keys: `bleu`, `bleu_mean` and so on."""
    scores = {metric: estimate.score for metric, estimate in estimates.items()}
    return scores | {f"{metric}_{name}": getattr(estimates[metric], name) for metric in estimates for name in names}


def _lines(report: dict[str, Any]) -> list[str]:
    lines = []
    for label, metric, signature in _METRICS:
        parts = [f"{label} {report[metric]:5.2f}"]
        if f"{metric}_ci" in report:
            parts.append(f"(95%: {report[f'{metric}_mean']:.2f} ± {report[f'{metric}_ci']:.2f})")
        if f"{metric}_p_value" in report:
            parts.append(f"difference {report[f'{metric}_difference']:+.2f}, p = {report[f'{metric}_p_value']:.4f}")
        else:
            parts.append(report[signature])
        lines.append("  ".join(parts))
    return lines
