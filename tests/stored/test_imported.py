"""Format 2: a Marian checkpoint with random weights, as `import` wrote it. It is real output: never make it again."""

import json
import zipfile
from pathlib import Path

import pytest

from keras_transformer.translator.loading import load_translator

FOLDER = Path(__file__).parent / "imported"
RECORD = json.loads((FOLDER / "record.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def imported():
    return load_translator(FOLDER / "model.keras")


def test_the_transformer_and_both_tokenizers_have_format_2():
    with zipfile.ZipFile(FOLDER / "model.keras") as archive:
        assert archive.read("config.json").count(b'"format_version": 2') == 3


def test_it_tokenises_as_it_did(imported):
    for tokenizer, recorded in zip(imported.tokenizers, (RECORD["source_ids"], RECORD["target_ids"]), strict=True):
        assert {text: tokenizer.encode(text) for text in recorded} == recorded
    assert (imported.target_languages.choices, imported.target_languages.default) == (("cmn_Hant", "eng"), "eng")


def test_it_translates_as_it_did(imported):
    recorded = RECORD["translations"]
    expected = [[(text, pytest.approx(score, abs=1e-3), status)] for text, score, status in recorded.values()]
    assert imported.search(list(recorded), 1) == expected
