"""`data dump` and `data check`: look at a corpus before training on it."""

import json
import sys
from typing import Annotated

import typer

from keras_transformer.base.terminal import printable, progress_bar, say
from keras_transformer.cli.commands import add_command
from keras_transformer.cli.corpus_options import (
    Columns,
    Data,
    Encoding,
    Source,
    Target,
    Tfds,
    ValidData,
    ValidSource,
    ValidTarget,
    open_corpus,
    open_validation,
)
from keras_transformer.data.languages import check_direction
from keras_transformer.data.skipped import SkipReport

app = typer.Typer(no_args_is_help=True, help="Look at a corpus before training on it.")


def dump(
    data: Data = None,
    source: Source = None,
    target: Target = None,
    columns: Columns = None,
    encoding: Encoding = None,
    tfds: Tfds = None,
) -> None:
    """Print the pairs as they are read, as JSON lines."""
    skipped = SkipReport()
    encode = json.JSONEncoder(ensure_ascii=False).encode
    for row in open_corpus(data, source, target, columns, encoding, tfds).rows(skipped):
        sys.stdout.write(f'{{"source": {encode(row.source)}, "target": {encode(row.target)}}}\n')
    for line in skipped.summary():
        say(line)


def check(
    data: Data = None,
    source: Source = None,
    target: Target = None,
    columns: Columns = None,
    encoding: Encoding = None,
    tfds: Tfds = None,
    valid_data: ValidData = None,
    valid_source: ValidSource = None,
    valid_target: ValidTarget = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as one JSON object.")] = False,
) -> None:
    """Show the lengths of the pairs, and what is wrong with them, with counts and line numbers."""
    from keras_transformer.data.check import check_corpus  # Other commands need not wait for NumPy.

    corpus = open_corpus(data, source, target, columns, encoding, tfds)
    validation = open_validation(valid_data, valid_source, valid_target, columns, encoding)
    if validation is not None:
        held_name = f"the validation data ({validation.name})"
        if warning := check_direction(corpus.name, corpus.languages, held_name, validation.languages):
            say(f"Warning: {warning}")
    with progress_bar("Checking pairs") as show:
        report = check_corpus(corpus, validation, show)
    print(json.dumps(report.as_json()) if as_json else "\n".join(map(printable, report.as_lines())))


add_command(app, "dump", dump)
add_command(app, "check", check)
