"""`attention`: heat maps of one sentence's attention weights."""

import logging
from pathlib import Path
from typing import Annotated, Literal

import typer

from keras_transformer.base.destinations import check_output
from keras_transformer.base.terminal import say
from keras_transformer.cli.model_options import Imports, NoSplit, Prompt, TargetLanguage
from keras_transformer.cli.models import ModelOptions
from keras_transformer.errors import SettingsError


def attention(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A run folder, a .keras file, zh-en or starter.")],
    text: Annotated[str, typer.Argument(metavar="TEXT", help="One sentence.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The .png or .svg file to write.")],
    kind: Annotated[
        Literal["cross", "encoder", "decoder"],
        typer.Option(help="From the translation to the source, or either side's self-attention."),
    ] = "cross",
    layer: Annotated[int | None, typer.Option(metavar="N", help="Counted from 1. Default: the last.")] = None,
    head: Annotated[int | None, typer.Option(metavar="N", help="Counted from 1. Default: a map for each.")] = None,
    translation: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Follow this translation. Default: the model's own.")
    ] = None,
    target_language: TargetLanguage = None,
    prompt: Prompt = None,
    no_split: NoSplit = False,
    modules: Imports = None,
) -> None:
    """Draw what a model attends to in one sentence, and print the translation."""
    if out.suffix.lower() not in (".png", ".svg") or out.is_dir():
        raise SettingsError(f"--out {out} is not a picture's name. Name a .png or .svg file.")
    check_output(out, [model])
    translator = ModelOptions(target_language, prompt, no_split, modules).open_keras(model)
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # It reports on its font cache and on fonts' weights.
    from keras_transformer.inspection.heat_maps import draw_attention
    from keras_transformer.inspection.weights import attention_weights

    weights = attention_weights(translator, text, translation)
    if missing := draw_attention(weights, out, kind, layer, head):
        say(
            f"Warning: no installed font has {' '.join(sorted(missing))}, so the picture shows their code points. "
            "Install Noto Sans CJK for Chinese, Japanese and Korean (apt install fonts-noto-cjk), Noto Sans for other "
            "scripts (fonts-noto-core) or Symbola for emoji (fonts-symbola), and run this again."
        )
    print(weights.translation)
    say(f"Wrote {out}.")
