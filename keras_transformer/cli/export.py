"""`export`: a SavedModel or a TFLite file from a trained model."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from keras_transformer.export.destination import check_destination
from keras_transformer.quiet import import_tensorflow
from keras_transformer.terminal import say
from keras_transformer.translation import DEFAULT_BEAM


def export(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A run folder or a .keras file.")],
    artefact_format: Annotated[
        Literal["saved_model", "tflite"], typer.Option("--format", help="For TF Serving, or for phones.")
    ],
    out: Annotated[Path, typer.Option(metavar="PATH", help="The folder, or the .tflite file, to write.")],
    beam: Annotated[int, typer.Option(metavar="N", help="The beam size to build in; 1 is greedy.")] = DEFAULT_BEAM,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier export at --out.")] = False,
) -> None:
    """Write a text-in, text-out artefact that needs none of this package."""
    check_destination(out, artefact_format, force)
    import_tensorflow()
    from keras_transformer import export as writers
    from keras_transformer.translator_file import load_translator

    getattr(writers, artefact_format)(load_translator(model), out, beam=beam, overwrite=force)
    size = sum(path.stat().st_size for path in [out, *out.rglob("*")] if path.is_file())
    say(f"Wrote {out} ({size / 1e6:.1f} MB, beam {beam}).")
