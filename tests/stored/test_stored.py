"""What a release wrote opens in every later one. Each `v*` folder is real output: never make it again."""

import json
import shutil
from pathlib import Path

import pytest

from keras_transformer.translator.loading import load_translator

every_version = pytest.mark.parametrize("stored", sorted(Path(__file__).parent.glob("v*")), ids=lambda path: path.name)


@every_version
def test_a_stored_model_translates_as_it_did(stored):
    sources = (stored / "run/samples.txt").read_text(encoding="utf-8").splitlines()
    recorded = map(json.loads, (stored / "translations.jsonl").read_text(encoding="utf-8").splitlines())
    expected = [[(line["translation"], pytest.approx(line["score"], abs=1e-3), line["status"])] for line in recorded]
    translator = load_translator(stored / "run")
    assert translator.search(sources) == expected
    assert (translator.languages, translator.split) == ((None, False) if stored.name == "v2" else (("zh", "en"), True))
    if stored.name == "v3":
        assert set(translator.protect) == {"url", "emoji", "placeholder", "markup", "layout"}


@pytest.mark.slow
@every_version
def test_a_stored_run_resumes_where_it_was(stored, cli, tmp_path):
    shutil.copytree(stored, tmp_path, dirs_exist_ok=True)
    log = tmp_path / "run/log.jsonl"
    before = list(map(json.loads, log.read_text(encoding="utf-8").splitlines()))
    steps = before[-1]["step"] + 2
    done = cli(
        "train", "--data", "pairs.tsv", "--config", "config.toml", "--steps", steps, "--out", "run", cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    *kept, new = map(json.loads, log.read_text(encoding="utf-8").splitlines())
    assert (kept, new["step"]) == (before, steps)
    assert json.loads((tmp_path / "run/run.json").read_bytes()) == json.loads((stored / "run/run.json").read_bytes())
    assert new["val_loss"] == pytest.approx(before[-1]["val_loss"], rel=0.05)
