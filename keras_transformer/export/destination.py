"""Where an export may be written."""

from pathlib import Path

from keras_transformer.base.model_paths import RUN_RECORD
from keras_transformer.errors import ModelError

WEB_MODEL = "model.tflite"
WEB_PAGE_FILES = ("index.html", "page.js", "translator.js", "worker.js", "package.json")
# What npm and macOS add to a web export. Any other file is the user's own, and replacing the folder would delete it.
_WEB_LEFTOVERS = ("node_modules", "package-lock.json", ".DS_Store")


def check_destination(path: Path, artefact_format: str, overwrite: bool) -> None:
    """Refuse to replace anything unasked, and even when asked, anything but an export of the same format."""
    if artefact_format == "tflite":
        if path.suffix != ".tflite":
            raise ModelError(f"{path}: the name of a TFLite file ends in .tflite.")
        same_kind = path.is_file()
    else:
        if path.is_dir() and not any(path.iterdir()):
            return
        if artefact_format == "web":
            same_kind = all((path / name).is_file() for name in (WEB_MODEL, *WEB_PAGE_FILES))
            known = (WEB_MODEL, *WEB_PAGE_FILES, *_WEB_LEFTOVERS)
            if same_kind and (own := sorted(file.name for file in path.iterdir() if file.name not in known)):
                raise ModelError(f"{path} holds {own[0]}, which no export wrote, so it stays. Choose another path.")
        else:
            same_kind = (path / "saved_model.pb").exists() and not (path / RUN_RECORD).exists()
    if path.exists() and not same_kind:
        raise ModelError(f"{path} exists and is not a {artefact_format} export, so it stays. Choose another path.")
    if path.exists() and not overwrite:
        raise ModelError(f"{path} exists. Choose another path, or replace it with --force (overwrite=True in Python).")
