"""`data dump` and `data check`: look at a corpus before training on it."""

import json
import sys

import typer

from keras_transformer.cli.corpus_options import Columns, Data, Encoding, Source, Target, Tfds, open_corpus
from keras_transformer.data.skipped import SkipReport
from keras_transformer.terminal import say

app = typer.Typer(no_args_is_help=True, help="Look at a corpus before training on it.")


@app.command()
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
