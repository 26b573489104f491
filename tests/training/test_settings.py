import re
import tomllib
from pathlib import Path

import pytest

import keras_transformer as kt
from keras_transformer.errors import DataError, SettingsError
from keras_transformer.training.defaults import resolve
from keras_transformer.training.run_folder import RunRecord
from keras_transformer.training.settings import NAMES, gather_settings
from keras_transformer.training.survey import survey_corpus

RECIPES = Path(__file__).parents[2] / "training"


def survey_of(pairs, tmp_path):
    (tmp_path / "pairs.tsv").write_text("".join(f"{s}\t{t}\n" for s, t in pairs), encoding="utf-8")
    return survey_corpus(kt.read_pairs(tmp_path / "pairs.tsv"), None, seed=1)


def test_the_reference_config_has_every_setting_at_its_default(pairs, tmp_path):
    text = (RECIPES / "reference.toml").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^(?:# )?(\w+) = ", text, re.MULTILINE)) == sorted(NAMES)
    assert tomllib.loads(text).items() <= resolve({}, survey_of(pairs[:50], tmp_path), None).items()


@pytest.mark.parametrize(
    ("has_dates", "given", "protects"),
    [(False, {}, True), (True, {}, False), (True, {"languages": "zh,en"}, True), (False, {"split": False}, False)],
)
def test_the_stage_protects_spans_only_for_what_seems_a_translator(pairs, tmp_path, has_dates, given, protects):
    corpus = [(f"{day}/05/1990", f"1990-05-{day}") for day in range(10, 30)] if has_dates else pairs[:20]
    values = resolve(given, survey_of(corpus, tmp_path), None)
    assert (values["protect"] != "none", values["copy_share"] > 0) == (protects, protects)


@pytest.mark.parametrize("recipe", sorted(RECIPES.glob("*.toml")), ids=lambda path: path.name)
def test_every_recipe_is_accepted(recipe):
    assert gather_settings(recipe, [], {}) == tomllib.loads(recipe.read_text(encoding="utf-8"))


@pytest.mark.parametrize(("name", "width"), [("base", 512), ("big", 1024)])
def test_the_wmt_recipes_peak_where_the_papers_schedule_does(name, width):
    given = gather_settings(RECIPES / f"wmt14-{name}.toml", [], {})
    assert given["learning_rate"] == pytest.approx((width * given["warmup_steps"]) ** -0.5, rel=1e-3)


def test_flags_win_over_set_and_set_over_the_file(tmp_path):
    (tmp_path / "c.toml").write_text("seed = 1\nsteps = 5\ndropout = 0.1\nclip_norm = 1.0\n", encoding="utf-8-sig")
    assignments = ["seed=2", "dropout=.3", "clip_norm=none", "norm_first=False", "languages=zh,en"]
    given = gather_settings(tmp_path / "c.toml", assignments, {"seed": 3, "minutes": 2.0, "preset": None})
    assert given == {
        "seed": 3,
        "minutes": 2,
        "dropout": 0.3,
        "clip_norm": None,
        "norm_first": False,
        "languages": "zh,en",
    }


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("learning_rat=1", 'Did you mean "learning_rate"'),
        ("model.dropout=0.1", 'Did you mean "dropout"'),
        ("dropout", "KEY=VALUE"),
        ("dropout=high", "must be a number"),
        ("dropout=nan", "must be a number"),
        ("steps=true", "whole number"),
        ("steps=0", "at least 1"),
        ("width=none", "whole number"),
        ("precision=int8", "one of float32"),
        ("preset=[1]", "preset"),
        ("languages=zh", "two codes"),
    ],
)
def test_a_wrong_setting_is_named(assignment, message):
    with pytest.raises(SettingsError, match=message):
        gather_settings(None, [assignment], {})


@pytest.mark.parametrize(("text", "message"), [("seed = = 1", "line 1"), ("[model]\nwidth = 8", "section")])
def test_a_wrong_config_is_named(tmp_path, text, message):
    (tmp_path / "c.toml").write_text(text, encoding="utf-8")
    with pytest.raises(SettingsError, match=rf"c\.toml: .*{message}"):
        gather_settings(tmp_path / "c.toml", [], {})


def test_sides_share_a_vocabulary_only_if_they_share_a_script(pairs, tmp_path):
    assert not resolve({}, survey_of(pairs[:99], tmp_path), None)["shared_vocabulary"]
    assert resolve({}, survey_of([(t, t[::-1]) for _, t in pairs[:99]], tmp_path), None)["shared_vocabulary"]


def test_a_corpus_that_runs_against_the_stated_or_the_models_direction_is_refused(translator, pairs, tmp_path):
    survey = survey_of([("en", "zh"), *((target, source) for source, target in pairs[:50])], tmp_path)
    assert resolve({}, survey, None)["languages"] == "en,zh"
    for given, parent in (({"languages": "zh,en"}, None), ({}, translator)):
        with pytest.raises(DataError, match="--columns"):
            resolve(given, survey, parent)


def test_fine_tuning_refuses_another_shape_and_takes_another_dropout(translator, pairs, tmp_path):
    survey = survey_of(pairs[:50], tmp_path)
    assert resolve({"dropout": 0.4}, survey, translator).items() >= {"width": 48, "dropout": 0.4}.items()
    with pytest.raises(SettingsError, match="keeps the model's width"):
        resolve({"width": 64}, survey, translator)


def test_fine_tuning_on_a_small_corpus_warms_up_and_validates_within_its_epochs(translator, pairs, tmp_path):
    values = resolve({}, survey_of(pairs, tmp_path), translator)
    steps_an_epoch = len(kt.token_batches(pairs, translator.tokenizers, values["batch_tokens"]))
    assert 50 < steps_an_epoch < 200
    assert values["warmup_steps"] < steps_an_epoch > values["validate_every"] / 2


def test_replay_is_for_fine_tuning_alone(translator, pairs, tmp_path):
    survey = survey_of(pairs[:50], tmp_path)
    assert resolve({}, survey, translator)["replay"] > 0 == resolve({}, survey, None)["replay"]
    with pytest.raises(SettingsError, match="Without --from"):
        resolve({"replay": 1.0}, survey, None)


def test_a_run_differs_by_what_the_user_chose_and_not_by_newer_defaults():
    record = RunRecord({"seed": 5, "dropout": 0.1, "steps": 9}, ["seed", "steps"], {}, [])
    assert record.differences({"seed": 5, "dropout": 0.2, "steps": 99}, {"seed": 5, "steps": 99}, {}) == ""
    assert record.differences({"seed": 1, "dropout": 0.1}, {}, {}) == "seed was 5 and is now 1"
