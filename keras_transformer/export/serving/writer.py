"""The SavedModel: strings in, strings out, tokenised by TensorFlow Text."""

import functools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import tensorflow as tf

from keras_transformer.base.backend import require_tensorflow
from keras_transformer.decoding.options import DEFAULT_BEAM, choose_beam
from keras_transformer.export.destination import check_destination
from keras_transformer.export.serving.graph import ServingGraph
from keras_transformer.export.serving.warmup import write_warmup
from keras_transformer.export.verify import ExportCheck, Report
from keras_transformer.runtime.checksum import write_sums
from keras_transformer.runtime.metadata import METADATA_FILE
from keras_transformer.text.stage.program import TextStage
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.translator.translator import Translator

_Requests = dict[str, dict[str, str]]  # Each signature's inputs.


def saved_model(
    translator: Translator,
    path: str | os.PathLike[str],
    *,
    beam: int = DEFAULT_BEAM,
    samples: Sequence[str] | None = None,
    glossary: Mapping[str, str] | None = None,
    overwrite: bool = False,
) -> Report:
    """Write a SavedModel folder with warm-up requests for TF Serving, atomically.

    The signatures `serving_default` (beam search) and `greedy` map `text` string[batch] to `translation`
    string[batch], `score` float32[batch] and `status` int32[batch]. `n_best` gives the same as [batch, beam], and
    `count` int32[batch]. `score` maps `text` and `translation` to `score` and `status`.
    The first two take any text, through the text stage with the translator's `protect` and this `glossary`. The other
    two take one plain sentence.

    The folder is written only if it translates `samples`, by default text made from the vocabulary, like the
    translator. The samples are not stored.
    """
    require_tensorflow("Export")
    beam = choose_beam(beam)
    check_destination(Path(path), "saved_model", overwrite)
    check, requests = ExportCheck(translator, beam, samples, glossary=glossary), _warmup_requests(translator)
    write = functools.partial(_write, translator.for_inference(), translator.stage(glossary), beam, requests)
    return check.write(Path(path), write, requests)


def _write(translator: Translator, stage: TextStage | None, beam: int, requests: _Requests, folder: Path) -> None:
    graph = ServingGraph(translator.graph(), beam)
    signatures = graph.signatures(stage, translator.max_bytes)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(graph.module, str(folder), signatures=signatures, options=options)
    (folder / METADATA_FILE).parent.mkdir()
    (folder / METADATA_FILE).write_bytes(translator.metadata(beam, stage).to_json())
    write_sums(folder)
    write_warmup(folder, requests)  # These have no checksum, so that a user may put in their own.


def _warmup_requests(translator: Translator) -> _Requests:
    source, translation = map(_warmup_text, translator.tokenizers)
    text = {"text": translator.target_languages.example(source)}
    # A server sets the text stage up when a text first needs it, as one of two lines does.
    lines = {"text": f"{text['text']}\n{source}"} if translator.split else text
    return {"serving_default": lines, "greedy": lines, "n_best": text, "score": {**text, "translation": translation}}


def _warmup_text(tokenizer: Tokenizer) -> str:
    """Return a few pieces of the vocabulary. Warm-up requests ship with the model, so they hold no one's sentences."""
    return tokenizer.decode(range(tokenizer.vocabulary_size - 4, tokenizer.vocabulary_size))
