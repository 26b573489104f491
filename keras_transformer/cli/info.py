"""`info`: what a model is, without loading TensorFlow."""

import dataclasses
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from keras_transformer.base.terminal import printable
from keras_transformer.cli.model_options import Imports, Model, NoSplit
from keras_transformer.models.config import IMPORT_FIELDS, TransformerConfig

if TYPE_CHECKING:
    from keras_transformer.translator.description import Description

_ALWAYS_SHOWN = ("encoder_layers", "decoder_layers", "width", "inner_width", "num_heads")


def info(
    model: Model,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    # Every command that takes a model takes these two. They do not change what a file stores.
    no_split: NoSplit = False,
    modules: Imports = None,
) -> None:
    """Show a model's languages, prompt, shape, size, limits, beam and precision."""
    from keras_transformer.translator.description import describe

    found = describe(model)
    if as_json:
        print(json.dumps(dataclasses.asdict(found)))
        return
    for label, value in _rows(found):
        print(f"{label:<11}{printable(value)}")


def _rows(found: "Description") -> Iterator[tuple[str, str]]:
    yield "format", found.format
    yield "languages", " to ".join(found.languages) if found.languages else "not named"
    if found.target_languages:
        yield "targets", ", ".join(found.target_languages)
    yield "prompt", f'"{found.prompt}"' if found.prompt else "none"
    yield "model", found.model or "not recorded"
    if found.shape is not None:
        yield "shape", " ".join(f"{name}={_as_setting(value)}" for name, value in _notable(found).items())
    yield "size", f"{found.size / 1e6:.1f} MB" + (f", {found.parameters:,} parameters" if found.parameters else "")
    yield "precision", found.precision + (f", stored as {found.stored_as}" if found.stored_as else "")
    yield "limits", _limits(found)
    if found.split is not None:
        yield "sentences", "translated one by one" if found.split else "not split: each text goes to the model whole"
    if found.split:
        no_stage = "only when run from Python: export it again to put the text stage inside"
        yield "protects", no_stage if found.protect is None else ", ".join(found.protect) or "nothing"
    if found.glossary_terms:
        yield "glossary", f"{found.glossary_terms:,} terms"
    if found.shortlist:
        yield "shortlist", f"{found.shortlist:,} pieces, and those of the source"
    if found.beam is not None:
        yield "beam", f"{found.beam}, {'by default' if found.format == 'keras' else 'built in'}"
    if found.format != "keras":
        yield "checksum", f"{found.sha256}, verified" if found.sha256 else "none: export it again to get one"


def _limits(found: "Description") -> str:
    tokens, unit = f"{found.max_length:,} tokens", "a sentence" if found.split else "a text"
    if found.max_bytes is None:
        return f"{tokens} in {unit}"
    if found.split and found.format != "keras" and found.protect is not None:
        return f"{tokens} in a sentence, and {found.max_bytes:,} bytes in a text from an app"
    return f"{tokens} and {found.max_bytes:,} bytes in {unit}"


def _notable(found: "Description") -> dict[str, Any]:
    """Return the sizes, and what else departs from the paper's model."""
    return {
        name: value
        for name, value in (found.shape or {}).items()
        if name in _ALWAYS_SHOWN
        or (value != getattr(TransformerConfig, name, None) and "dropout" not in name and name not in IMPORT_FIELDS)
    }


def _as_setting(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
