"""`export`: a SavedModel, a TFLite file or a web page from a trained model."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from keras_transformer.base.terminal import say
from keras_transformer.cli.glossary_file import open_glossary
from keras_transformer.cli.model_options import Glossary, Imports, NoSplit, Prompt, Protect, TargetLanguage
from keras_transformer.cli.models import ModelOptions
from keras_transformer.data.lines import read_lines
from keras_transformer.decoding.options import DEFAULT_BEAM
from keras_transformer.errors import SettingsError
from keras_transformer.export.destination import check_destination


def export(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A run folder, a .keras file, zh-en or starter.")],
    artefact_format: Annotated[
        Literal["saved_model", "tflite", "web"], typer.Option("--format", help="For TF Serving, phones or a browser.")
    ],
    out: Annotated[Path, typer.Option(metavar="PATH", help="The folder, or the .tflite file, to write.")],
    beam: Annotated[int, typer.Option(metavar="N", help="The beam size to build in; 1 is greedy.")] = DEFAULT_BEAM,
    quantize: Annotated[
        Literal["int8", "int4"] | None,
        typer.Option(
            help="For tflite and web: int8 is a quarter of the size, and faster. int4 is smaller still, and needs "
            "LiteRT 1.3 or later."
        ),
    ] = None,
    samples: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Source sentences to check the export on. Default: the run's samples.txt."),
    ] = None,
    target_language: TargetLanguage = None,
    prompt: Prompt = None,
    no_split: NoSplit = False,
    modules: Imports = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier export at --out.")] = False,
    glossary: Glossary = None,
    protect: Protect = None,
    shortlist: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="For tflite and web: sentences in the target language, one on each line. The file then writes only "
            "their usual pieces and those of its source, which is faster with a large vocabulary.",
        ),
    ] = None,
) -> None:
    """Write a text-in, text-out artefact that needs none of this package, if it translates like the model."""
    for flag, value in (("--quantize", quantize), ("--shortlist", shortlist)):
        if value and artefact_format == "saved_model":
            raise SettingsError(f"{flag} is for --format tflite or web. Leave it out for a SavedModel.")
    check_destination(out, artefact_format, force)
    sentences = _read_samples(samples, model)
    corpus = None if shortlist is None else read_lines(shortlist)
    options = ModelOptions(target_language, prompt, no_split, modules, protect, open_glossary(glossary))
    translator = options.open_keras(model)
    from keras_transformer import export as writers

    if artefact_format == "tflite":
        report = writers.tflite(
            translator, out, beam=beam, quantize=quantize, samples=sentences, shortlist=corpus, overwrite=force
        )
    elif artefact_format == "web":
        from keras_transformer.export.web.writer import web_page

        report = web_page(
            translator, out, beam=beam, quantize=quantize, samples=sentences, shortlist=corpus, overwrite=force
        )
    else:
        report = writers.saved_model(translator, out, beam=beam, samples=sentences, overwrite=force)
    say(f"Wrote {out} (beam {beam}): {report}.")
    if artefact_format == "web":
        say("To open the page, run this in that folder: npm install && python -m http.server --bind 127.0.0.1")
    if translator.target_languages.undecided:
        say(
            "It has no target language of its own, so each text must start with >>CODE<<, or it gets status 2. To "
            f"build one in, pass --target-language. The choices are: {', '.join(translator.target_languages.choices)}."
        )


def _read_samples(file: Path | None, model: Path) -> list[str] | None:
    from keras_transformer.training.run_folder import RunFolder

    if file is not None:
        return list(read_lines(file))
    run = RunFolder(model if model.is_dir() else model.parent)
    if model in (run.path, run.model) and run.samples.exists():
        return [line for line in read_lines(run.samples) if line.strip()] or None
    return None
