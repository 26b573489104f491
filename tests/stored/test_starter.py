"""The packaged model is made once. Every later release has to load it and translate alike."""

import hashlib
import json
from pathlib import Path

import keras
import numpy as np
import pytest
import sacrebleu

import keras_transformer as kt
from keras_transformer.base.model_paths import PACKAGED, STARTER, locate_model
from keras_transformer.translator.loading import load_translator

RECORD = json.loads((Path(__file__).parent / "starter/record.json").read_text(encoding="utf-8"))
TEXTS = [line["text"] for line in RECORD["lines"]]


def test_the_file_is_the_released_one_and_at_most_8_mb():
    content = PACKAGED[STARTER].read_bytes()
    assert hashlib.sha256(content).hexdigest() == RECORD["sha256"]
    assert len(content) <= 8_000_000


def test_it_tokenises_translates_and_scores_as_it_did():
    translator = keras.saving.load_model(PACKAGED[STARTER])
    assert translator.languages == ("zh", "en")
    assert [translator.source_tokenizer.encode(text) for text in TEXTS] == [line["ids"] for line in RECORD["lines"]]
    expected = [[(line["translation"], pytest.approx(line["score"], abs=1e-3), 0)] for line in RECORD["lines"]]
    assert translator.search(TEXTS) == expected


REAL_TEXT = {
    "我喜欢猫。他是医生。\n\n  2. “今天很冷。”😀": "I like cats. He is a doctor.\n\n  2. “It's very cold today.”😀",
    "<i>我很累。</i>\n-\ninfo@example.net": "<i>I'm very tired.</i>\n-\ninfo@example.net",
    "Ｔｏｍ是我的朋\xad友。": "Tom is my friend.",
    "我有%d本书。": "I have %d books.",
    "{name}喜欢猫。": "{name} likes cats.",
}


def test_it_takes_real_text_though_it_never_learned_a_marker():
    assert kt.load_translator("starter").translate(list(REAL_TEXT)) == list(REAL_TEXT.values())


def test_a_path_of_that_name_comes_before_the_packaged_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert locate_model("starter") == PACKAGED[STARTER]
    (tmp_path / "starter").mkdir()
    assert locate_model("starter") == Path("starter")


@pytest.mark.slow
def test_it_exports_like_any_other_model(cli, tmp_path):
    (tmp_path / "terms.csv").write_text("阿克米,Acme\n小明,Xiaoming\n", encoding="utf-8")
    options = "--format", "tflite", "--quantize", "int8", "--glossary", "terms.csv"
    done = cli("export", "starter", *options, "--out", "m.tflite", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    expected = REAL_TEXT | {"小明是医生。": "Xiaoming is a doctor."}
    in_an_app = load_translator(tmp_path / "m.tflite").translate_as_an_app(list(expected))
    assert [found.text for found in in_an_app] == list(expected.values())
    found = load_translator(tmp_path / "m.tflite").search(TEXTS, 4, 1)
    assert (
        np.mean([best.text == line["translation"] for (best,), line in zip(found, RECORD["lines"], strict=True)]) > 0.8
    )


@pytest.mark.slow
def test_it_fine_tunes_like_any_other_model(cli, tmp_path):
    pair = "我喜欢猫。", "I love cats."
    (tmp_path / "p.tsv").write_text("\t".join(pair) + "\n", encoding="utf-8")
    data = "--data", "p.tsv", "--valid-data", "p.tsv"
    done = cli("train", "--from", "starter", *data, "--steps", 40, "--out", "run", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "ends at step 40, inside the warm-up of 50 steps" in done.stderr
    before = sacrebleu.corpus_chrf(["I like cats."], [[pair[1]]]).score
    assert f"chrF {before:.1f} → 100.0." in done.stderr
    assert kt.load_translator(tmp_path / "run").translate(pair[0], beam=1) == pair[1]
