"""The entry point: registers the commands and turns a user's mistake into one line."""

import sys

import typer

from keras_transformer.cli import data
from keras_transformer.errors import KerasTransformerError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.add_typer(data.app, name="data")


def main() -> None:
    try:
        app()
    except KerasTransformerError as error:
        sys.exit(f"error: {error}")
