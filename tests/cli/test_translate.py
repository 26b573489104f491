"""`translate`'s documents, and what it refuses to write over. A stand-in takes the model's place."""

import json
import sys
from pathlib import Path

import pytest
from document_cases import Shouter

from keras_transformer.cli import main
from keras_transformer.cli.models import ModelOptions
from keras_transformer.training.run_folder import RunFolder

CUE = "1\n00:00:01,000 --> 00:00:02,000\nHello.\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(ModelOptions, "open", lambda *_: Shouter())
    monkeypatch.chdir(tmp_path)
    for name in ("a.srt", "a.txt", "m.tflite", "own.py", "run/run.json", "served/saved_model.pb", "served/variables/v"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(CUE)


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_the_suffix_chooses_the_format_and_line_endings_stay(cli):
    Path("a.md").write_bytes(b"Run `make`\r\n\r\nnow\r\n")
    done = cli("translate", "--input", "a.md", "--output", "b.md")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert Path("b.md").read_bytes() == b"RUN `make`\r\n\r\nNOW\r\n"


@pytest.mark.parametrize("source", [("--input", "a.txt"), ("--text", "`a` b"), ()])
def test_a_named_format_holds_for_any_source(cli, source):
    Path("a.txt").write_text("    a\nb\n")
    expected = "`a` B\n" if "--text" in source else "    a\nB\n"
    assert cli("translate", "--format", "markdown", *source, stdin=b"    a\nb\n").stdout == expected


def test_a_document_is_plain_lines_where_the_flags_ask_for_lines(cli):
    Path("a.md").write_text("    code\n")
    assert cli("translate", "--input", "a.md").stdout == "    code\n"
    assert cli("translate", "--input", "a.md", "--format", "text").stdout.strip() == "CODE"
    assert json.loads(cli("translate", "--input", "a.md", "--json").stdout)["translation"].strip() == "CODE"


def test_a_refused_segment_is_named_and_the_rest_is_written(cli):
    Path("a.md").write_text("Fine\n\nAn endless one\n")
    done = cli("translate", "--input", "a.md", "--output", "b.md")
    assert (done.returncode, Path("b.md").read_text()) == (1, "FINE\n\nAn endless one\n")
    assert done.stderr.startswith("a.md, line 3: kept its source")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["m.tflite", "some text"], "--text"),
        (["some text " * 50], "--text"),
        (["--input", "a.srt", "--format", "srt", "--json"], "line by line"),
        (["--input", "a.srt", "--format", "po", "--output", "a.txt"], "a.srt, line 1"),
        (["--input", "missing.srt", "--output", "a.txt"], "missing.srt"),
        (["--input", "a.srt", "--output", "run/../a.srt"], "replace the input"),
        (["--import", "own.py", "--output", "own.py"], "replace the input"),
        (["run", "--output", "run/run.json"], "training run"),
        (["--output", "served/variables/v"], "SavedModel"),
        (["--output", "link"], "model"),
        (["--output", "a.txt/b.txt"], "a.txt: Not a directory"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(cli, arguments, expected):
    Path("link").symlink_to("m.tflite")
    before, done = files(), cli("translate", *arguments)
    assert (done.returncode, done.stderr.count("\n"), files()) == (1, 1, before)
    assert expected in done.stderr


def test_all_of_a_runs_own_files_are_safe_and_others_may_lie_beside_them(cli):
    own = [path for path in vars(RunFolder(Path("run"))).values() if isinstance(path, Path)]
    assert {cli("translate", "--text", "a", "--output", path).returncode for path in own} == {1}
    for text in ("first", "second"):
        cli("translate", "run", "--text", text, "--output", "run/test.out")
        assert Path("run/test.out").read_text() == f"{text.upper()}\n"


@pytest.mark.parametrize(("stream", "mode", "flag"), [("stdin", "r", "--output"), ("stdout", "a", "--input")])
def test_a_redirection_does_not_hide_that_the_output_is_the_input(monkeypatch, stream, mode, flag):
    with Path("a.txt").open(mode) as file, monkeypatch.context() as patch:
        patch.setattr(sys, stream, file)
        assert main.run(["translate", flag, "a.txt"]) == 1
    assert Path("a.txt").read_text() == CUE


def test_dump_does_not_append_to_its_corpus(monkeypatch):
    Path("a.tsv").write_text("猫\tcat\n", encoding="utf-8")
    with Path("a.tsv").open("a") as file, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", file)
        assert main.run(["data", "dump", "--data", "a.tsv"]) == 1
    assert Path("a.tsv").read_text(encoding="utf-8") == "猫\tcat\n"


def test_a_picture_of_attention_does_not_replace_a_runs_curves(cli):
    assert "training run" in cli("attention", "run", "a", "--out", "run/curves.png").stderr


def test_json_escapes_terminal_controls_and_loses_none(cli):
    text = "`a\x1b[2Jb\x9b2Jc\u202ed`"
    line = cli("translate", "--text", text, "--json").stdout.removesuffix("\n")
    assert line.isprintable() and json.loads(line)["translation"] == text
