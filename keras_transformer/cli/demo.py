"""`demo`: the whole path on a generated corpus."""

from pathlib import Path
from typing import Annotated

import typer

from keras_transformer.base.quiet import import_tensorflow
from keras_transformer.models.config import PRESETS
from keras_transformer.training.process import tune_process


def demo(out: Annotated[Path, typer.Option(metavar="DIR", help="Where the demo's files go.")] = Path("demo")) -> None:
    """Train on a synthetic corpus, translate new sentences and export both artefacts. It needs no network."""
    tune_process(PRESETS["tiny"]["width"])
    import_tensorflow()
    from keras_transformer.demo.walkthrough import run_demo

    run_demo(out)
