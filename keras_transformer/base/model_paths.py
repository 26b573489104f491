"""Where a model's file is: in a run folder, or in the package."""

import os
from pathlib import Path

RUN_MODEL, RUN_RECORD = "model.keras", "run.json"
STARTER = Path("starter")
# The default model, and its int8 export. Unlike the starter, a later release may improve them.
DEFAULT, DEFAULT_EXPORT = Path("zh-en"), Path("zh-en.tflite")

_PACKAGE = Path(__file__).parents[1]
PACKAGED = {
    STARTER: _PACKAGE / "starter/zh-en.keras",
    DEFAULT: _PACKAGE / "zh-en/zh-en.keras",
    DEFAULT_EXPORT: _PACKAGE / "zh-en/zh-en.tflite",
}


def locate_model(model: str | os.PathLike[str]) -> Path:
    """Return the path, or the packaged model for `starter`, `zh-en` or `zh-en.tflite` if nothing here has that name."""
    path = Path(model)
    return PACKAGED[path] if path in PACKAGED and not path.exists() else path
