"""`evaluate`: BLEU and chrF of a model on a test set."""

import json
from pathlib import Path
from typing import Annotated

import typer

from keras_transformer.cli.corpus_options import Encoding
from keras_transformer.cli.model_options import Beam, Model
from keras_transformer.data.lines import read_aligned_lines
from keras_transformer.errors import DataError


def evaluate(
    model: Model,
    source: Annotated[Path, typer.Option(metavar="FILE", help="Source sentences, one on each line.")],
    target: Annotated[Path, typer.Option(metavar="FILE", help="Their reference translations, line for line.")],
    beam: Beam = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    encoding: Encoding = None,
) -> None:
    """Translate a test set and score it with sacreBLEU."""
    from keras_transformer.export.artefacts import open_artefact
    from keras_transformer.export.streaming import LineTranslator
    from keras_transformer.scoring import score_translations

    sources, references = read_aligned_lines(source, target, encoding)
    for path, lines in ((source, sources), (target, references)):
        if not any(line.strip() for line in lines):
            raise DataError(f"{path} has no text, so there is nothing to score.")
    translator = LineTranslator(*open_artefact(model, beam))
    translations = [options[0].text for results in translator.translate(sources, str(source)) for options in results]
    scores = score_translations(translations, references)
    if as_json:
        print(json.dumps(scores._asdict()))
    else:
        print(f"BLEU {scores.bleu:5.2f}  {scores.signature}\nchrF {scores.chrf:5.2f}  {scores.chrf_signature}")
    if translator.refused:
        raise typer.Exit(1)
