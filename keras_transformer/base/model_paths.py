"""Where a model's file is: in a run folder, or in the package."""

import os
from pathlib import Path

RUN_MODEL, RUN_RECORD = "model.keras", "run.json"
STARTER = Path("starter")


def locate_model(model: str | os.PathLike[str]) -> Path:
    """Return the path as it is, but for the name `starter`, which means the packaged model if nothing here has it."""
    path = Path(model)
    return packaged_starter() if path == STARTER and not path.exists() else path


def packaged_starter() -> Path:
    return Path(__file__).parents[1] / "starter" / "zh-en.keras"
