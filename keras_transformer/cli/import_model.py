"""`import`: a T5 or Marian (OPUS-MT) checkpoint as one of our translators."""

from pathlib import Path
from typing import Annotated

import typer

from keras_transformer.base.terminal import say
from keras_transformer.cli.model_options import Imports, NoSplit, Prompt, Protect, TargetLanguage
from keras_transformer.cli.models import ModelOptions
from keras_transformer.errors import ModelError


def import_model(
    checkpoint: Annotated[
        str, typer.Argument(metavar="NAME_OR_DIR", help="A folder, or a hub name such as google-t5/t5-small.")
    ],
    out: Annotated[Path, typer.Option(metavar="MODEL.keras", help="The file to write.")],
    target_language: TargetLanguage = None,
    prompt: Prompt = None,
    no_split: NoSplit = False,
    modules: Imports = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file at --out.")] = False,
    protect: Protect = None,
) -> None:
    """Turn a T5 or Marian (OPUS-MT) checkpoint into a model that translates, fine-tunes and exports."""
    from keras_transformer.pretrained.checkpoint import Checkpoint
    from keras_transformer.pretrained.families import family_of, import_checkpoint

    options = ModelOptions(target_language, prompt, no_split, modules, protect)
    if out.suffix != ".keras" or out.is_dir():
        raise ModelError(f"--out {out} must name a file that ends in .keras.")
    if out.exists() and not force:
        raise ModelError(f"{out} exists. Choose another path, or replace it with --force.")
    opened = Checkpoint.open(checkpoint)
    if family_of(opened) == "bert":
        raise ModelError(f'{checkpoint} has the model_type "bert", which cannot translate. In Python, use load_bert.')
    options.start_keras()
    translator = import_checkpoint(opened, target_language, prompt, split=not no_split)
    translator.protect = protect
    translator.save(out)
    direction = f", from {' to '.join(translator.languages)}" if translator.languages else ""
    say(f"Wrote {out}: {translator.model.count_params():,} parameters{direction}.")
    languages = translator.target_languages
    if languages.undecided:
        say(f"When you use it, pass --prompt TEXT, or --target-language with one of: {', '.join(languages.choices)}.")
