"""Read and check a `.keras` file, which is a zip archive, without building its model or importing Keras."""

import io
import json
import shutil
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

from keras_transformer.base.format_version import check_format_version
from keras_transformer.base.memory import require_memory
from keras_transformer.errors import ModelError
from keras_transformer.models.config import MODEL_FORMAT_VERSION, TransformerConfig
from keras_transformer.models.stored_weights import StoredWeights

TRANSLATOR_CLASS, BERT_CLASS = "keras_transformer>Translator", "keras_transformer>Bert"
# A Transformer stores only these, unless it has layers of the user's own.
_PLAIN_KEYS = {"format_version", "name", "trainable", "dtype", "config"}
_CONFIG, _WEIGHTS = "config.json", "model.weights.h5"
# The configuration holds the vocabularies, at about 100 bytes for each piece.
_MOST_CONFIG_BYTES = 64 * 2**20
# Beyond that size, an archive may unpack to this many times its own. Trained weights hardly shrink at all.
_MOST_EXPANSION = 100


class Archive(NamedTuple):
    config: dict[str, Any]
    """The content of `config.json`."""
    weights: StoredWeights


def read_archive(file: Path) -> Archive:
    """Call it inside `reading_model`. It verifies each part's checksum, which Keras may read past."""
    with zipfile.ZipFile(file) as archive:
        _check_sizes(archive, file.stat().st_size)
        config, weights = json.load(_unpacked(archive, _CONFIG)), StoredWeights.read(_unpacked(archive, _WEIGHTS))
        for name in set(archive.namelist()) - {_CONFIG, _WEIGHTS}:
            _unpacked(archive, name)
    return Archive(config, weights)


def translator_config(stored: dict[str, Any]) -> dict[str, Any]:
    """Return the translator's own part of a `.keras` file's `config.json`."""
    if stored["registered_name"] != TRANSLATOR_CLASS:
        raise ModelError(f"It holds a {stored['class_name']}. Save Translator(model, tokenizers) instead.")
    return stored["config"]


def checked_shape(archive: Archive) -> TransformerConfig | None:
    """Return the shape of a translator's model, if that is a Transformer. Refuse one that its weights contradict."""
    model = translator_config(archive.config)["model"]
    is_plain = "class_name" not in model
    inner = model if is_plain else model["config"]
    # Only a Transformer, or a subclass of it, stores a format version and its fields.
    if not is_plain and not {"format_version", "config"} <= inner.keys():
        return None
    check_format_version("The model", inner["format_version"], MODEL_FORMAT_VERSION)
    shape = TransformerConfig(**inner["config"])
    if is_plain and inner.keys() <= _PLAIN_KEYS:
        archive.weights.check_count(shape.count_parameters())
    return shape


def _check_sizes(archive: zipfile.ZipFile, file_size: int) -> None:
    parts = archive.infolist()
    if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts):
        raise ValueError("it is compressed in an unusual way")  # `zipfile` cannot bound what the others unpack to.
    if (size := archive.getinfo(_CONFIG).file_size) > _MOST_CONFIG_BYTES:
        raise ValueError(f"its configuration unpacks to {size:,} bytes, and the limit is {_MOST_CONFIG_BYTES:,}")
    if (size := sum(part.file_size for part in parts)) > max(_MOST_CONFIG_BYTES, _MOST_EXPANSION * file_size):
        raise ValueError(f"its {file_size:,} bytes unpack to {size:,}")
    require_memory(size, "Reading it", "Use a larger machine.")


def _unpacked(archive: zipfile.ZipFile, name: str) -> io.BytesIO:
    """Copy in pieces, so that a part cannot unpack to more than it states. In place, each step back would be slow."""
    content = io.BytesIO()
    with archive.open(name) as part:
        shutil.copyfileobj(part, content)
    content.seek(0)
    return content
