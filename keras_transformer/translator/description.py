"""What a stored model of any kind is, read without TensorFlow and without running the model."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keras_transformer.decoding.options import DEFAULT_BEAM
from keras_transformer.errors import reading_model
from keras_transformer.models.bert.config import BertConfig
from keras_transformer.runtime.checksum import verify_saved_model
from keras_transformer.runtime.limits import max_bytes
from keras_transformer.runtime.metadata import METADATA_FILE, Metadata
from keras_transformer.runtime.opening import is_export, open_export
from keras_transformer.text.stage.patterns import protected_kinds
from keras_transformer.text.tokenizer import Tokenizer
from keras_transformer.translator.archive import BERT_CLASS, checked_shape, read_archive, translator_config
from keras_transformer.translator.loading import existing_model, keras_file


@dataclass(frozen=True, kw_only=True)
class Description:
    """A field is None where the model has no such thing, or an export is too old to say."""

    format: str
    size: int
    """In bytes."""
    precision: str
    stored_as: str | None = None
    """The type of the weights in a `.keras` file, if they are widened when it is loaded."""
    model: str | None
    """The model's class."""
    parameters: int | None
    shape: dict[str, Any] | None
    max_length: int
    max_bytes: int | None = None
    length_ratio: int | None = None
    languages: tuple[str, ...] | None = None
    target_languages: tuple[str, ...] = ()
    prompt: str | None = None
    split: bool | None = None
    protect: tuple[str, ...] | None = None
    """The kinds of span that the text stage protects. None for an export that has no stage inside."""
    glossary_terms: int = 0
    shortlist: int | None = None
    beam: int | None = None
    sha256: str | None = None
    """An export's own checksum, which it has just been found to match."""


def describe(model: Path) -> Description:
    path = existing_model(model)
    if not is_export(path):
        with reading_model(file := keras_file(path)):
            return _of_keras_file(file)
    if path.is_dir():
        with reading_model(path):
            size = sum(file.stat().st_size for file in path.rglob("*") if file.is_file())
            checksum, metadata = verify_saved_model(path), Metadata.from_json((path / METADATA_FILE).read_bytes())
            return dataclasses.replace(_of_metadata(metadata, "saved_model", size, "float32"), sha256=checksum)
    export = open_export(path)
    found = _of_metadata(export.metadata, "tflite", path.stat().st_size, _tflite_precision(path))
    return dataclasses.replace(found, sha256=export.checksum)


def _of_metadata(metadata: Metadata, file_format: str, size: int, precision: str) -> Description:
    shared = {field.name for field in dataclasses.fields(Description)} & vars(metadata).keys()
    fields: dict[str, Any] = {name: getattr(metadata, name) for name in shared} | {
        "target_languages": metadata.target_languages.choices,
        "glossary_terms": len(metadata.glossary),
    }
    return Description(format=file_format, size=size, precision=precision, **fields)


def _of_keras_file(file: Path) -> Description:
    archive = read_archive(file)
    stored, parameters, weight_type = archive.config, archive.weights.parameters, archive.weights.main_dtype
    size, precision = file.stat().st_size, "float32"
    if stored["registered_name"] == BERT_CLASS:
        shape = stored["config"]["config"]
        archive.weights.check_count(BertConfig(**shape).count_parameters())
        return Description(
            format="keras",
            size=size,
            precision=precision,
            model="Bert",
            parameters=parameters,
            shape=shape,
            max_length=shape["max_length"],
        )
    config = translator_config(stored)
    model, source = config["model"], Tokenizer.from_config(config["tokenizers"][0])
    model_shape = checked_shape(archive)
    metadata = Metadata(
        languages=config["languages"] and tuple(config["languages"]),
        beam=DEFAULT_BEAM,
        max_length=config["max_length"],
        max_bytes=max_bytes(config["max_length"]),
        target_languages=source.target_languages,
        prompt=source.prompt,
        split=config.get("split", True),
        protect=protected_kinds(config.get("protect"), config["languages"], config.get("split", True)),
        length_ratio=config["length_ratio"],
        model=model.get("class_name", "Transformer"),
        parameters=parameters,
        shape=None if model_shape is None else dataclasses.asdict(model_shape),
    )
    found = _of_metadata(metadata, "keras", size, precision)
    return dataclasses.replace(found, stored_as=None if weight_type == precision else weight_type)


def _tflite_precision(path: Path) -> str:
    from ai_edge_litert import schema_py_generated as schema

    model = schema.Model.GetRootAs(path.read_bytes())
    graphs = map(model.Subgraphs, range(model.SubgraphsLength()))
    types = {graph.Tensors(index).Type() for graph in graphs for index in range(graph.TensorsLength())}
    return "int4" if schema.TensorType.INT4 in types else "int8" if schema.TensorType.INT8 in types else "float32"
