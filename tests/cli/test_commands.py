"""`translate`, `evaluate` and `export` as a user runs them, and what a mistake gets."""

import functools
import json
import signal
import subprocess
import sys

import pytest
import sacrebleu


def lines(texts):
    return "".join(f"{text}\n" for text in texts)


def assert_one_line_error(done, *expected):
    assert done.returncode == 1
    assert done.stderr.startswith("error: ")
    assert done.stderr.count("\n") == 1
    assert all(text in done.stderr for text in expected), done.stderr


@pytest.mark.parametrize("artefact", ["model_file", "saved_model_folder", "tflite_file"])
def test_every_artefact_answers_line_for_line_and_names_the_lines_it_refuses(
    cli_process, request, translator, pairs, artefact
):
    good = [pairs[0][0], "", pairs[1][0] + "\u2028" + pairs[2][0]]
    text = b"\xef\xbb\xbf" + "\r\n".join([*good, "𠮷" * 11, ""]).encode() + b"\xff\xfe\xfd\n" + pairs[3][0].encode()
    done = cli_process("translate", request.getfixturevalue(artefact), stdin=text, LC_ALL="C", PYTHONUTF8="0")
    assert done.stdout == lines([*translator.translate(good), "", "", translator.translate(pairs[3][0])])
    assert [line.split(":")[0] for line in done.stderr.splitlines()] == [f"standard input, line {n}" for n in (4, 5)]
    assert done.returncode == 1


def test_n_best_as_json_from_file_to_file(cli, model_file, translator, pairs, tmp_path):
    (tmp_path / "in.txt").write_text(pairs[0][0], encoding="utf-16")
    done = cli(
        "translate", model_file, "--input", "in.txt", "--output", "out.txt", "--n-best", 2, "--json", cwd=tmp_path
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    expected = [
        {"translation": text, "score": pytest.approx(score, abs=1e-4), "status": status}
        for text, score, status in translator.search([pairs[0][0]], 4, 2)[0]
    ]
    assert json.loads((tmp_path / "out.txt").read_text(encoding="utf-8")) == {**expected[0], "n_best": expected}


def test_a_line_is_answered_before_the_next_arrives_and_ctrl_c_ends_quietly(tflite_file, translator, pairs):
    command = [sys.executable, "-m", "keras_transformer", "translate", tflite_file]
    # A shell starts background jobs with Ctrl-C ignored, and a child would inherit that.
    heed_ctrl_c = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, preexec_fn=heed_ctrl_c, **pipes) as process:
        for source, _ in pairs[:2]:
            print(source, file=process.stdin, flush=True)
            assert process.stdout.readline() == translator.translate(source) + "\n"
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 130


@pytest.mark.parametrize(("side", "tokenize"), [(1, "13a"), (0, "zh")])
def test_evaluate_gives_sacrebleus_scores(cli, tflite_file, translator, pairs, tmp_path, side, tokenize):
    sources, references = ([pair[index] for pair in pairs[:20]] for index in (0, side))
    (tmp_path / "s").write_text(lines(sources), encoding="utf-8")
    (tmp_path / "t").write_text(lines(references), encoding="utf-8")
    scores = json.loads(cli("evaluate", tflite_file, "--source", "s", "--target", "t", "--json", cwd=tmp_path).stdout)
    translations = translator.translate(sources)
    assert scores["bleu"] == sacrebleu.corpus_bleu(translations, [references], tokenize=tokenize).score
    assert scores["chrf"] == sacrebleu.corpus_chrf(translations, [references]).score
    assert f"tok:{tokenize}|" in scores["signature"]


def test_export_replaces_a_file_only_when_forced(cli, cli_process, model_file, pairs, translator, tmp_path):
    (tmp_path / "m.tflite").write_bytes(b"earlier")
    command = ("export", model_file, "--format", "tflite", "--beam", 1, "--no-split", "--out", tmp_path / "m.tflite")
    assert_one_line_error(cli(*command), "--force")
    assert (tmp_path / "m.tflite").read_bytes() == b"earlier"
    done = cli_process(*command, "--force")
    assert (done.returncode, done.stdout) == (0, "")
    assert done.stderr.count("\n") <= 3, done.stderr
    translated = cli("translate", tmp_path / "m.tflite", stdin=pairs[0][0].encode())
    assert translated.stdout == translator.translate(pairs[0][0], beam=1) + "\n"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("train --data missing.tsv --out run", ["missing.tsv"]),
        ("train --source one.txt --target pairs.tsv --out run", ["one.txt", "1", "pairs.tsv", "2"]),
        ("train --data pairs.tsv --columns 1,3 --out run", ["pairs.tsv", "3"]),
        ("train --data pairs.tsv --set droput=0.1 --out run", ['Did you mean "dropout"']),
        ("train --data pairs.tsv --set inner_width=1000000 --out run", ["inner_width must be at most 262,144"]),
        ("train --data pairs.tsv --set encoder_layers=1000000 --out run", ["encoder_layers must be at most 1,000"]),
        ("train --data pairs.tsv --config missing.toml --out run", ["missing.toml"]),
        ("train --data pairs.tsv --steps 1 --minutes 1 --out run", ["steps and minutes"]),
        ("train --data pairs.tsv --out .", ["no run to resume"]),
        ("translate missing", ["missing"]),
        ("translate bad.tflite", ["bad.tflite is damaged"]),
        ("translate bad.keras", ["bad.keras is damaged"]),
        ("translate bad.keras --n-best 2", ["--json"]),
        ("translate bad.tflite --output bad.keras", ["bad.keras", "model"]),
        ("translate bad.tflite --input one.txt --output ./one.txt", ["replace the input"]),
        ("translate bad.tflite --input missing.txt", ["missing.txt"]),
        ("evaluate bad.tflite --source one.txt --target pairs.tsv", ["one.txt", "pairs.tsv"]),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(cli, tmp_path, command, expected):
    files = {"pairs.tsv": "猫\tcat\n狗\tdog\n", "one.txt": "猫\n", "bad.tflite": "x" * 99, "bad.keras": "x" * 99}
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    assert_one_line_error(cli(*command.split(), cwd=tmp_path), *expected)
    assert {path.name: path.read_text(encoding="utf-8") for path in tmp_path.iterdir()} == files


@pytest.mark.parametrize("command", ["--help", "train --help", "data dump --data pairs.tsv", "translate {tflite}"])
def test_quick_commands_do_not_import_tensorflow(python, tflite_file, tmp_path, command):
    (tmp_path / "pairs.tsv").write_text("猫\tcat\n", encoding="utf-8")
    arguments = command.format(tflite=tflite_file).split()
    done = python("-X", "importtime", "-m", "keras_transformer", *arguments, stdin="猫".encode(), cwd=tmp_path)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "typer" in imported
    assert not {"tensorflow", "keras"} & imported
