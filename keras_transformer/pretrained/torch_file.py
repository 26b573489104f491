"""Read what `torch.save` wrote for a state dictionary, without PyTorch and without running code from the file.

Both of its formats hold a pickle in which each tensor is a view of a flat storage, and the storages' bytes apart
from it. A pickle may call whatever it can name. Here it can name only stand-ins that note their arguments down.
"""

import io
import math
import mmap
import pickle
import pickletools
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from keras_transformer.errors import ModelError
from keras_transformer.pretrained.weights import unreadable

_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_DTYPES = {
    "DoubleStorage": "float64",
    "FloatStorage": "float32",
    "HalfStorage": "float16",
    "BFloat16Storage": "bfloat16",
    "LongStorage": "int64",
    "IntStorage": "int32",
    "ShortStorage": "int16",
    "CharStorage": "int8",
    "ByteStorage": "uint8",
    "BoolStorage": "bool",
}

# Unlike an open file, these set aside no more for a read than they have.
_Bounded = io.BytesIO | mmap.mmap


class _Storage(NamedTuple):
    key: str
    dtype: str
    size: int  # in elements, as are a view's offset and strides

    @property
    def num_bytes(self) -> int:
        return self.size * np.dtype(self.dtype).itemsize


class _View(NamedTuple):
    storage: _Storage
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


def _checked_pickle(file: _Bounded) -> bytes:
    """Return the next pickle's bytes. `pickle` itself sets aside as much memory as a damaged length or index asks."""
    start = file.tell()
    for operation, argument, position in pickletools.genops(file):  # type: ignore[arg-type]
        # Objects are numbered as they come, and each takes at least a byte.
        if operation.name.endswith("PUT") and argument > position:  # type: ignore[operator]
            raise ValueError("an object has an impossible number")
    end = file.tell()
    file.seek(start)
    return file.read(end - start)


class _Unpickler(pickle.Unpickler):
    """Reads the next pickle of a file."""

    def __init__(self, file: _Bounded) -> None:
        super().__init__(io.BytesIO(_checked_pickle(file)))
        self.storages: dict[str, _Storage] = {}

    def find_class(self, module: str, name: str) -> Any:
        if module == "torch" and name in _DTYPES:
            return _DTYPES[name]
        # A pickle can set attributes on what it is given, so each function is a new one.
        match module, name:
            case "collections", "OrderedDict":
                return lambda items=(): OrderedDict(items)
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda storage, offset, shape, strides, *_: _View(storage, offset, shape, strides)
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
        raise ModelError(f"It asks to run {module}.{name}, and code from a model is never run")

    def persistent_load(self, reference: Any) -> _Storage:
        kind, dtype, key, _device, size, *part_of_another = reference
        if kind != "storage" or dtype not in _DTYPES.values() or not _are_counts(size) or any(part_of_another):
            raise ValueError("a storage is of an unknown kind")
        storage = _Storage(key, dtype, size)
        if self.storages.setdefault(key, storage) != storage:
            raise ValueError(f"storage {key} has two types or sizes")
        return storage


def read_torch_file(path: Path) -> dict[str, np.ndarray]:
    """Return the tensors by name, as read-only arrays."""
    with path.open("rb") as file:
        try:
            is_zip = file.read(4) == b"PK\x03\x04"
            views, contents = (_read_zip if is_zip else _read_legacy)(file, path.stat().st_size)
            if not isinstance(views, dict):
                raise ValueError("it is not a dictionary of tensors")
            return {name: _array(name, view, contents) for name, view in dict.items(views)}
        except ModelError as error:
            raise ModelError(f"{path} holds more than weights. {error}. Use a safetensors checkpoint.") from error
        except Exception as error:  # A damaged pickle can raise nearly anything.
            raise unreadable(path, error) from error


def _read_zip(file: IO[bytes], file_size: int) -> tuple[Any, dict[_Storage, bytes]]:
    with zipfile.ZipFile(file) as archive:
        # PyTorch does not compress, so nothing that it wrote unpacks to more than the file.
        if sum(max(entry.file_size, entry.compress_size) for entry in archive.infolist()) > file_size:
            raise ValueError("its parts are larger than the file")
        root = archive.namelist()[0].partition("/")[0]
        if f"{root}/byteorder" in archive.namelist() and archive.read(f"{root}/byteorder") != b"little":
            raise ValueError("it is big-endian")
        unpickler = _Unpickler(io.BytesIO(archive.read(f"{root}/data.pkl")))
        views = unpickler.load()
        return views, {storage: archive.read(f"{root}/data/{key}") for key, storage in unpickler.storages.items()}


def _read_legacy(file: IO[bytes], file_size: int) -> tuple[Any, dict[_Storage, bytes]]:
    """Five pickles: magic number, version, system, tensors, storage keys. Then each storage, after its size."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as pickles:
        if _Unpickler(pickles).load() != _LEGACY_MAGIC:
            raise ValueError("PyTorch did not write it")
        _version, _system = _Unpickler(pickles).load(), _Unpickler(pickles).load()  # Storages are always little-endian.
        unpickler = _Unpickler(pickles)
        views, keys = unpickler.load(), _Unpickler(pickles).load()
        file.seek(pickles.tell())
    contents = {}
    for key in keys:
        storage = unpickler.storages[key]
        if int.from_bytes(file.read(8), "little") != storage.size or storage.num_bytes > file_size - file.tell():
            raise ValueError(f"storage {key} is cut short")
        contents[storage] = file.read(storage.num_bytes)
    return views, contents


def _array(name: Any, view: Any, contents: dict[_Storage, bytes]) -> np.ndarray:
    if not isinstance(name, str) or not isinstance(view, _View):
        raise ValueError(f"{name} is not a tensor")
    storage, offset, shape, strides = view
    if len(contents[storage]) != storage.num_bytes:
        raise ValueError(f"the storage of {name} is not of the size that it states")
    if len(shape) != len(strides) or not _are_counts(offset, *shape, *strides):
        raise ValueError(f"{name} has an impossible shape or strides")
    last = offset + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    if math.prod(shape) > storage.size or (0 not in shape and last >= storage.size):
        raise ValueError(f"{name} reaches beyond its storage")
    width = np.dtype(storage.dtype).itemsize
    return np.ndarray(shape, storage.dtype, contents[storage], offset * width, [stride * width for stride in strides])


def _are_counts(*values: Any) -> bool:
    return all(isinstance(value, int) and value >= 0 for value in values)
