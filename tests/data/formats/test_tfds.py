"""Real builders, prepared in a scratch folder. Nothing here opens a connection."""

import pytest
import tensorflow_datasets as tfds

from keras_transformer.data.corpus import read_pairs
from keras_transformer.errors import DataError

PAIRS = [("a cat", "猫"), ("a dog", "狗"), ("a horse", "马")]


class ToyPairs(tfds.core.GeneratorBasedBuilder):
    VERSION = tfds.core.Version("1.0.0")

    def _info(self):
        features = tfds.features.Translation(languages=["en", "zh"])
        return tfds.core.DatasetInfo(builder=self, features=features, supervised_keys=("zh", "en"))

    def _split_generators(self, dl_manager):
        return {"train": self._generate_examples(PAIRS), "validation": self._generate_examples(PAIRS[:1])}

    def _generate_examples(self, pairs):
        return enumerate({"en": english, "zh": chinese} for english, chinese in pairs)


class ToySentences(ToyPairs):
    def _info(self):
        keys = [f"{side}_{kind}" for side in ("source", "target") for kind in ("sentence", "language")]
        features = tfds.features.FeaturesDict({key: tfds.features.Text() for key in keys})
        return tfds.core.DatasetInfo(builder=self, features=features)

    def _generate_examples(self, pairs):
        languages = {"source_language": "zh", "target_language": "en"}
        return enumerate({"source_sentence": f"{zh}\n", "target_sentence": f"{en}\n", **languages} for en, zh in pairs)


class ToyTalks(ToyPairs):
    def _info(self):
        features = {"translations": tfds.features.TranslationVariableLanguages(languages=["en", "fr", "zh"])}
        return tfds.core.DatasetInfo(builder=self, features=tfds.features.FeaturesDict(features))

    def _generate_examples(self, pairs):
        return enumerate({"translations": {"en": english, "zh": chinese}} for english, chinese in pairs)


class ToyDeadLink(ToyPairs):
    def _split_generators(self, dl_manager):
        raise tfds.download.DownloadError("Failed to get url pairs.tgz.\nHTTP code: 404.")


@pytest.fixture(autouse=True)
def data_dir(tmp_path, monkeypatch):
    monkeypatch.setattr(tfds.core.constants, "DATA_DIR", str(tmp_path))  # TFDS_DATA_DIR is read on import.
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    return tmp_path


@pytest.mark.parametrize("name", ["toy_pairs", "toy_sentences", "toy_talks"])
def test_each_layout_is_prepared_and_read_by_language_with_nothing_on_standard_output(name, capsys):
    corpus = read_pairs(tfds=name, columns="en,zh")
    assert sorted(corpus) == PAIRS
    assert list(corpus) == list(corpus)
    assert corpus.languages == ("en", "zh")
    assert capsys.readouterr().out == ""


def test_a_version_a_split_and_a_folder_can_be_named(data_dir):
    assert list(read_pairs(tfds="toy_pairs:1.0.0:validation")) == [("猫", "a cat")]
    assert sorted(read_pairs(tfds=str(data_dir / "toy_pairs" / "1.0.0"), columns="en,zh")) == PAIRS


@pytest.mark.parametrize(
    ("name", "columns", "message"),
    [
        ("toy_pairs", "en,fr", 'no column "fr". Its columns are: en, zh'),
        ("toy_pairs:test", None, "Its splits are: train, validation"),
        ("toy_pair", None, "Did you mean toy_pairs"),
        ("toy_dead_link", None, r"pairs.tgz. HTTP code: 404.*downloads/manual.*--source and --target"),
    ],
)
def test_a_failure_says_what_failed_and_what_to_do(name, columns, message):
    with pytest.raises(DataError, match=message):
        list(read_pairs(tfds=name, columns=columns))


def test_a_cut_record_file_is_an_error(data_dir):
    list(read_pairs(tfds="toy_pairs"))
    (records,) = data_dir.rglob("*train.tfrecord*")
    records.write_bytes(records.read_bytes()[:-9])
    with pytest.raises(DataError, match="damaged"):
        list(read_pairs(tfds="toy_pairs"))
