"""The web export: a folder with a static page, the `.tflite` file that it runs, and `package.json`."""

import contextlib
import dataclasses
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from keras_transformer.base.atomic import atomic_path
from keras_transformer.errors import ModelError
from keras_transformer.export.destination import WEB_MODEL, check_destination
from keras_transformer.export.litert.writer import tflite
from keras_transformer.export.verify import Report
from keras_transformer.export.web.folder import fill_folder
from keras_transformer.translator.translator import Translator


def web_page(
    translator: Translator,
    path: Path,
    *,
    beam: int,
    quantize: Literal["int8", "int4"] | None,
    samples: Sequence[str] | None,
    shortlist: Iterable[str] | None = None,
    overwrite: bool,
) -> Report:
    """Write the folder, atomically. The settings, the check and the report are those of `tflite`."""
    check_destination(path, "web", overwrite)
    with atomic_path(path) as draft:
        draft.mkdir()
        model = draft / WEB_MODEL
        with _messages_naming(path, instead_of=model):
            report = tflite(translator, model, beam=beam, quantize=quantize, samples=samples, shortlist=shortlist)
            fill_folder(draft, model)
        return dataclasses.replace(report, size=model.stat().st_size)


@contextlib.contextmanager
def _messages_naming(path: Path, instead_of: Path) -> Iterator[None]:
    """Make errors and warnings name the path that the user gave, since the draft is gone when they are read."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            yield
    except ModelError as error:
        raise ModelError(str(error).replace(str(instead_of), str(path))) from error
    for warning in caught:
        warnings.warn(str(warning.message).replace(str(instead_of), str(path)), warning.category, stacklevel=4)
