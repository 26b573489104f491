"""`export --format web`, with a ready file in place of a new conversion. `make check-web` uses the page itself."""

import json
import re
import shutil
import warnings
from unittest import mock

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

import keras_transformer as kt
from keras_transformer.errors import ModelError
from keras_transformer.export.verify import Report
from keras_transformer.export.web import writer

REPORT = Report(size=0, samples=1, identical=1, chrf=100.0, score_drift=0.0)
SETTINGS = {"beam": 4, "quantize": None, "samples": None}


@pytest.fixture(scope="module")
def exported(cli, model_file, tflite_file, tmp_path_factory):
    """The folder, written over an earlier export in which npm had run, and the call that made its model."""
    folder = tmp_path_factory.mktemp("web")
    (folder / "page" / "node_modules").mkdir(parents=True)
    for name in ("index.html", "page.js", "translator.js", "worker.js", "package.json", "model.tflite"):
        (folder / "page" / name).write_text("earlier", encoding="utf-8")
    (folder / "terms.tsv").write_text("猫\tFelix\n狗\tRex\n", encoding="utf-8")

    def copy_the_ready_file(translator, path, **settings):
        shutil.copy(tflite_file, path)
        return REPORT

    with mock.patch.object(writer, "tflite", side_effect=copy_the_ready_file) as tflite:
        options = ["--out", "page", "--force", "--quantize", "int8", "--beam", 2, "--glossary", "terms.tsv"]
        done = cli("export", model_file, "--format", "web", *options, cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder / "page", tflite.call_args


@pytest.fixture
def page(exported, tmp_path):
    return shutil.copytree(exported[0], tmp_path / "page")


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_the_folder_has_each_file_that_the_page_names_and_no_other(page):
    code = "".join(file.read_text(encoding="utf-8") for file in page.iterdir() if file.suffix in (".html", ".js"))
    named = set(re.findall(r'"(?:\./)?(\w+\.(?:js|tflite))"', code))
    assert set(contents(page)) == named | {"index.html", "package.json"}
    assert list(json.loads((page / "package.json").read_bytes())["dependencies"]) == ["@litertjs/core"]


def test_the_options_reach_the_model(exported):
    (translator, _), settings = exported[1]
    assert (settings["beam"], settings["quantize"]) == (2, "int8")
    assert translator.metadata(2, translator.stage()).glossary == {"猫": "Felix", "狗": "Rex"}


def test_the_signature_that_the_worker_calls_translates_like_the_original(page, tflite_file, pairs):
    name = re.search(r'SIGNATURE = "(\w+)"', (page / "worker.js").read_text(encoding="utf-8"))[1]
    padded = Interpreter(str(page / "model.tflite")).get_signature_runner(name)
    original = Interpreter(str(tflite_file)).get_signature_runner("translate")
    (size,) = padded.get_input_details()["text"]["shape_signature"]
    (room,) = padded.get_output_details()["translation"]["shape_signature"]
    assert size == 65_536 + 1
    for text in [pairs[0][0].encode(), b"", b" " * size, b"\xff", f"1. <b>{pairs[1][0]}</b>\n\n🙂".encode()]:
        expected = original(text=np.frombuffer(text, np.uint8))
        found = padded(text=np.frombuffer(text.ljust(size, b"x"), np.uint8), length=np.array([len(text)], np.int32))
        assert found["translation"].tobytes() == expected["translation"].tobytes().ljust(room, b"\xff")
        assert (found["score"], found["status"]) == (expected["score"], expected["status"])


def test_the_page_s_model_stores_the_weights_once_and_still_opens_in_python(page, tflite_file, translator, pairs):
    assert (page / "model.tflite").stat().st_size < tflite_file.stat().st_size + 20_000
    assert kt.load_translator(page / "model.tflite").translate(pairs[0][0]) == translator.translate(pairs[0][0])


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda page: None, [], "replace it with --force"),
        (lambda page: (page / "notes.txt").touch(), ["--force"], "holds notes.txt"),
        (lambda page: (page / "worker.js").unlink(), ["--force"], "is not a web export"),
    ],
)
def test_a_folder_is_replaced_only_if_asked_and_if_it_is_all_ours(cli, model_file, page, change, options, message):
    change(page)
    before = contents(page)
    done = cli("export", model_file, "--format", "web", "--out", page, *options)
    assert done.returncode != 0 and message in done.stderr
    assert contents(page) == before


def test_a_failed_export_names_the_folder_and_leaves_the_earlier_one(translator, page):
    def fail(translator, path, **settings):
        path.write_bytes(b"half")
        raise ModelError(f"{path} was not written.")

    before = contents(page)
    with mock.patch.object(writer, "tflite", fail), pytest.raises(ModelError) as raised:
        writer.web_page(translator, page, overwrite=True, **SETTINGS)
    assert str(raised.value) == f"{page} was not written."
    assert contents(page) == before and list(page.parent.iterdir()) == [page]


def test_a_warning_names_the_folder(translator, tmp_path):
    def warn(translator, path, **settings):
        path.touch()
        warnings.warn(f"{path} is slower.", stacklevel=1)
        return REPORT

    with mock.patch.multiple(writer, tflite=warn, fill_folder=mock.DEFAULT), pytest.warns() as caught:
        writer.web_page(translator, tmp_path / "page", overwrite=False, **SETTINGS)
    assert [str(warning.message) for warning in caught] == [f"{tmp_path / 'page'} is slower."]
