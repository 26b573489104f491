"""Where a command's lines of results go."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, TextIO

import typer

from keras_transformer.base.atomic import atomic_path
from keras_transformer.errors import SettingsError

Output = Annotated[Path | None, typer.Option("--output", metavar="FILE", help="Default: standard output.")]


@contextmanager
def opened_output(output: Path | None, inputs: Iterable[Path | None]) -> Iterator[TextIO]:
    """Give standard output, or a file that appears once it is whole. It replaces no input and no model."""
    if output is None:
        yield sys.stdout
        return
    if output.is_file() and any(path and path.exists() and output.samefile(path) for path in inputs):
        raise SettingsError(f"--output {output} would replace the input. Name another file.")
    if output.is_dir() or (output.exists() and output.suffix in (".keras", ".tflite", ".pb")):
        raise SettingsError(f"--output {output} is a folder or a model. Name a text file.")
    with atomic_path(output) as draft, draft.open("a", encoding="utf-8", newline="\n") as file:
        yield file
