"""`train`: from a corpus to a run folder."""

from pathlib import Path
from typing import Annotated

import typer

from keras_transformer.cli import corpus_options as corpus
from keras_transformer.cli.model_options import Imports, NoSplit, Prompt, Protect, TargetLanguage
from keras_transformer.cli.models import ModelOptions
from keras_transformer.errors import SettingsError
from keras_transformer.training.process import tune_process
from keras_transformer.training.settings import gather_reverse_settings, gather_settings, model_config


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
    weights: Annotated[
        str | None, typer.Option(metavar="A,B", help="How often an epoch has each corpus, in their order, such as 4,1.")
    ] = None,
    target_text: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Sentences in the target language alone, to back-translate and learn from."),
    ] = None,
    reverse_config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Other settings for the model that back-translates, in TOML.")
    ] = None,
    exclude: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Leave out each pair that has a sentence of this file, such as a test set."),
    ] = None,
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
    from keras_transformer.training.text_file import TextFile

    if target_language is not None and start_from is None:
        raise SettingsError("--target-language is for fine-tuning a multilingual model with --from. Leave it out.")
    if prompt is not None and start_from is None:
        raise SettingsError("--prompt is for fine-tuning with --from. A new model has no use for one, so leave it out.")
    if target_text and start_from is not None:
        raise SettingsError(
            "--target-text trains new models. To fine-tune on such text, translate it with a model for the other "
            "direction, and pass the two files with --source and --target."
        )
    if reverse_config is not None and not target_text:
        raise SettingsError("--reverse-config is for back-translation. Add --target-text, or leave it out.")
    options = ModelOptions(target_language, prompt, no_split, modules)
    flags = {"preset": preset, "steps": steps, "epochs": epochs, "minutes": minutes, "seed": seed, "protect": protect}
    flags |= {"languages": languages, "weights": weights, "split": False if no_split else None}
    given = gather_settings(config, assignments or [], flags)
    reverse_settings = gather_reverse_settings(given, reverse_config)
    texts = [TextFile(path, encoding) for path in target_text or []]
    reading = corpus.CorpusFlags(columns, encoding, separator, quoting, header)
    excluded = [sentence for path in exclude or [] for sentence in reading.sentences_in(path)]
    pairs = reading.open(data, source, target, tfds)
    validation = reading.open_validation(valid_data, valid_source, valid_target)
    has_no_lanes = start_from or given.get("xla") or given.get("cpu_devices", 1) > 1
    tune_process(None if has_no_lanes else model_config(given, vocabulary_size=2).width)
    options.start_keras()
    from keras_transformer.pretrained.piece_vectors import read_piece_vectors
    from keras_transformer.training import run
    from keras_transformer.training.back_translation import TargetText

    run.train(
        pairs,
        validation,
        out,
        given,
        start_from,
        target_language,
        prompt,
        excluded=excluded,
        target_text=TargetText(texts, reverse_settings) if texts else None,
        read_vectors=read_piece_vectors,
    )
