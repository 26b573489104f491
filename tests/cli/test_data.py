import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from keras_transformer.cli.data import app
from keras_transformer.data import corpus
from keras_transformer.data.corpus import read_pairs
from keras_transformer.errors import DataError


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = {
        "named.csv": 'en,zh\n"a ""cat""",猫\nalone,\n',
        "plain.tsv": "狗\ta dog\n狗\ta dog\n",
        "back.csv": "zh,en\n熊,a bear\n",
        "french.csv": "en,fr\na bear,un ours\n",
        "valid.zh": "狗\n",
        "valid.en": "dog\n",
    }
    for name, text in texts.items():
        Path(name).write_text(text, encoding="utf-8")


def run(command):
    return CliRunner().invoke(app, command.split(), catch_exceptions=False)


def test_dump_prints_pairs_on_standard_output_and_skipped_rows_on_standard_error():
    result = run("dump --data named.csv --data plain.tsv --columns en,zh --columns ./plain.tsv=2,1")
    dog = {"source": "a dog", "target": "狗"}
    assert list(map(json.loads, result.stdout.splitlines())) == [{"source": 'a "cat"', "target": "猫"}, dog, dog]
    assert result.stderr == "Skipped 1 row (empty target): named.csv:3\n"


def test_check_gives_the_same_findings_as_text_and_as_json():
    command = "check --data plain.tsv --valid-source valid.zh --valid-target valid.en"
    assert "Pairs that repeat an earlier pair: 1\n  plain.tsv:2\n" in run(command).stdout
    report = json.loads(run(f"{command} --json").stdout)
    assert report["pairs"] == 2
    assert report["lengths"]["target"]["max"] == len("a dog")
    assert {name: check["count"] for name, check in report["checks"].items() if check["count"]} == {
        "duplicates": 1,
        "validation_overlap": 2,
    }
    assert report["checks"]["duplicates"]["examples"] == [{"file": "plain.tsv", "line": 2, "note": None}]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("dump", "Pass --data FILE"),
        ("dump --source valid.zh", "Each --source needs one --target"),
        ("check --data plain.tsv --valid-target valid.en", "Each --valid-source needs one --valid-target"),
        ("dump --data plain.tsv --columns 1,2 --columns 2,1", "FILE=A,B"),
        ("dump --data plain.tsv --columns plane.tsv=2,1", "does not exist"),
    ],
)
def test_wrong_combinations_are_refused_in_the_words_of_the_flags(command, message):
    with pytest.raises(DataError, match=message):
        run(command)


def test_a_guessed_header_is_a_note_and_not_a_skipped_row():
    assert run("dump --data back.csv").stderr == "Note: back.csv: line 1 is taken as the header; columns zh, en.\n"
    assert run("dump --data back.csv --columns zh,en").stderr == ""
    result = run("check --data back.csv --json")
    assert result.stderr.count("header") == 1
    assert not any(check["count"] for check in json.loads(result.stdout)["checks"].values())


def test_a_direction_that_only_the_order_of_keys_gives_is_noted():
    Path("pairs.json").write_text('[{"zh": "熊", "en": "a bear"}]', encoding="utf-8")
    assert '"zh" is taken as the source' in run("dump --data pairs.json").stderr
    assert run("dump --data pairs.json --columns zh,en").stderr == ""


def test_check_compares_the_direction_of_the_validation_data():
    with pytest.raises(DataError, match=r"named.csv goes from en to zh, but .*back.csv.* from zh to en.*--columns"):
        run("check --data named.csv --valid-data back.csv")
    assert "from en to fr" in run("check --data named.csv --valid-data french.csv").stderr
    assert "from en to fr" in run("check --data named.csv --data french.csv").stderr


def test_every_tfds_flag_is_read(monkeypatch):
    monkeypatch.setattr(corpus, "read_pairs", lambda tfds=None, **options: read_pairs(tfds, **options))
    assert len(run("dump --tfds back.csv --tfds plain.tsv").stdout.splitlines()) == 3
    assert read_pairs(tfds=["one", "two:test"]).name == "one, two:test"


def test_the_flags_that_settle_a_table_reach_the_validation_data_too():
    Path("odd.txt").write_text('en:de\n"Take 2":"Nimm 3"\nHi {name}:Hallo\n', encoding="utf-8")
    flags = "--data odd.txt --separator : --quoting none --header no"
    assert json.loads(run(f"dump {flags}").stdout.splitlines()[1]) == {"source": '"Take 2"', "target": '"Nimm 3"'}
    checks = json.loads(run(f"check {flags} --valid-data odd.txt --json").stdout)["checks"]
    lines = {name: [place["line"] for place in check["examples"]] for name, check in checks.items() if check["count"]}
    assert lines == {"numbers": [2], "placeholders": [3], "validation_overlap": [1, 2, 3]}


def test_dump_escapes_terminal_controls_and_loses_none():
    text = "a\x1b[2Jb\x9b2Jc\u202ed\x7f"
    Path("controls.tsv").write_text(f"{text}\tplain text\n", encoding="utf-8")
    printed = run("dump --data controls.tsv").stdout
    assert printed.removesuffix("\n").isprintable()
    assert json.loads(printed)["source"] == text
