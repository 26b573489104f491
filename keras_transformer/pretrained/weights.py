"""A checkpoint's arrays by name, with an account of which were used."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import ml_dtypes  # noqa: F401  It teaches NumPy the name "bfloat16".
import numpy as np
import safetensors.numpy

from keras_transformer.errors import ModelError, first_line

_NAMES_SHOWN = 5


class Weights:
    """Each weight is taken or discarded once. `finish` then proves that the model used all of the checkpoint."""

    def __init__(self, source: str, arrays: Mapping[str, np.ndarray]) -> None:
        self._source, self._arrays = source, dict(arrays)
        self._parameters = sum(array.size for array in arrays.values())

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def check_size(self, parameters: int) -> None:
        """Refuse, before it is built, a model far larger than its weights. `take` names any smaller difference."""
        if parameters > 2 * self._parameters:
            raise ModelError(
                f"{self._source}: config.json describes {parameters:,} parameters, but the weights have "
                f"{self._parameters:,}. Use the config.json that belongs to them."
            )

    def take(self, name: str, shape: Sequence[int]) -> np.ndarray:
        """Remove a weight, and return it in float32."""
        if name not in self._arrays:
            raise ModelError(f"{self._source} lacks the weight {name}. Its weights do not fit its config.json.")
        array = self._arrays.pop(name)
        if array.shape != tuple(shape):
            raise ModelError(
                f"{self._source}: the weight {name} has the shape {list(array.shape)}, "
                f"but config.json calls for {list(shape)}."
            )
        if "float" not in array.dtype.name:
            raise ModelError(f"{self._source}: the weight {name} is {array.dtype}. Use an unquantised checkpoint.")
        array = array.astype(np.float32)
        if np.isnan(array).any():
            raise ModelError(f"{self._source}: the weight {name} holds NaN. The checkpoint is damaged.")
        return array

    def discard(self, name: str) -> None:
        """Remove a weight that the model does not need, if it is there."""
        self._arrays.pop(name, None)

    def finish(self) -> None:
        """Refuse a checkpoint with weights that were neither taken nor discarded."""
        if names := sorted(self._arrays):
            more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
            raise ModelError(
                f"{self._source} has weights that the model has no place for: {', '.join(names[:_NAMES_SHOWN])}{more}. "
                "Its architecture is not supported."
            )


def read_safetensors(path: Path) -> dict[str, np.ndarray]:
    try:
        return safetensors.numpy.load_file(path)
    except (safetensors.SafetensorError, TypeError, AttributeError) as error:  # The last two: a type that NumPy lacks.
        raise unreadable(path, error) from error


def unreadable(path: Path, error: Exception) -> ModelError:
    with path.open("rb") as file:
        if file.read(40).startswith(b"version https://git-lfs"):
            return ModelError(f"{path} is a Git LFS pointer, not the weights. Run `git lfs pull` in its folder.")
    return ModelError(f"{path} cannot be read as weights ({first_line(error)}). Download it again.")
