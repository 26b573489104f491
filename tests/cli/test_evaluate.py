"""`evaluate` against the output of sacreBLEU's own command line."""

import json
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from keras_transformer.cli.main import app
from keras_transformer.errors import ModelError, SettingsError
from keras_transformer.runtime.results import Status, Translation
from keras_transformer.runtime.text_translator import TextTranslator
from keras_transformer.text.target_languages import NO_CHOICE

FILES = ("--source", "source", "--target", "target")
METRICS = ("bleu", "chrf")


class Recorded(TextTranslator):
    """A model that is a file of its translations. It refuses the lines that are empty there."""

    max_length, split = 40, True
    target_languages = NO_CHOICE

    def __init__(self, path):
        self.lines = iter(path.read_text(encoding="utf-8").splitlines())

    def search(self, texts, beam, n_best, **_):
        found = [next(self.lines) for _ in texts]
        return [[Translation(text, 0.0, Status.OK if text else Status.TOO_LONG)] for text in found]


def write(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def evaluate(*arguments, status=0):
    result = CliRunner().invoke(app, ["evaluate", *map(str, arguments), *FILES], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(autouse=True)
def files(pairs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sources, references = zip(*pairs[:40], strict=True)
    write("source", sources)
    write("target", references)
    for name, period in (("a", 3), ("b", 4)):
        write(name, [text[:-1] if row % period else pairs[row + 40][1] for row, text in enumerate(references)])


@pytest.fixture
def recorded(monkeypatch):
    monkeypatch.setattr("keras_transformer.cli.models.ModelOptions.open", lambda _, path: Recorded(path))


@pytest.fixture
def sacrebleu(python):
    def run(*arguments):
        done = python("-m", "sacrebleu", "target", "--metrics", *METRICS, "--width", 4, *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize("tokenize", ["none", "char"])
def test_the_tokenizer_is_sacrebleus(recorded, sacrebleu, tokenize):
    bleu, chrf = json.loads(sacrebleu("--input", "a", "--tokenize", tokenize))
    assert json.loads(evaluate("a", "--tokenize", tokenize, "--json").stdout) == {
        "bleu": pytest.approx(bleu["score"], abs=1e-4),
        "chrf": pytest.approx(chrf["score"], abs=1e-4),
        "signature": bleu["signature"],
        "chrf_signature": chrf["signature"],
    }
    assert evaluate("a", "--tokenize", tokenize).stdout.splitlines() == [
        f"BLEU {bleu['score']:5.2f}  {bleu['signature']}",
        f"chrF {chrf['score']:5.2f}  {chrf['signature']}",
    ]


def test_the_confidence_interval_is_sacrebleus(recorded, sacrebleu):
    expected = json.loads(sacrebleu("--input", "a", "--confidence", "--tokenize", "none"))
    found = json.loads(evaluate("a", "--confidence", "--tokenize", "none", "--json").stdout)
    lines = evaluate("a", "--confidence", "--tokenize", "none").stdout.splitlines()
    assert [found["signature"], found["chrf_signature"]] == [theirs["signature"] for theirs in expected]
    for metric, theirs, line in zip(METRICS, expected, lines, strict=True):
        score, mean, ci = theirs["score"], theirs["confidence_mean"], theirs["confidence_var"]
        assert [found[metric + key] for key in ("", "_mean", "_ci")] == pytest.approx([score, mean, ci], abs=1e-4)
        assert line[5:] == f"{score:5.2f}  (95%: {mean:.2f} ± {ci:.2f})  {theirs['signature']}"


def test_the_paired_comparison_is_sacrebleus(recorded, sacrebleu):
    table = sacrebleu("--input", "a", "b", "--paired-bs", "--format", "text")
    cells = [list(map(float, cell)) for cell in re.findall(r"([\d.]+) \(([\d.]+) ± ([\d.]+)\)", table)]
    p_values = map(float, re.findall(r"\(p = ([\d.]+)\)", table))
    found = json.loads(evaluate("a", "--compare", "b", "--json").stdout)
    lines = evaluate("a", "--compare", "b").stdout.splitlines()
    assert lines[::3] == ["a", "b"]
    assert found["signature"] in table and found["chrf_signature"] in table
    for metric, a, b, p_value, line in zip(METRICS, cells[:2], cells[2:], p_values, lines[4:], strict=True):
        assert 0.01 < p_value < 0.99
        assert [found[metric + key] for key in ("", "_mean", "_ci")] == pytest.approx(a, abs=1e-4)
        other = [found["compare"][metric + key] for key in ("", "_mean", "_ci", "_difference", "_p_value")]
        assert other == pytest.approx([*b, b[0] - a[0], p_value], abs=2e-4)
        assert line.endswith(f"(95%: {b[1]:.2f} ± {b[2]:.2f})  difference {b[0] - a[0]:+.2f}, p = {p_value:.4f}")


def test_a_line_that_the_other_model_refuses_is_named_and_scored_as_empty(recorded):
    write("b", ["", *Path("target").read_text(encoding="utf-8").splitlines()[1:]])
    result = evaluate("target", "--compare", "b", "--json", status=1)
    assert "b: source, line 1: not translated" in result.stderr
    assert json.loads(result.stdout)["compare"]["chrf_difference"] < 0


def test_a_bad_tokenizer_or_other_model_is_found_before_any_translating(model_file, monkeypatch):
    monkeypatch.delattr("keras_transformer.runtime.streaming.LineTranslator.translate")
    with pytest.raises(SettingsError, match='no tokenizer "moses"'):
        evaluate(model_file, "--tokenize", "moses")
    with pytest.raises(ModelError, match="absent does not exist"):
        evaluate(model_file, "--compare", "absent")


def test_an_export_does_not_differ_from_its_model(cli, model_file, tflite_file):
    done = cli("evaluate", tflite_file, "--compare", model_file, *FILES, "--json")
    found = json.loads(done.stdout)
    assert found["chrf"] == found["compare"]["chrf"] > 0
    assert (done.returncode, found["compare"]["chrf_p_value"]) == (0, 1)
