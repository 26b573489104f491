"""`translate`: one line out for each line in, or a document with its text translated."""

import io
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from keras_transformer.base.model_paths import DEFAULT, DEFAULT_EXPORT, PACKAGED, locate_model
from keras_transformer.base.terminal import printable_json, say
from keras_transformer.cli.corpus_options import Encoding
from keras_transformer.cli.glossary_file import open_glossary
from keras_transformer.cli.model_options import (
    Beam,
    Glossary,
    Imports,
    ModelOrDefault,
    NoSplit,
    Prompt,
    Protect,
    TargetLanguage,
)
from keras_transformer.cli.models import ModelOptions
from keras_transformer.cli.results import Output, opened_output
from keras_transformer.data.lines import read_lines
from keras_transformer.decoding.options import DEFAULT_BEAM, NO_OPTIONS, SearchOptions, choose_beam
from keras_transformer.documents.formats import format_of
from keras_transformer.errors import SettingsError
from keras_transformer.runtime.results import Translation

if TYPE_CHECKING:
    from keras_transformer.documents.document import Document

Format = Annotated[
    Literal["text", "html", "markdown", "srt", "vtt", "po", "xliff", "android"] | None,
    typer.Option("--format", help="The input's format. The default follows from its suffix, and is otherwise text."),
]


def _option(metavar: str, description: str) -> Any:
    return typer.Option(metavar=metavar, help=description)


def translate(
    context: typer.Context,
    model: ModelOrDefault = None,
    input_file: Annotated[Path | None, typer.Option("--input", metavar="FILE", help="Default: standard input.")] = None,
    text: Annotated[str | None, _option("TEXT", "Translate this, in place of a file or standard input.")] = None,
    output: Output = None,
    input_format: Format = None,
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
    threads: Annotated[int | None, _option("N", "For a .tflite file: threads for each batch. Default: 1.")] = None,
) -> None:
    """Translate text, one line for each line, or a document such as a web page, subtitles or a catalogue."""
    from keras_transformer.runtime.streaming import LineTranslator

    _refuse_text_as_argument(context.args, model if text is None and input_file is None else None)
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
    name = "--text" if text is not None else str(input_file or "standard input")
    document, lines = None, None
    if document_format := _document_format(input_format, input_file, needs_lines=as_json or prefix_file is not None):
        document = _read_document(input_file, text, name, document_format, encoding)
    elif text is None:
        lines = read_lines(input_file or sys.stdin.buffer, encoding=encoding, keep_invalid=True)
    prefixes = prefix if prefix_file is None else list(read_lines(prefix_file, encoding=encoding))
    count = 1 if n_best is None else n_best
    choose_beam(beam, count, options)  # A mistake in these is found before the model is loaded.
    model_options = ModelOptions(target_language, prompt, no_split, modules, protect, open_glossary(glossary, encoding))
    other_search = beam not in (None, DEFAULT_BEAM) or count != 1 or options != NO_OPTIONS
    needs_keras = other_search or prefixes is not None or prompt is not None
    source = (input_file or sys.stdin) if text is None else None
    with opened_output(output, [source, prefix_file, glossary, model, *map(Path, modules or ())]) as file:
        opened = model_options.open(_model_to_open(model, needs_keras), threads)
        if document:
            from keras_transformer.runtime.documents import translated_text

            new_text, refusals = translated_text(opened, document, say, beam, options, prefix=prefix)
            file.write(new_text)
            refused = len(refusals)
        else:
            translator = LineTranslator(opened, beam, count, options, prefixes)
            for results in translator.translate(lines or _texts(text or "", opened.split), name):
                for found in results:
                    print(_as_json(found, n_best is not None) if as_json else found[0].text, file=file)
                file.flush()
            refused = translator.refused
    if refused:
        raise typer.Exit(1)


def _model_to_open(model: Path | None, needs_keras: bool) -> Path:
    """The default model runs as its export wherever that can do the job, since it starts without TensorFlow."""
    if model is None or (model == DEFAULT and not model.exists()):
        return PACKAGED[DEFAULT if needs_keras else DEFAULT_EXPORT]
    return model


def _refuse_text_as_argument(stray_words: list[str], model: Path | None) -> None:
    """The text may come after the model, or in its place."""
    advice = 'Give a text with --text "...", or a file with --input FILE.'
    if stray_words:
        raise SettingsError(f'"{" ".join(stray_words)[:60]}" is not expected after the model. {advice}')
    # `Path.exists` would raise an error for a text that is too long for a file's name.
    if model and not os.path.exists(locate_model(model)):  # noqa: PTH110
        raise SettingsError(
            f"{model} does not exist. Name a run folder, a .keras file, a SavedModel or a .tflite file. {advice}"
        )


def _document_format(chosen: str | None, input_file: Path | None, needs_lines: bool) -> str | None:
    """Return None for plain text."""
    if chosen is None:
        return format_of(input_file) if input_file and not needs_lines else None
    if chosen != "text" and needs_lines:
        raise SettingsError(
            f"--json, --n-best and --prefix-file work line by line. Leave them out for --format {chosen}."
        )
    return None if chosen == "text" else chosen


def _read_document(file: Path | None, text: str | None, name: str, format: str, encoding: str | None) -> "Document":
    from keras_transformer.documents.document import Document

    if text is not None:
        return Document(io.BytesIO(text.encode("utf-8", "surrogatepass") + b"\n"), name, format, "utf-8")
    if file is None:
        return Document(sys.stdin.buffer, name, format, encoding)
    with file.open("rb") as opened:
        return Document(opened, name, format, encoding)


def _texts(text: str, split: bool) -> list[str]:
    """`--text` is read like a file, line by line, unless the model takes each text whole."""
    return text.removesuffix("\n").split("\n") if split else [text]


def _as_json(found: list[Translation], n_best: bool) -> str:
    entries = [{"translation": text, "score": score, "status": int(status)} for text, score, status in found]
    return printable_json({**entries[0], "n_best": entries} if n_best else entries[0])
