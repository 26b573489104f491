"""`import`: a Marian (OPUS-MT) checkpoint as one of our translators."""

from pathlib import Path
from typing import Annotated

import typer

from keras_transformer.base.terminal import say
from keras_transformer.cli.model_options import Imports, TargetLanguage
from keras_transformer.cli.models import start_keras
from keras_transformer.errors import ModelError


def import_model(
    checkpoint: Annotated[
        str, typer.Argument(metavar="NAME_OR_DIR", help="A folder, or a hub name such as Helsinki-NLP/opus-mt-zh-en.")
    ],
    out: Annotated[Path, typer.Option(metavar="MODEL.keras", help="The file to write.")],
    target_language: TargetLanguage = None,
    modules: Imports = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file at --out.")] = False,
) -> None:
    """Turn a Marian (OPUS-MT) checkpoint into a model that translates, fine-tunes and exports."""
    if out.suffix != ".keras" or out.is_dir():
        raise ModelError(f"--out {out} must name a file that ends in .keras.")
    if out.exists() and not force:
        raise ModelError(f"{out} exists. Choose another path, or replace it with --force.")
    start_keras(modules)
    from keras_transformer.pretrained.marian.importer import load_marian

    translator = load_marian(checkpoint, target_language=target_language)
    translator.save(out)
    direction = f", from {' to '.join(translator.languages)}" if translator.languages else ""
    say(f"Wrote {out}: {translator.model.count_params():,} parameters{direction}.")
    languages = translator.target_languages
    if languages.undecided:
        say(f"When you use it, pass --target-language with one of: {', '.join(languages.choices)}.")
