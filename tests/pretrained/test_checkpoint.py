"""Reading weights. `make check-marian` also reads files that PyTorch itself wrote."""

import io
import json
import pickle
import sys
import tracemalloc
import types
import zipfile
from collections import OrderedDict

import httpx2
import huggingface_hub
import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
from fuzzing import damaged_bytes
from huggingface_hub import errors

from keras_transformer.errors import ModelError
from keras_transformer.pretrained.checkpoint import Checkpoint
from keras_transformer.pretrained.torch_file import read_torch_file

VALUES = np.arange(12, dtype=np.float32) / 4
both_formats = pytest.mark.parametrize("legacy", [False, True])


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "config.json").write_text("{}", encoding="utf-8")
    return tmp_path


class Call:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


@pytest.fixture
def torch_save(folder, monkeypatch):
    """Write `pytorch_model.bin` with views (offset, shape, strides) of one storage that holds VALUES."""
    names = {}
    for module, name in (("torch", "FloatStorage"), ("torch._utils", "_rebuild_tensor_v2")):
        names[name] = type(name, (), {"__module__": module})
        monkeypatch.setitem(sys.modules, module, types.SimpleNamespace(**names))

    def save(views, legacy, data=VALUES):
        class Pickler(pickle.Pickler):
            def persistent_id(self, thing):
                reference = ("storage", names["FloatStorage"], "0", "cpu", len(VALUES), *[None] * legacy)
                return reference if thing is VALUES else None

        state = OrderedDict(
            (name, view if isinstance(view, Call) else Call(names["_rebuild_tensor_v2"], VALUES, *view, False, {}))
            for name, view in views.items()
        )
        state._metadata = {"": {"version": 1}}
        Pickler(pickled := io.BytesIO(), 2).dump(state)
        if legacy:
            header = b"".join(pickle.dumps(part, 2) for part in (0x1950A86A20F9469CFC6C, 1001, {}))
            storages = pickle.dumps(["0"], 2) + len(VALUES).to_bytes(8, "little") + data.tobytes()
            (folder / "pytorch_model.bin").write_bytes(header + pickled.getvalue() + storages)
        else:
            with zipfile.ZipFile(folder / "pytorch_model.bin", "w") as archive:
                archive.writestr("archive/data.pkl", pickled.getvalue())
                archive.writestr("archive/data/0", data.tobytes())

    return save


@both_formats
def test_tensors_are_views_of_their_storage(folder, torch_save, legacy):
    torch_save({"whole": (0, (3, 4), (4, 1)), "turned": (2, (2, 3), (1, 4))}, legacy)
    weights = Checkpoint.open(folder).weights()
    np.testing.assert_array_equal(weights.take("whole", (3, 4)), VALUES.reshape(3, 4))
    np.testing.assert_array_equal(weights.take("turned", (2, 3)), VALUES.reshape(3, 4)[:, 2:].T)


@both_formats
def test_a_pickle_that_would_run_code_is_refused_before_it_does(folder, torch_save, legacy):
    torch_save({"a": Call(open, str(folder / "ran"), "w")}, legacy)
    with pytest.raises(ModelError, match=r"asks to run _?io\.open"):
        Checkpoint.open(folder).weights()
    assert not (folder / "ran").exists()


@both_formats
@pytest.mark.parametrize(
    "view",
    [(1, (3, 4), (4, 1)), (0, (2,), (12,)), (5, (2,), (-1,)), (-1, (1,), (1,)), (0, (10**9,), (0,)), (0, (2,), ())],
)
def test_a_view_outside_its_storage_is_refused(folder, torch_save, legacy, view):
    torch_save({"odd": view}, legacy)
    with pytest.raises(ModelError, match=r"\(odd "):
        Checkpoint.open(folder).weights()


@both_formats
def test_a_storage_that_is_cut_short_is_refused(folder, torch_save, legacy):
    torch_save({"a": (0, (2,), (1,))}, legacy, VALUES[:-1])
    with pytest.raises(ModelError, match="storage"):
        Checkpoint.open(folder).weights()


def with_damaged_pickle(archive_path, count):
    """A checksum would catch most damage to the archive itself, so these have a sound one."""
    with zipfile.ZipFile(archive_path) as archive:
        pickled = archive.read("archive/data.pkl")
    for damaged in damaged_bytes(pickled, count):
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            archive.writestr("archive/data.pkl", damaged)
            archive.writestr("archive/data/0", VALUES.tobytes())
        yield content.getvalue()


@both_formats
def test_a_damaged_torch_file_is_refused_or_read_in_little_memory(folder, torch_save, legacy):
    torch_save({"whole": (0, (3, 4), (4, 1)), "turned": (2, (2, 3), (1, 4))}, legacy)
    path, refused = folder / "pytorch_model.bin", 0
    contents = [*damaged_bytes(path.read_bytes(), 400 if legacy else 100)]
    contents += [] if legacy else with_damaged_pickle(path, 200)
    tracemalloc.start()
    try:
        for content in contents:
            path.write_bytes(content)
            try:
                assert all(array.copy().size <= len(content) for array in read_torch_file(path).values())
            except ModelError as error:
                assert str(path) in str(error) and "MemoryError" not in str(error)
                refused += 1
            assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()
    assert 0 < refused < len(contents)


@pytest.mark.parametrize("name", ["model.safetensors", "pytorch_model.bin"])
@pytest.mark.parametrize(
    ("content", "advice"), [(b"", "Download"), (b"junk" * 9, "Download"), (b"version https://git-lfs.", "lfs pull")]
)
def test_a_file_that_is_not_weights_is_named(folder, name, content, advice):
    (folder / name).write_bytes(content)
    with pytest.raises(ModelError, match=f"{name}.*{advice}"):
        Checkpoint.open(folder).weights()


def test_shards_of_half_precision_are_read_as_float32(folder):
    shards = {"a": np.float16, "b": ml_dtypes.bfloat16}
    for name, dtype in shards.items():
        safetensors.numpy.save_file({name: VALUES.astype(dtype)}, folder / f"{name}.safetensors")
    index = folder / "model.safetensors.index.json"
    index.write_text(json.dumps({"weight_map": {name: f"{name}.safetensors" for name in shards}}), encoding="utf-8")
    weights = Checkpoint.open(folder).weights()
    for name in shards:
        np.testing.assert_array_equal(weights.take(name, [12]), VALUES, strict=True)
    index.write_text(json.dumps({"weight_map": {"a": "../a.safetensors"}}), encoding="utf-8")
    with pytest.raises(ModelError, match="beside it"):
        Checkpoint.open(folder).weights()


def test_each_weight_is_accounted_for_by_name(folder):
    arrays = {"a": VALUES, "b": VALUES, "c": VALUES, "nan": VALUES * np.nan, "whole": VALUES.astype(np.int8)}
    safetensors.numpy.save_file(arrays, folder / "model.safetensors")
    weights = Checkpoint.open(folder).weights()
    for name, shape, fault in [
        ("x", 12, "lacks the weight x"),
        ("a", 3, r"a has the shape \[12\]"),
        ("nan", 12, "NaN"),
        ("whole", 12, "int8"),
    ]:
        with pytest.raises(ModelError, match=fault):
            weights.take(name, [shape])
    weights.discard("b")
    assert ("b" in weights, "c" in weights) == (False, True)
    with pytest.raises(ModelError, match=r"no place for: c\."):
        weights.finish()


def test_what_is_no_checkpoint_is_explained(folder):
    (folder / "empty").mkdir()
    for name, fault in [("empty", "no config.json"), ("config.json", "is a file"), ("absent", "neither a folder")]:
        with pytest.raises(ModelError, match=fault):
            Checkpoint.open(folder / name)
    with pytest.raises(ModelError, match=r"neither model\.safetensors"):
        Checkpoint.open(folder).weights()
    (folder / "config.json").write_text("{", encoding="utf-8")
    with pytest.raises(ModelError, match="not valid JSON"):
        Checkpoint.open(folder)


def hub_error(kind, status):
    return kind("refused", response=httpx2.Response(status, request=httpx2.Request("HEAD", "/")))


def test_only_the_needed_files_come_from_the_hub(folder, monkeypatch):
    safetensors.numpy.save_file({"a": VALUES}, folder / "model.safetensors")
    asked = []

    def download(model, name):
        asked.append(name)
        if model == "owner/private":
            raise hub_error(errors.RepositoryNotFoundError, 401)
        if model == "owner/unreachable":
            raise errors.LocalEntryNotFoundError("no connection")
        if not (folder / name).exists():
            raise hub_error(errors.RemoteEntryNotFoundError, 404)
        return folder / name

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    checkpoint = Checkpoint.open("owner/model")
    assert "a" in checkpoint.weights()
    assert asked == ["config.json", "model.safetensors"]
    assert checkpoint.optional_file("vocab.json") is None
    for model, advice in [("owner/private", "HF_TOKEN"), ("owner/unreachable", "no connection")]:
        with pytest.raises(ModelError, match=advice):
            Checkpoint.open(model)
