"""The arguments that name a model and its search."""

from pathlib import Path
from typing import Annotated

import typer

Model = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A run folder, a .keras file, a SavedModel folder or a .tflite file.")
]
Beam = Annotated[
    int | None,
    typer.Option(metavar="N", help="The beam size; 1 is greedy. The default is 4, or what an export was made with."),
]
