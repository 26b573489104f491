"""`score`: how likely a model finds each pair of a corpus."""

import itertools
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from keras_transformer.base.terminal import printable, printable_json, say
from keras_transformer.cli import corpus_options as corpus
from keras_transformer.cli.model_options import Imports, Model, NoSplit, Prompt, TargetLanguage
from keras_transformer.cli.models import ModelOptions
from keras_transformer.cli.results import Output, opened_output
from keras_transformer.data.languages import check_direction
from keras_transformer.data.skipped import Skipped, SkipReport
from keras_transformer.runtime.results import Scored, Status

if TYPE_CHECKING:
    from keras_transformer.data.corpus import Row

_PAIRS = 4000


def score(
    model: Model,
    data: corpus.Data = None,
    source: corpus.Source = None,
    target: corpus.Target = None,
    columns: corpus.Columns = None,
    encoding: corpus.Encoding = None,
    separator: corpus.Separator = None,
    quoting: corpus.Quoting = None,
    header: corpus.Header = None,
    tfds: corpus.Tfds = None,
    target_language: TargetLanguage = None,
    prompt: Prompt = None,
    no_split: NoSplit = False,
    modules: Imports = None,
    per_token: Annotated[
        bool, typer.Option("--per-token", help="Give the mean log-probability of a token, which suits a filter.")
    ] = False,
    output: Output = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON lines, with each pair's file and line.")] = False,
) -> None:
    """Print each pair after its score, with tabs between. A pair that is no translation scores low."""
    pairs = corpus.CorpusFlags(columns, encoding, separator, quoting, header).open(data, source, target, tfds)
    skipped, refused, escaped = SkipReport(), 0, 0
    inputs: list[Path] = [*(data or ()), *(source or ()), *(target or ())]
    with opened_output(output, [*inputs, model, *map(Path, modules or ())]) as file:
        scorer = ModelOptions(target_language, prompt, no_split, modules).open(model)
        rows = pairs.rows(skipped)
        may_reach_terminal = output is None or file.isatty()  # Also through a pipe, as with `| sort | head`.
        for number, group in enumerate(iter(lambda: list(itertools.islice(rows, _PAIRS)), [])):
            if number == 0:
                scorer.target_languages.ask(group[0].source)
                known = (scorer.languages[0], scorer.languages[1]) if scorer.languages else None
                if warning := check_direction(str(model), known, pairs.name, pairs.languages):
                    say(f"Warning: {warning}")
            for row, scored in zip(group, scorer.score_pairs([row[:2] for row in group], per_token), strict=True):
                if scored[:2] == (0.0, Status.OK):  # The best of all scores would pass every filter.
                    skipped(Skipped(row.file, row.line, "no visible text"))
                    continue
                if scored.status.refused:
                    say(f"{row.file}, line {row.line}: {scorer.explain_pair(row.source, row.target, scored.status)}.")
                    refused += 1
                shown = row
                if may_reach_terminal and not as_json:
                    shown = row._replace(source=printable(row.source), target=printable(row.target))
                    escaped += shown != row
                print(_as_json(row, scored) if as_json else _as_columns(shown, scored), file=file)
    if escaped:
        say(f"Note: pairs with control characters, printed as escapes: {escaped:,}. --output and --json keep them.")
    for line in skipped.summary():
        say(line)
    if refused:
        raise typer.Exit(1)


def _as_columns(row: "Row", scored: Scored) -> str:
    """A refused pair gets the lowest score, so that a filter does not take it for the best."""
    return f"{-math.inf if scored.status.refused else scored.score:.4f}\t{row.source}\t{row.target}"


def _as_json(row: "Row", scored: Scored) -> str:
    result = {"score": None if scored.status.refused else scored.score, "status": int(scored.status)}
    return printable_json(result | row._asdict())
