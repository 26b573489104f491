"""Open a translator's `.keras` file, which may be damaged or someone else's."""

import json
import os
import zipfile

import keras

from keras_transformer.base.model_paths import RUN_MODEL, RUN_RECORD, locate_model, packaged_starter
from keras_transformer.errors import ModelError
from keras_transformer.translator.translator import Translator


def load_translator(path: str | os.PathLike[str] | None = None) -> Translator:
    """Load a `.keras` file or a run folder's best model, or with no path the starter model. No code in it is run."""
    path = packaged_starter() if path is None else locate_model(path)
    file = path / RUN_MODEL if path.is_dir() else path
    if not file.exists():
        if (path / RUN_RECORD).exists():
            raise ModelError(f"{path} has no model yet. A run writes one at its first validation.")
        raise ModelError(f"{file} does not exist. Name a run folder or a .keras file.")
    if file.suffix != ".keras":
        raise ModelError(f"{file} is not a .keras file. Name that, or its run folder.")
    try:
        with zipfile.ZipFile(file) as archive:
            # Keras can read the weights in place, past the checksum.
            if (part := archive.testzip()) is not None:
                raise ValueError(f"{part} does not match its checksum")
            config = json.loads(archive.read("config.json"))
        if config["registered_name"] != keras.saving.get_registered_name(Translator):
            raise ModelError(f"It holds a {config['class_name']}. Save Translator(model, tokenizers) instead.")
        return keras.saving.load_model(file.resolve(), compile=False, safe_mode=True)
    except ModelError as error:
        raise ModelError(f"{file}: {error}") from error
    except PermissionError:
        raise
    except Exception as error:  # Keras, h5py and zipfile each have their own ways to fail.
        raise ModelError.damaged(file, error) from error
