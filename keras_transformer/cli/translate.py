"""`translate`: one line out for each line in."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from keras_transformer.base.model_paths import packaged_starter
from keras_transformer.cli.corpus_options import Encoding
from keras_transformer.cli.model_options import (
    Beam,
    Glossary,
    Imports,
    ModelOrStarter,
    NoSplit,
    Prompt,
    Protect,
    TargetLanguage,
)
from keras_transformer.cli.models import ModelOptions, read_glossary
from keras_transformer.cli.results import Output, opened_output
from keras_transformer.data.lines import read_lines
from keras_transformer.decoding.options import SearchOptions, choose_beam
from keras_transformer.errors import SettingsError
from keras_transformer.runtime.results import Translation


def _option(metavar: str, description: str) -> Any:
    return typer.Option(metavar=metavar, help=description)


def translate(
    model: ModelOrStarter = None,
    input_file: Annotated[Path | None, typer.Option("--input", metavar="FILE", help="Default: standard input.")] = None,
    text: Annotated[str | None, _option("TEXT", "Translate this, in place of a file or standard input.")] = None,
    output: Output = None,
    beam: Beam = None,
    n_best: Annotated[int | None, _option("N", "List the N best translations, or N samples. Needs --json.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON lines with the score and the status.")] = False,
    encoding: Encoding = None,
    target_language: TargetLanguage = None,
    prompt: Prompt = None,
    no_split: NoSplit = False,
    modules: Imports = None,
    glossary: Glossary = None,
    protect: Protect = None,
    prefix: Annotated[str | None, _option("TEXT", "Start every translation with this text.")] = None,
    prefix_file: Annotated[Path | None, _option("FILE", "Start each translation with its line of this file.")] = None,
    min_length: Annotated[int, _option("N", "The fewest tokens in a translated sentence.")] = 1,
    max_length: Annotated[int | None, _option("N", "The most. The default follows the source's length.")] = None,
    no_repeat_ngram: Annotated[int | None, _option("N", "Never repeat a run of N tokens in a sentence.")] = None,
    temperature: Annotated[float | None, _option("T", "Sample. 1 is the model as it is, and less is safer.")] = None,
    top_k: Annotated[int | None, _option("K", "Sample among the K likeliest tokens.")] = None,
    top_p: Annotated[float | None, _option("P", "Sample among the likeliest tokens that add up to P.")] = None,
    seed: Annotated[int | None, _option("N", "Draw the same samples every time.")] = None,
) -> None:
    """Translate text, one line for each line."""
    from keras_transformer.runtime.streaming import LineTranslator

    if n_best is not None and not as_json:
        raise SettingsError("--n-best needs --json, since plain output has one translation a line.")
    if text is not None and input_file is not None:
        raise SettingsError("Give --text or --input, not both.")
    if prefix is not None and prefix_file is not None:
        raise SettingsError("Give --prefix or --prefix-file, not both.")
    options = SearchOptions(
        min_length=min_length,
        max_length=max_length,
        no_repeat_ngram=no_repeat_ngram,
        temperature=temperature,
        top_k=top_k,
        top_p=top_p,
        seed=seed,
    )
    name, lines = "--text", None
    if text is None:
        name = str(input_file or "standard input")
        lines = read_lines(input_file or sys.stdin.buffer, encoding=encoding, keep_invalid=True)
    prefixes = prefix if prefix_file is None else list(read_lines(prefix_file, encoding=encoding))
    count = 1 if n_best is None else n_best
    choose_beam(beam, count, options)  # A mistake in these is found before the model is loaded.
    model_options = ModelOptions(target_language, prompt, no_split, modules, protect, read_glossary(glossary, encoding))
    with opened_output(output, [input_file, prefix_file, glossary]) as file:
        opened = model_options.open(model or packaged_starter())
        translator = LineTranslator(opened, beam, count, options, prefixes)
        for results in translator.translate(lines or _texts(text or "", opened.split), name):
            for found in results:
                print(_as_json(found, n_best is not None) if as_json else found[0].text, file=file)
            file.flush()
    if translator.refused:
        raise typer.Exit(1)


def _texts(text: str, split: bool) -> list[str]:
    """`--text` is read like a file, line by line, unless the model takes each text whole."""
    return text.removesuffix("\n").split("\n") if split else [text]


def _as_json(found: list[Translation], n_best: bool) -> str:
    entries = [{"translation": text, "score": score, "status": int(status)} for text, score, status in found]
    return json.dumps({**entries[0], "n_best": entries} if n_best else entries[0], ensure_ascii=False)
