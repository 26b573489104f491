import numpy as np
import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.errors import DataError, SettingsError, TrainingError
from keras_transformer.export.litert.text.normalizer import GraphNormalizer
from keras_transformer.training.character_map import read_character_map
from keras_transformer.training.cluster import Cluster
from keras_transformer.training.defaults import resolve
from keras_transformer.training.preparation import prepare
from keras_transformer.training.run_folder import RunFolder
from keras_transformer.training.survey import survey_corpus


def written(path, text):
    path.write_text(text, encoding="utf-8")
    return str(path)


@pytest.fixture
def survey(pairs, tmp_path):
    table = "".join(f"{source}\t{target}\n" for source, target in pairs[:60])
    return survey_corpus(kt.read_pairs(written(tmp_path / "pairs.tsv", table)), None, 1)


def test_the_source_tokenizer_and_its_export_read_the_mapped_characters(survey, tmp_path):
    # As many as between two scripts of Chinese.
    characters = {chr(code): "猫" for code in range(0x3400, 0x4DC0, 2)} | {"貓": "猫", "！": "!"}
    given = {"source_characters": written(tmp_path / "map.tsv", "".join(f"{a}\t{b}\n" for a, b in characters.items()))}
    (tmp_path / "run").mkdir()
    source, target = prepare(survey, given, None, RunFolder(tmp_path / "run"), Cluster.detect()).pairs.tokenizers
    text, mapped = "我貓㐀㐁！", "我猫猫㐁!"
    assert (source.decode(source.encode(text)), target.decode(target.encode(text))) == (mapped, text)
    points, _ = GraphNormalizer(source.model_proto)(tf.constant(np.frombuffer(text.encode(), np.uint8)))
    assert "".join(map(chr, points[1:])) == f"▁{mapped}"


def test_a_run_does_not_resume_with_an_edited_map(survey, tmp_path):
    run = RunFolder(tmp_path / "run")
    run.path.mkdir()

    def start(table):
        prepare(survey, {"source_characters": written(tmp_path / "map.tsv", table)}, None, run, Cluster.detect())

    start("貓\t猫\n書\t书\n")
    run.model.touch()
    start("書,书\n貓,猫\n")
    with pytest.raises(TrainingError, match=r"source_characters was 2 characters .* and is now 1 "):
        start("貓\t猫\n")


@pytest.mark.parametrize("text", ["貓\t猫\n書\t书\n", "from,to\n貓,猫\n\n書,书\n貓,猫\n"])
def test_a_map_is_any_table_of_two_columns(tmp_path, text):
    assert read_character_map(written(tmp_path / "map.txt", text)) == {"貓": "猫", "書": "书"}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("電腦\t电脑", "line 2: .* not one character each"),
        ("貓\t狗", "line 2: line 1 already maps"),
        ("猫\t狗", "line 1: .* is itself mapped"),
        ("書\t", "line 2: empty target"),
    ],
)
def test_a_wrong_row_is_named(tmp_path, row, message):
    with pytest.raises(DataError, match=message):
        read_character_map(written(tmp_path / "map.tsv", f"貓\t猫\n{row}\n"))


@pytest.mark.parametrize(("text", "message"), [("電腦\t电脑\n貓\t猫\n", "line 1"), ("from\tto\n", "maps no character")])
def test_a_first_row_is_not_dropped_in_silence(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        read_character_map(written(tmp_path / "map.tsv", text))


def test_a_map_needs_a_new_vocabulary_of_the_sources_own(survey, translator):
    with pytest.raises(SettingsError, match="change the targets too"):
        resolve({"source_characters": "map.tsv", "shared_vocabulary": True}, survey, None)
    with pytest.raises(SettingsError, match="--from keeps"):
        resolve({"source_characters": "map.tsv"}, survey, translator)
