"""`data dump` and `data check`: look at a corpus before training on it."""

from typing import Annotated

import typer

from keras_transformer.base.terminal import printable, printable_json, progress_bar, say
from keras_transformer.cli import corpus_options as corpus
from keras_transformer.cli.commands import add_command
from keras_transformer.cli.results import opened_output
from keras_transformer.data.languages import check_direction
from keras_transformer.data.skipped import SkipReport

app = typer.Typer(no_args_is_help=True, help="Look at a corpus before training on it.")


def dump(
    data: corpus.Data = None,
    source: corpus.Source = None,
    target: corpus.Target = None,
    columns: corpus.Columns = None,
    encoding: corpus.Encoding = None,
    separator: corpus.Separator = None,
    quoting: corpus.Quoting = None,
    header: corpus.Header = None,
    tfds: corpus.Tfds = None,
) -> None:
    """Print the pairs as they are read, as JSON lines."""
    skipped = SkipReport()
    pairs = corpus.CorpusFlags(columns, encoding, separator, quoting, header).open(data, source, target, tfds)
    with opened_output(None, [*(data or ()), *(source or ()), *(target or ())]) as file:
        for row in pairs.rows(skipped):
            file.write(f'{{"source": {printable_json(row.source)}, "target": {printable_json(row.target)}}}\n')
    for line in skipped.summary():
        say(line)


def check(
    data: corpus.Data = None,
    source: corpus.Source = None,
    target: corpus.Target = None,
    columns: corpus.Columns = None,
    encoding: corpus.Encoding = None,
    separator: corpus.Separator = None,
    quoting: corpus.Quoting = None,
    header: corpus.Header = None,
    tfds: corpus.Tfds = None,
    valid_data: corpus.ValidData = None,
    valid_source: corpus.ValidSource = None,
    valid_target: corpus.ValidTarget = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as one JSON object.")] = False,
) -> None:
    """Show the lengths of the pairs, and what is wrong with them, with counts and line numbers."""
    from keras_transformer.data.check import check_corpus  # Other commands need not wait for NumPy.

    reading = corpus.CorpusFlags(columns, encoding, separator, quoting, header)
    pairs = reading.open(data, source, target, tfds)
    validation = reading.open_validation(valid_data, valid_source, valid_target)
    if validation is not None:
        held_name = f"the validation data ({validation.name})"
        if warning := check_direction(pairs.name, pairs.languages, held_name, validation.languages):
            say(f"Warning: {warning}")
    with progress_bar("Checking pairs") as show:
        report = check_corpus(pairs, validation, show)
    print(printable_json(report.as_json()) if as_json else "\n".join(map(printable, report.as_lines())))


add_command(app, "dump", dump)
add_command(app, "check", check)
