"""`train`: from a corpus to a run folder."""

from pathlib import Path
from typing import Annotated

import typer

from keras_transformer.cli import corpus_options as corpus
from keras_transformer.cli.model_options import Imports, NoSplit, Prompt, Protect, TargetLanguage
from keras_transformer.cli.models import ModelOptions
from keras_transformer.errors import SettingsError
from keras_transformer.training.process import tune_process
from keras_transformer.training.settings import gather_settings, model_config


def train(
    out: Annotated[Path, typer.Option(metavar="RUN", help="The run's folder. The same command resumes it.")],
    data: corpus.Data = None,
    source: corpus.Source = None,
    target: corpus.Target = None,
    columns: corpus.Columns = None,
    encoding: corpus.Encoding = None,
    separator: corpus.Separator = None,
    quoting: corpus.Quoting = None,
    header: corpus.Header = None,
    tfds: corpus.Tfds = None,
    valid_data: corpus.ValidData = None,
    valid_source: corpus.ValidSource = None,
    valid_target: corpus.ValidTarget = None,
    preset: Annotated[str | None, typer.Option(metavar="NAME", help="tiny (the default), small, base or big.")] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Settings in TOML.")] = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a setting. May be repeated.")
    ] = None,
    steps: Annotated[int | None, typer.Option(metavar="N", help="Train for this many updates.")] = None,
    epochs: Annotated[int | None, typer.Option(metavar="N", help="Train for this many passes over the data.")] = None,
    minutes: Annotated[float | None, typer.Option(metavar="M", help="Train this long, over all starts.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Seeds everything random. Default: 1.")] = None,
    start_from: Annotated[
        Path | None, typer.Option("--from", metavar="MODEL", help="Fine-tune this run folder or .keras file.")
    ] = None,
    languages: Annotated[str | None, typer.Option(metavar="A,B", help="The language codes, such as zh,en.")] = None,
    target_language: TargetLanguage = None,
    prompt: Prompt = None,
    no_split: NoSplit = False,
    modules: Imports = None,
    protect: Protect = None,
) -> None:
    """Train a translator. With no budget, training ends when validation stops improving."""
    if target_language is not None and start_from is None:
        raise SettingsError("--target-language is for fine-tuning a multilingual model with --from. Leave it out.")
    if prompt is not None and start_from is None:
        raise SettingsError("--prompt is for fine-tuning with --from. A new model has no use for one, so leave it out.")
    options = ModelOptions(target_language, prompt, no_split, modules)
    flags = {"preset": preset, "steps": steps, "epochs": epochs, "minutes": minutes, "seed": seed, "protect": protect}
    given = gather_settings(
        config, assignments or [], {**flags, "languages": languages, "split": False if no_split else None}
    )
    reading = corpus.CorpusFlags(columns, encoding, separator, quoting, header)
    pairs = reading.open(data, source, target, tfds)
    validation = reading.open_validation(valid_data, valid_source, valid_target)
    has_no_lanes = start_from or given.get("xla") or given.get("cpu_devices", 1) > 1
    tune_process(None if has_no_lanes else model_config(given, vocabulary_size=2).width)
    options.start_keras()
    from keras_transformer.training import run

    run.train(pairs, validation, out, given, start_from, target_language, prompt)
