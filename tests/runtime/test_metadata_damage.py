"""A fuzz of an export's metadata."""

import collections
import json

import pytest
from fuzzing import damaged_bytes, damaged_json

from keras_transformer.cli.info import info
from keras_transformer.errors import ModelError, reading_model
from keras_transformer.runtime.exported import ExportedTranslator
from keras_transformer.runtime.metadata import METADATA_FILE, Metadata
from keras_transformer.runtime.results import Status, Translation
from keras_transformer.text.target_languages import TargetLanguages

SOUND = Metadata(
    languages=("en", "de"),
    beam=4,
    max_length=40,
    max_bytes=1280,
    target_languages=TargetLanguages(("de", "fr"), "de"),
    prompt=">>de<<",
    protect=("url",),
    glossary={"cat": "Katze"},
    length_ratio=2,
    model="Transformer",
    parameters=1000,
    shape={"width": 8},
).to_json()


class Echo(ExportedTranslator):
    def _translate_sentences(self, sentences):
        return [Translation(sentence.decode(), 0.0, Status.OK) for sentence in sentences]

    _translate_texts = _translate_sentences

    def _segment(self, text):
        return [5]


@pytest.fixture
def outcome(tmp_path, capsys):
    (tmp_path / "saved_model.pb").touch()
    (tmp_path / METADATA_FILE).parent.mkdir()

    def show_and_use(content):
        (tmp_path / METADATA_FILE).write_bytes(content)
        try:
            info(tmp_path)
            with reading_model(tmp_path):
                export = Echo(tmp_path, content)
        except ModelError as error:
            assert str(tmp_path) in str(error)
            return "refused"
        assert export.check_search(None) >= 1
        assert export.explain("A cat.", Status.TOO_LONG)
        assert export.into("fr" if "fr" in export.target_languages.choices else None).max_length >= 1
        return "works"

    return show_and_use


def test_damaged_metadata_is_refused_or_works(outcome):
    contents = [*damaged_bytes(SOUND, 200), *(json.dumps(each).encode() for each in damaged_json(json.loads(SOUND)))]
    outcomes = collections.Counter(map(outcome, contents))
    assert min(outcomes["refused"], outcomes["works"]) > 20


@pytest.mark.parametrize("change", [{"split": "no"}, {"languages": "en"}, {"max_length": 0.5}, {"beam": True}])
def test_a_value_of_the_wrong_type_is_not_taken_for_another(outcome, change):
    assert outcome(json.dumps(json.loads(SOUND) | change).encode()) == "refused"
