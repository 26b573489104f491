"""The shapes of the weights in a `.keras` file, and the checks of a model against them. It does not import Keras."""

import math
from collections import Counter
from typing import IO, Any, NamedTuple

from keras_transformer.errors import ModelError

MISMATCH = "Its configuration does not match its weights"
_NOT_OF_LAYERS = {"optimizer", "metrics"}


class StoredWeight(NamedTuple):
    path: str
    shape: tuple[int, ...]
    dtype: str


class StoredWeights(list[StoredWeight]):
    """The layers' weights, without their values."""

    @classmethod
    def read(cls, file: IO[bytes]) -> "StoredWeights":
        import h5py

        with h5py.File(file) as group:
            return cls.below(group)

    @classmethod
    def below(cls, group: Any) -> "StoredWeights":
        """Read a group of an HDF5 file."""
        import h5py

        found = cls()

        def note(path: str, item: Any) -> None:
            if isinstance(item, h5py.Dataset) and _NOT_OF_LAYERS.isdisjoint(path.split("/")):
                found.append(StoredWeight(path, item.shape, item.dtype.name))

        group.visititems(note)
        return found

    @property
    def parameters(self) -> int:
        return sum(math.prod(weight.shape) for weight in self)

    @property
    def main_dtype(self) -> str:
        """The type in which most of the parameters are stored."""
        counts = Counter[str]()
        for weight in self:
            counts[weight.dtype] += math.prod(weight.shape)
        return max(counts, key=counts.__getitem__, default="float32")

    def check_count(self, parameters: int) -> None:
        """Refuse a configuration that describes another number of parameters."""
        if parameters != self.parameters:
            raise mismatch(f"it describes {parameters:,} parameters, and {self.parameters:,} are stored")


def mismatch(cause: str) -> ModelError:
    return ModelError(f"{MISMATCH}: {cause}. Copy or make the file again.")


def refuse_unused_weights(model: Any, store: Any) -> None:
    """Raise ModelError if more is stored than the model has a place for. `store` is that of `load_own_variables`.

    Keras looks up each of a model's weights in the file, and ignores the rest. Two of four layers would load.
    """
    path = getattr(store, "_h5_entry_path", None)  # Where the model is in the file. Keras has no public name for it.
    if path is None or (group := store.h5_file.get(path or "/")) is None:
        return
    stored = Counter(weight.shape for weight in StoredWeights.below(group))
    places = Counter(tuple(variable.shape) for variable in (*model.variables, *model.metrics_variables))
    if unused := (stored - places).total():
        raise mismatch(f"the model has no place for {unused:,} of the {stored.total():,} stored arrays")
