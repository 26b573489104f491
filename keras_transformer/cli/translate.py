"""`translate`: one line out for each line in."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, TextIO

import typer

from keras_transformer.atomic import atomic_path
from keras_transformer.cli.corpus_options import Encoding
from keras_transformer.cli.model_options import Beam, Model
from keras_transformer.data.lines import read_lines
from keras_transformer.errors import SettingsError
from keras_transformer.translation import Translation


def translate(
    model: Model,
    input_file: Annotated[Path | None, typer.Option("--input", metavar="FILE", help="Default: standard input.")] = None,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: standard output.")] = None,
    beam: Beam = None,
    n_best: Annotated[int | None, typer.Option(metavar="N", help="List the N best translations. Needs --json.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON lines with the score and the status.")] = False,
    encoding: Encoding = None,
) -> None:
    """Translate text, one line for each line."""
    from keras_transformer.export.artefacts import open_artefact
    from keras_transformer.export.streaming import LineTranslator

    if n_best is not None and not as_json:
        raise SettingsError("--n-best needs --json, since plain output has one translation a line.")
    lines = read_lines(input_file or sys.stdin.buffer, encoding=encoding, keep_invalid=True)
    if input_file and output and output.is_file() and output.samefile(input_file):
        raise SettingsError(f"--output {output} would replace the input. Name another file.")
    count = 1 if n_best is None else n_best
    with _opened(output) as file:
        translator = LineTranslator(*open_artefact(model, beam, count), count)
        for results in translator.translate(lines, str(input_file or "standard input")):
            for options in results:
                print(_as_json(options, n_best is not None) if as_json else options[0].text, file=file)
            file.flush()
    if translator.refused:
        raise typer.Exit(1)


def _as_json(options: list[Translation], n_best: bool) -> str:
    entries = [{"translation": text, "score": score, "status": int(status)} for text, score, status in options]
    return json.dumps({**entries[0], "n_best": entries} if n_best else entries[0], ensure_ascii=False)


@contextmanager
def _opened(output: Path | None) -> Iterator[TextIO]:
    if output is None:
        yield sys.stdout
        return
    if output.is_dir() or (output.exists() and output.suffix in (".keras", ".tflite", ".pb")):
        raise SettingsError(f"--output {output} is a folder or a model. Name a text file.")
    with atomic_path(output) as draft, draft.open("a", encoding="utf-8", newline="\n") as file:
        yield file
