"""Copy a `.keras` file with its weights stored as float16, which halves it. They are float32 again once loaded.

python training/halve_weights.py runs/zh-en/model.keras zh-en.keras
"""

import io
import sys
import zipfile

import h5py
import numpy as np

from keras_transformer import atomic_path

WEIGHTS = "model.weights.h5"


def halved(weights: bytes) -> bytes:
    result = io.BytesIO()
    with h5py.File(io.BytesIO(weights)) as old, h5py.File(result, "w") as new, np.errstate(over="raise"):

        def copy(name: str, item: h5py.Group | h5py.Dataset) -> None:
            if isinstance(item, h5py.Group):
                new.require_group(name).attrs.update(item.attrs)
            else:
                new[name] = item[()].astype(np.float16) if item.dtype == np.float32 else item[()]

        old.visititems(copy)
    return result.getvalue()


def main(model: str, out: str) -> None:
    with (
        atomic_path(out) as draft,
        zipfile.ZipFile(model) as old,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, halved(old.read(name)) if name == WEIGHTS else old.read(name))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        main(*sys.argv[1:])
    except (OSError, zipfile.BadZipFile, FloatingPointError) as error:
        sys.exit(f"error: {sys.argv[1]} was not copied: {error}")
