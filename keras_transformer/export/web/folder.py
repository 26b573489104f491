"""Fill a folder with the page and its model, given a finished `.tflite` file."""

from importlib import resources
from pathlib import Path

from keras_transformer.export.destination import WEB_MODEL, WEB_PAGE_FILES
from keras_transformer.export.litert.flatbuffer import Flatbuffer
from keras_transformer.export.web.fixed_shapes import add_padded_signature
from keras_transformer.runtime.opening import open_export


def fill_folder(folder: Path, tflite_file: Path) -> None:
    """Write the page's files into `folder`. `tflite_file` may be the folder's own model, which is then replaced."""
    content = _model_for_page(tflite_file)
    (folder / WEB_MODEL).write_bytes(content)
    page = resources.files("keras_transformer.export.web") / "page"
    for name in WEB_PAGE_FILES:
        (folder / name).write_bytes((page / name).read_bytes())


def _model_for_page(tflite_file: Path) -> bytes:
    """Return the final bytes of the page's model."""
    file = Flatbuffer(tflite_file.read_bytes())
    add_padded_signature(file, open_export(tflite_file).metadata.max_bytes)
    return file.to_bytes()
