"""Weights and excluded text, from the corpus to an epoch's batches."""

import itertools
from collections import Counter

import pytest

import keras_transformer as kt
from keras_transformer.cli.corpus_options import CorpusFlags
from keras_transformer.errors import DataError, SettingsError
from keras_transformer.training.batching import Batches
from keras_transformer.training.cluster import Cluster
from keras_transformer.training.exclusion import Exclusion
from keras_transformer.training.preparation import prepare
from keras_transformer.training.run import _source_rule
from keras_transformer.training.run_folder import RunFolder
from keras_transformer.training.settings import Settings, gather_settings
from keras_transformer.training.survey import survey_corpus

sentences_in = CorpusFlags(None, None, None, None, None).sentences_in


def corpus_of(folder, *tables):
    paths = [folder / f"{number}.tsv" for number in range(len(tables))]
    for path, table in zip(paths, tables, strict=True):
        path.write_text("".join(f"{source}\t{target}\n" for source, target in table), encoding="utf-8")
    return kt.read_pairs(paths)


def test_an_epoch_has_each_pair_as_often_as_its_corpus_weighs_also_after_a_restart(pairs, tmp_path):
    tables = [*pairs[:5], ("猫 " * 300, "Too long."), *pairs[5:20]], pairs[20:60]
    survey = survey_corpus(corpus_of(tmp_path, *tables), None, seed=1).weighted([3, 1])
    held_out = {source for source, _ in survey.validation}
    expected = Counter(source for source, _ in pairs[:20] * 3 + pairs[20:60] if source not in held_out)
    (tmp_path / "run").mkdir()
    for _ in ("tokenised", "opened again"):
        encoded = prepare(survey, {}, None, RunFolder(tmp_path / "run"), Cluster.detect()).pairs
        batches = Batches(encoded, 100)
        rows = (row for inputs, _ in itertools.islice(batches.iterate(), len(batches)) for row in inputs["source"])
        assert Counter(map(encoded.tokenizers[0].decode, rows)) == expected


def test_each_corpus_needs_a_weight(pairs, tmp_path):
    with pytest.raises(SettingsError, match=r"3 weights for 2 corpora: .*0\.tsv, .*1\.tsv"):
        survey_corpus(corpus_of(tmp_path, pairs[:5], pairs[5:9]), None, seed=1).weighted([1, 2, 3])


@pytest.mark.parametrize("weights", ["0,1", "0.5,1", "101,1", "4,", "a,b"])
def test_a_weight_is_a_small_whole_number(weights):
    with pytest.raises(SettingsError, match="whole number from 1 to 100"):
        gather_settings(None, [f"weights={weights}"], {})


def test_a_pair_is_excluded_by_either_side_whatever_its_case_and_punctuation(tmp_path):
    table = [("你好！", "Hi."), ("你好吗？", "How are you?"), ("猫", "A cat."), ("有３只", "There are 3."), ("…", "…")]
    (tmp_path / "test.tsv").write_text("你好。\n\n狗\ta CAT\n有 3 只\n?\n", encoding="utf-8")
    corpus, skipped = corpus_of(tmp_path, table), []
    survey = survey_corpus(corpus, corpus, 1, Exclusion(sentences_in(tmp_path / "test.tsv")))
    assert [row.line for row in survey.training_rows("", skipped.append)] == [2, 5]
    assert [row.line for row in skipped] == [1, 3, 4]


@pytest.mark.parametrize(
    ("name", "text"),
    [("test.CSV", 'zh,en\n你好。,"Well, hello."\n'), ("test.jsonl", '{"zh": "你好。", "en": "Well, hello."}\n')],
)
def test_a_corpus_to_exclude_gives_both_its_sides(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")
    assert sentences_in(tmp_path / name) == ["你好。", "Well, hello."]


def test_a_sentence_is_excluded_in_each_spelling_that_the_model_reads_alike(tmp_path):
    def is_excluded(parent=None, **settings):
        return Exclusion(["我喜欢猫。"], _source_rule(Settings(**settings), parent)).has_any("我 喜歡貓")

    (tmp_path / "map.tsv").write_text("歡\t欢\n貓\t猫\n", encoding="utf-8")
    assert is_excluded(source_characters=str(tmp_path / "map.tsv"))
    assert is_excluded(parent=kt.load_translator("zh-en"))
    assert not is_excluded()


def test_no_excluded_pair_is_held_out_for_validation(pairs, tmp_path):
    sources = {source for source, _ in pairs[:180]}
    held_out = survey_corpus(corpus_of(tmp_path, pairs[:200]), None, 1, Exclusion(sources)).validation
    assert held_out and sources.isdisjoint(source for source, _ in held_out)


def test_an_empty_file_to_exclude_is_a_mistake(tmp_path):
    (tmp_path / "test.txt").write_text("\n", encoding="utf-8")
    with pytest.raises(DataError, match=r"test\.txt has no text"):
        sentences_in(tmp_path / "test.txt")
