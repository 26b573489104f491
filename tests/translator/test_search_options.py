"""Sampling, prefixes, lengths and scoring, from text to text. tests/decoding has the searches themselves."""

import itertools
import math

import numpy as np
import pytest

import keras_transformer as kt
from keras_transformer.errors import DataError, SettingsError
from keras_transformer.runtime.streaming import LineTranslator
from keras_transformer.translator.loading import load_translator

SAMPLING = kt.SearchOptions(temperature=1.5, seed=7)


def texts_of(results):
    return [[found.text for found in options] for options in results]


def test_a_seed_repeats_samples_however_the_lines_arrive(translator, pairs, monkeypatch):
    lines = [pairs[0][0]] * 6 + [pairs[1][0] + pairs[2][0], ""]
    whole = texts_of(translator.search(lines, n_best=3, options=SAMPLING))
    assert len({tuple(samples) for samples in whole[:6]}) > 1
    assert any(len(set(samples)) > 1 for samples in whole[:6])
    monkeypatch.setattr("keras_transformer.runtime.streaming._LINES", 3)
    groups = list(LineTranslator(translator, 1, 3, SAMPLING).translate(lines, "input"))
    assert len(groups) > 2
    assert [samples for group in groups for samples in texts_of(group)] == whole
    for seed in (8, None):
        assert (
            texts_of(translator.search(lines, n_best=3, options=kt.SearchOptions(temperature=1.5, seed=seed))) != whole
        )


def test_each_translation_starts_with_its_prefix_and_a_paragraph_has_it_once(translator, pairs):
    first, second = pairs[0][0], pairs[1][0]
    plain = translator.translate([first, second], beam=1)
    forced = translator.search(
        [first, second, first + second, "", first], 1, prefix=["Zebra", None, "Zebra", "x", "\udcff"]
    )
    assert forced[0][0].text.startswith("Zebra")
    assert texts_of(forced[1:]) == [[plain[1]], [f"{forced[0][0].text} {plain[1]}"], [""], [""]]
    assert forced[-1][0].status == kt.Status.INVALID
    long = "Zebra " * 9 + "cat"
    assert len(translator.target_tokenizer.encode(long)) > 2 * 2 + 16
    assert translator.search(["猫"], 1, prefix=long)[0][0].text.startswith(long)
    with pytest.raises(DataError, match="2 texts and 1 prefixes"):
        translator.search([first, second], prefix=["a"])


def test_max_length_stops_a_translation_and_says_so(translator, pairs):
    ((found,),) = translator.search([pairs[0][0]], 1, options=kt.SearchOptions(max_length=2))
    whole = translator.target_tokenizer.encode(translator.translate(pairs[0][0], beam=1))
    assert (found.text, found.status) == (translator.target_tokenizer.decode(whole[:2]), kt.Status.REACHED_LIMIT)


def test_min_length_reaches_past_the_models_own_limit(translator):
    ((found,),) = translator.search(["猫"], 1, options=kt.SearchOptions(min_length=60))
    assert len(found.text) >= 60


def test_a_model_that_wants_only_spaces_and_the_end_still_says_something(translator):
    mute = kt.Translator.from_config(translator.get_config())
    target = translator.target_tokenizer
    silent = [piece for piece in range(target.vocabulary_size) if not target.decode([piece]).strip()]
    table = np.zeros((target.vocabulary_size, 48))
    table[silent] = 1
    mute.model.decoder.norm.set_weights([np.zeros(48), np.ones(48)])
    mute.model.target_embedding.table.assign(table)
    for options in (kt.SearchOptions(), kt.SearchOptions(max_length=1)):
        assert mute.search(["猫"], 1, options=options)[0][0].text.strip()


def test_a_decoded_text_scores_what_the_search_gave_it(translator, saved_model_folder, pairs):
    texts = [*(source for source, _ in pairs[:20]), pairs[0][0] + pairs[1][0], ""]
    found = [options[0] for options in translator.search(texts)]
    given = [(text, best.text) for text, best in zip(texts, found, strict=True)]
    expected = pytest.approx([best.score for best in found], abs=1e-4)
    assert translator.score(given) == expected
    assert [scored.score for scored in load_translator(saved_model_folder).score_pairs(given)] == expected


def test_true_pairs_score_above_shifted_ones_and_a_refused_pair_lowest(translator, pairs):
    shifted = [(source, other) for (source, _), (_, other) in itertools.pairwise(pairs[:31])]
    assert np.all(np.array(translator.score(pairs[:30])) > translator.score(shifted))
    with pytest.warns(UserWarning, match="Pair 1: not scored"):
        assert translator.score([("🙂" * 11, "a")]) == [-math.inf]
    for wrong in (["ab", "cd"], [("猫", math.nan)]):
        with pytest.raises(DataError, match="list of pairs"):
            translator.score(wrong)


def test_a_score_by_token_is_the_mean_log_probability_over_all_sentences(translator, pairs):
    counts = np.array([len(translator.target_tokenizer.encode(target)) + 1 for _, target in pairs[:2]])
    totals = translator.score(pairs[:2]) * ((5 + counts) / 6) ** 0.6
    both = pairs[0][0] + pairs[1][0], f"{pairs[0][1]} {pairs[1][1]}"
    expected = [*(totals / counts), totals.sum() / counts.sum()]
    assert translator.score([*pairs[:2], both], per_token=True) == pytest.approx(expected, abs=1e-4)


def test_arguments_of_the_wrong_type_are_named(translator):
    with pytest.raises(DataError, match="must be a str"):
        translator.translate(["猫", None])
    with pytest.raises(SettingsError, match="not a dict"):
        translator.translate("猫", options={"top_k": 2})


@pytest.mark.parametrize(
    "given",
    [{"temperature": 0}, {"top_k": 0}, {"top_p": 0}, {"top_p": 1.1}, {"seed": 1}, {"min_length": 3, "max_length": 2}],
)
def test_impossible_options_are_refused_by_name(given):
    with pytest.raises(SettingsError, match=next(iter(given))):
        kt.SearchOptions(**given)


def test_sampling_refuses_a_beam_and_an_export_refuses_options(translator, tflite_file):
    with pytest.raises(SettingsError, match="no beam"):
        translator.search(["猫"], 4, options=SAMPLING)
    for asked in ({"options": SAMPLING}, {"prefix": "a"}):
        with pytest.raises(SettingsError, match=r"Use the \.keras model"):
            load_translator(tflite_file).search(["猫"], 4, 1, **asked)
