"""Where a command's lines of results go."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, TextIO

import typer

from keras_transformer.base.atomic import atomic_path
from keras_transformer.base.destinations import File, check_output, is_among
from keras_transformer.errors import SettingsError

Output = Annotated[Path | None, typer.Option("--output", metavar="FILE", help="Default: standard output.")]


@contextmanager
def opened_output(output: Path | None, inputs: Sequence[File | None]) -> Iterator[TextIO]:
    """Give standard output, or a file that appears once it is whole. It replaces no input and no model."""
    if output is None:
        if is_among(sys.stdout, inputs):
            raise SettingsError("Standard output is redirected to the input. Redirect it to another file.")
        yield sys.stdout
        return
    check_output(output, inputs)
    with atomic_path(output) as draft, draft.open("a", encoding="utf-8", newline="\n") as file:
        yield file
