"""Damaged `.keras` files, absurd sizes and overlong texts get one line that names the real cause."""

import re
import zipfile
from pathlib import Path

import keras
import pytest

import keras_transformer as kt
from keras_transformer.base import memory
from keras_transformer.base.model_paths import PACKAGED, STARTER
from keras_transformer.errors import ModelError, NoRoomError

STORED = Path(__file__).parents[1] / "stored"
SMALL = STORED / "v2/run/model.keras"


def rewritten(file, folder, change):
    """Return a sound archive with another configuration."""
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(folder / "edited.keras", "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == "config.json" else old.read(name), compresslevel=1)
    return folder / "edited.keras"


def setting(name, value):
    return lambda config: re.sub(rb'("%b": )\d+' % name.encode(), rb"\g<1>%d" % value, config)


@pytest.mark.parametrize("command", ["info", "translate"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (setting("encoder_layers", 2), "does not match its weights"),
        (setting("inner_width", 200_000), "does not match its weights"),
        (setting("encoder_layers", 10**6), "encoder_layers must be at most 1,000"),
        (setting("inner_width", 10**6), "inner_width must be at most 262,144"),
        (lambda config: config + b" " * 2**26, "its configuration unpacks to"),
    ],
)
def test_a_wrong_configuration_is_refused_before_it_is_built(cli, tmp_path, monkeypatch, command, change, message):
    monkeypatch.setattr(keras.saving, "load_model", lambda *_, **__: pytest.fail("the model was built"))
    done = cli(command, rewritten(PACKAGED[STARTER], tmp_path, change))
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert message in done.stderr


@pytest.mark.parametrize(
    ("file", "name"), [(PACKAGED[STARTER], "encoder_layers"), (STORED / "bert/v1-classifier.keras", "num_layers")]
)
def test_keras_own_loader_refuses_fewer_layers_than_are_stored(tmp_path, file, name):
    with pytest.raises(ValueError, match="has no place for"):
        keras.saving.load_model(rewritten(file, tmp_path, setting(name, 1)))


def test_any_other_model_is_stopped_once_it_outgrows_its_file(tmp_path):
    with pytest.raises(ModelError, match="far more than"):
        kt.load_translator(rewritten(STORED / "models/recurrent.keras", tmp_path, setting("units", 10**6)))


@pytest.mark.parametrize("file", [SMALL, PACKAGED[STARTER]], ids=["stored", "compressed"])
def test_zeroed_weights_are_refused(tmp_path, file):
    content = bytearray(file.read_bytes())
    content[150_000 : 150_000 + 65_536] = bytes(65_536)
    (tmp_path / "zeroed.keras").write_bytes(content)
    with pytest.raises(ModelError, match=r"zeroed\.keras is damaged"):
        kt.load_translator(tmp_path / "zeroed.keras")


def test_a_search_that_cannot_fit_in_memory_is_refused(monkeypatch):
    translator = kt.load_translator(SMALL)
    monkeypatch.setattr(memory, "memory_room", lambda: 10**6)
    with pytest.raises(NoRoomError, match=r"A beam of 1000, .* Use a smaller beam"):
        translator.translate("a", beam=1000)


def test_a_model_that_cannot_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "memory_room", lambda: 10**6)
    with pytest.raises(NoRoomError, match="A model of 63,082,496 parameters"):
        kt.Transformer.from_preset("base", 37_000)


def test_an_overlong_text_is_named_with_its_own_limit(cli, tmp_path):
    rows = [("𠮷" * 200, "a"), ("a" * 9000, "a"), ("a", "𠮷" * 200), ("a", "a" * 30_000)]
    (tmp_path / "pairs.tsv").write_text("".join(f"{source}\t{target}\n" for source, target in rows), encoding="utf-8")
    said = cli("score", SMALL, "--data", tmp_path / "pairs.tsv", "--header", "no").stderr.splitlines()
    causes = [
        "256 tokens",
        "8,192 bytes",
        "the target is longer than the 528 tokens",
        "target is longer than the model's limit of 16,896 bytes",
    ]
    assert [cause in line for cause, line in zip(causes, said, strict=True)] == [True] * 4, said
    said = cli("translate", SMALL, "--text", "a", "--prefix", "𠮷" * 200).stderr
    assert "the prefix is longer than the 528 tokens" in said
