"""Single files from the Hugging Face hub, through its client and its cache."""

from http import HTTPStatus
from pathlib import Path

import huggingface_hub
from huggingface_hub import errors
from huggingface_hub.utils import validate_repo_id

from keras_transformer.errors import ModelError, first_line


def is_model_name(name: str) -> bool:
    try:
        validate_repo_id(name)
    except errors.HFValidationError:
        return False
    return True


def download(model: str, file: str) -> Path | None:
    """Return the cached copy of a model's file, or None if the model is known to have no such file."""
    try:
        return Path(huggingface_hub.hf_hub_download(model, file))
    except errors.RemoteEntryNotFoundError:
        return None
    except errors.RepositoryNotFoundError as error:
        raise ModelError(
            f"{model} is not a folder, and the hub has no model of that name that is open to you. "
            "Check the name. For a private or gated model, set HF_TOKEN."
        ) from error
    except errors.HTTPError as error:
        raise _unavailable(model, file, error) from error
    except errors.LocalEntryNotFoundError as error:
        # The cache also remembers which files do not exist, so a model that was read once opens offline.
        if huggingface_hub.try_to_load_from_cache(model, file) is huggingface_hub._CACHED_NO_EXIST:
            return None
        cause = error.__cause__ or error
        if isinstance(cause, errors.HfHubHTTPError) and cause.response.status_code == HTTPStatus.NOT_FOUND:
            return None  # A mirror may leave out the header by which the hub tells what is missing.
        raise _unavailable(model, file, cause) from error


def _unavailable(model: str, file: str, error: BaseException) -> ModelError:
    return ModelError(
        f"{model} is not a folder, and its {file} could not be downloaded from the hub ({first_line(error)}). "
        "Check the name and the connection, or name a folder that holds the checkpoint."
    )
