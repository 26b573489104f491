"""The TFLite file: UTF-8 bytes in and out, with tokenizer, search and detokenizer in builtin operators."""

import dataclasses
import functools
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

from keras_transformer.base.backend import require_tensorflow
from keras_transformer.decoding.options import DEFAULT_BEAM, choose_beam
from keras_transformer.errors import ModelError, SettingsError, first_line
from keras_transformer.export.destination import check_destination
from keras_transformer.export.litert.converter import convert, with_builtins
from keras_transformer.export.litert.passes.int4 import quantize_blocks
from keras_transformer.export.litert.passes.int8 import quantize_weights
from keras_transformer.export.litert.passes.speed import Rewrite, rewrites_for, speed_up
from keras_transformer.export.litert.shortlist import Shortlist
from keras_transformer.export.verify import ExportCheck, Report
from keras_transformer.translator.graph import TranslationGraph
from keras_transformer.translator.translator import Translator


def tflite(
    translator: Translator,
    path: str | os.PathLike[str],
    *,
    beam: int = DEFAULT_BEAM,
    quantize: Literal["int8", "int4"] | None = None,
    samples: Sequence[str] | None = None,
    glossary: Mapping[str, str] | None = None,
    shortlist: Iterable[str] | None = None,
    overwrite: bool = False,
) -> Report:
    """Write one `.tflite` file, atomically, that needs nothing but the stock LiteRT runtime.

    Its signatures are `translate` (`text` uint8[n] to `translation` uint8[m], `score`, `status`), `translate_ids`
    (`ids` int32[n] to `translation_ids` int32[m], `score`, `status`) and `metadata` (to `json` uint8[k]).
    `translate` takes any text: the text stage is built in, with the translator's `protect` and this `glossary`.

    `quantize="int8"` stores each weight matrix in a quarter of the space, and "int4" all but the embeddings in a
    seventh, for LiteRT 1.3 or later. The file is written only if it translates `samples`, by default text made from the
    vocabulary, like the translator.

    `shortlist` is a corpus of sentences in the target language. The file then chooses only among their usual pieces and
    those of each source, which is faster with a large vocabulary, and changes some translations and all scores.
    """
    require_tensorflow("Export")
    beam = choose_beam(beam)
    if quantize not in (None, "int8", "int4"):
        raise SettingsError(f'quantize is "int8", "int4" or None, not {quantize!r}.')
    check_destination(Path(path), "tflite", overwrite)
    graph, stage = translator.for_inference().graph(), translator.stage(glossary)
    pieces = None if shortlist is None else Shortlist.of(graph, shortlist)
    check = ExportCheck(translator, beam, samples, quantize is not None, glossary, shortlisted=pieces is not None)
    metadata = dataclasses.replace(translator.metadata(beam, stage), shortlist=len(pieces.usual) if pieces else None)
    converted = convert(graph, metadata, stage, pieces)

    def write(rewrites: Sequence[Rewrite], draft: Path) -> None:
        draft.write_bytes(finish(converted, graph, rewrites, quantize, pieces))

    rewrites = rewrites_for(graph)
    try:
        return check.write(Path(path), functools.partial(write, rewrites))
    except (ModelError, LookupError, TypeError, ValueError, AttributeError) as error:  # Or a rewrite itself failed.
        if not rewrites:
            raise
        cause = first_line(error).removeprefix(f"{path} was not written: ")
    report = check.write(Path(path), functools.partial(write, ()))
    warnings.warn(f"{path} has the plain graph, which is slower, since the optimised one failed: {cause}", stacklevel=2)
    return report


def finish(
    converted: bytes,
    graph: TranslationGraph,
    rewrites: Sequence[Rewrite],
    quantize: str | None,
    shortlist: Shortlist | None = None,
) -> bytes:
    """Return the converter's file after the optional passes."""
    file = with_builtins(converted)
    speed_up(file, rewrites)
    if quantize == "int4":
        output_layer = {(len(shortlist.usual), graph.adapter.model.config.width)} if shortlist else set()
        quantize_blocks(file, embedding_shapes(graph) | output_layer)
    if quantize:
        quantize_weights(file, embedding_shapes(graph))
    return file.to_bytes()


def embedding_shapes(graph: TranslationGraph) -> set[tuple[int, ...]]:
    """Return the shapes of the weights that have a row for each id. Other tables, such as of sines, stay float32."""
    fewest_rows = min(graph.source.vocabulary_size, graph.target.vocabulary_size)
    shapes = (tuple(weight.shape) for weight in graph.adapter.model.weights)
    return {shape for shape in shapes if len(shape) == 2 and shape[0] >= fewest_rows}
