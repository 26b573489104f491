"""The arguments that name a model and its search."""

from pathlib import Path
from typing import Annotated

import typer

from keras_transformer.text.stage.patterns import DIGITS, KINDS

_MODELS = "A run folder, a .keras file, a SavedModel folder, a .tflite file, or zh-en or starter (Chinese to English)."
Model = Annotated[Path, typer.Argument(metavar="MODEL", help=_MODELS)]
ModelOrDefault = Annotated[Path | None, typer.Argument(metavar="[MODEL]", help=f"{_MODELS} Default: zh-en.")]
Beam = Annotated[
    int | None,
    typer.Option(metavar="N", help="The beam size; 1 is greedy. The default is 4, or what an export was made with."),
]
TargetLanguage = Annotated[
    str | None,
    typer.Option(metavar="CODE", help="For a multilingual model: the language for text that has no >>CODE<< tag."),
]
Prompt = Annotated[
    str | None,
    typer.Option(metavar="TEXT", help='Text that the model reads before each sentence, such as "summarize: ".'),
]
NoSplit = Annotated[
    bool, typer.Option("--no-split", help="Turn the text stage off: give each text to the model whole and as it is.")
]
Protect = Annotated[
    str | None,
    typer.Option(
        metavar="KINDS",
        help=f"What to keep from the model: all, none, or some of {','.join(KINDS)}. Add {DIGITS} for long numbers.",
    ),
]
Glossary = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Terms and the translations that they must get: two columns, as for --data."),
]
Imports = Annotated[
    list[str] | None,
    typer.Option(
        "--import",
        metavar="MODULE",
        help="First import this module or .py file, which registers your own Keras classes. May be repeated.",
    ),
]
