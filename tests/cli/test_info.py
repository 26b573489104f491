"""`info`, `translate --text` and the help."""

import json
from pathlib import Path

import pytest
import typer

from keras_transformer.cli.main import app

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("artefact", ["model_file", "tflite_file", "saved_model_folder"])
def test_info_describes_every_artefact_without_tensorflow(python, request, translator, artefact):
    path = request.getfixturevalue(artefact)
    done = python("-X", "importtime", "-m", "keras_transformer", "info", path, "--json")
    assert not {"tensorflow", "keras"} & {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    found = json.loads(done.stdout)
    expected = {"languages": ["zh", "en"], "prompt": None, "beam": 4, "max_length": 40, "precision": "float32"}
    assert found.items() >= {**expected, "parameters": translator.model.count_params()}.items()
    assert found["shape"] == vars(translator.model.config)
    assert found["size"] == sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("starter", ["languages  zh to en", "encoder_layers=4", "precision  float32, stored as float16"]),
        (STORED / "exports-v1/int8.tflite", ["precision  int8", "beam       4, built in", "model      not recorded"]),
        (STORED / "exports-v1/imported.tflite", ["targets    cmn_Hant, eng", 'prompt     ">>eng<<"']),
        (STORED / "imported/model.keras", ["targets    cmn_Hant, eng", 'prompt     ">>eng<<"']),
        (STORED / "v1/run", ["limits     256 tokens and 8,192 bytes in a sentence"]),
        (STORED / "bert/v1-classifier.keras", ["model      Bert", "head=classifier"]),
    ],
)
def test_info_reads_what_the_release_stored(cli, model, expected):
    printed = cli("info", model).stdout
    assert [line for line in expected if line not in printed] == []


def test_info_names_a_damaged_file(cli, tmp_path):
    (tmp_path / "m.keras").write_text("text", encoding="utf-8")
    done = cli("info", tmp_path / "m.keras")
    assert (done.returncode, "m.keras is damaged" in done.stderr) == (1, True)


def test_text_is_translated_like_standard_input_and_no_split_keeps_a_line_whole(cli):
    model, text = STORED / "exports-v1/float32.tflite", "他看见狗。我买猫。\n他卖马。"
    split = cli("translate", model, "--text", text, "--json").stdout
    assert split == cli("translate", model, "--json", stdin=text.encode()).stdout
    whole = cli("translate", model, "--json", "--no-split", stdin=text.encode()).stdout
    assert [a == b for a, b in zip(split.splitlines(), whole.splitlines(), strict=True)] == [False, True]
    as_one_line = cli("translate", model, "--json", "--no-split", stdin=text.replace("\n", " ").encode()).stdout
    assert cli("translate", model, "--text", text, "--json", "--no-split").stdout == as_one_line
    assert "not both" in cli("translate", model, "--text", "a", "--input", "b").stderr


@pytest.mark.parametrize("group", [[], ["data"]])
def test_h_lists_each_command_with_a_whole_sentence(cli, group):
    listed = " ".join(cli(*group, "-h").stdout.partition("Commands:")[2].split())
    commands = typer.main.get_command(app).commands
    for name, command in (commands["data"].commands if group else commands).items():
        assert f"{name} {' '.join(command.help.split()).partition('. ')[0]}" in listed
        assert cli(*group, name, "-h").returncode == 0
