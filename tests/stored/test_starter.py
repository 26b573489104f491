"""The packaged model is made once. Every later release has to load it and translate alike."""

import hashlib
import json
from pathlib import Path

import keras
import numpy as np
import pytest

import keras_transformer as kt
from keras_transformer.base.model_paths import locate_model, packaged_starter
from keras_transformer.translator.loading import load_translator

RECORD = json.loads((Path(__file__).parent / "starter/record.json").read_text(encoding="utf-8"))
TEXTS = [line["text"] for line in RECORD["lines"]]


def test_the_file_is_the_released_one_and_at_most_8_mb():
    content = packaged_starter().read_bytes()
    assert hashlib.sha256(content).hexdigest() == RECORD["sha256"]
    assert len(content) <= 8_000_000


def test_it_tokenises_translates_and_scores_as_it_did():
    translator = keras.saving.load_model(packaged_starter())
    assert translator.languages == ("zh", "en")
    assert [translator.source_tokenizer.encode(text) for text in TEXTS] == [line["ids"] for line in RECORD["lines"]]
    expected = [[(line["translation"], pytest.approx(line["score"], abs=1e-3), 0)] for line in RECORD["lines"]]
    assert translator.search(TEXTS) == expected


def test_translate_needs_no_model(cli_process, tmp_path):
    (tmp_path / "starter").mkdir()  # It takes the name's place, and not the default's.
    done = cli_process("translate", stdin="我喜欢猫。\n".encode(), cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "I like cats.\n", "")


def test_a_path_of_that_name_comes_before_the_packaged_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert locate_model("starter") == packaged_starter()
    (tmp_path / "starter").mkdir()
    assert locate_model("starter") == Path("starter")


@pytest.mark.slow
def test_it_exports_like_any_other_model(cli, tmp_path):
    done = cli("export", "starter", "--format", "tflite", "--quantize", "int8", "--out", "m.tflite", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    found = load_translator(tmp_path / "m.tflite").search(TEXTS, 4, 1)
    assert (
        np.mean([best.text == line["translation"] for (best,), line in zip(found, RECORD["lines"], strict=True)]) > 0.8
    )


@pytest.mark.slow
def test_it_fine_tunes_like_any_other_model(cli, tmp_path):
    pair = "我喜欢猫。", "I love cats."
    (tmp_path / "p.tsv").write_text("\t".join(pair) + "\n", encoding="utf-8")
    data = "--data", "p.tsv", "--valid-data", "p.tsv"
    done = cli("train", "--from", "starter", *data, "--steps", 30, "--out", "run", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert kt.load_translator(tmp_path / "run").translate(pair[0], beam=1) == pair[1]
