import zipfile
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_transformer as kt
from keras_transformer.errors import DataError, ModelError, SettingsError
from keras_transformer.translator.graph import TranslationGraph
from keras_transformer.translator.loading import load_translator


def search_ids(translator, text, beam):
    ids = translator.source_tokenizer.encode(text)
    best, _ = translator.graph().search(tf.constant([ids]), tf.constant([len(ids)]), beam)
    return ids, best.ids[0, 0, : best.lengths[0, 0]].numpy().tolist(), float(best.scores[0, 0])


@pytest.mark.parametrize("beam", [1, 4])
def test_the_score_is_the_uncached_models_log_probability_over_the_length_penalty(translator, pairs, beam):
    source, output, score = search_ids(translator, pairs[0][0], beam)
    logits = translator.model({"source": np.array([[*source, 3]]), "target": np.array([[2, *output]])})[0]
    total = keras.ops.log_softmax(logits).numpy()[range(len(output) + 1), [*output, 3]].sum()
    assert score == pytest.approx(total / ((5 + len(output) + 1) / 6) ** 0.6, abs=1e-4)


@pytest.mark.parametrize("beam", [1, 4])
def test_a_translation_does_not_depend_on_its_batch_mates(translator, pairs, beam):
    texts = ["猫", *(source for source, _ in pairs[:20]), "我的朋友" * 6]
    for text, (together,) in zip(texts, translator.search(texts, beam), strict=True):
        ((alone,),) = translator.search([text], beam)
        assert together == (alone.text, pytest.approx(alone.score, abs=1e-4), alone.status)


def test_n_best_lists_are_sorted_and_start_with_the_best(translator, pairs):
    texts = [pairs[0][0], pairs[1][0] + pairs[2][0]]
    for options, best in zip(translator.search(texts, 4, 3), translator.translate(texts), strict=True):
        assert len(options) == 3
        assert options[0].text == best
        assert [option.score for option in options] == sorted((option.score for option in options), reverse=True)


def test_a_paragraph_beyond_the_limit_is_translated_sentence_by_sentence(translator, pairs):
    sentences = [source for source, _ in pairs[:12]]
    assert len(translator.source_tokenizer.encode("".join(sentences))) > translator.max_length
    assert translator.translate("".join(sentences)) == " ".join(translator.translate(sentences))


def test_refused_and_empty_texts_have_their_status(translator, pairs):
    texts = ["", " ", "𠮷" * 11, pairs[0][0] + "a" * 5000, "\udcff"]
    assert translator.search(texts) == [[("", 0.0, 0)], [(" ", 0.0, 0)], *([("", 0.0, s)] for s in (1, 1, 2))]
    with pytest.raises(DataError, match=r"Text 3: .* longer than the model's 40 tokens"):
        translator.translate(texts)


def test_a_model_that_never_ends_reaches_the_limit_and_says_so(translator):
    endless = kt.Translator.from_config(translator.get_config())
    model, wanted = endless.model, translator.target_tokenizer.encode("cat")[-1]
    model.decoder.norm.set_weights([np.zeros(48), np.ones(48)])
    model.target_embedding.table.assign(np.eye(len(model.target_embedding.table.numpy()))[:, [wanted] * 48])
    source, output, _ = search_ids(endless, "猫", 1)
    assert output == [wanted] * (2 * len(source) + 16)
    with pytest.warns(UserWarning, match="length limit"):
        endless.translate("猫", beam=1)


@pytest.mark.parametrize(("beam", "n_best"), [(0, 1), (2, 3), (4, 0)])
def test_impossible_search_sizes_are_refused(translator, beam, n_best):
    with pytest.raises(SettingsError):
        translator.search(["猫"], beam, n_best)


def test_tokenizers_of_another_size_are_refused(translator):
    with pytest.raises(ModelError, match="target tokenizer has"):
        kt.Translator(translator.model, (translator.source_tokenizer, kt.Tokenizer.train(["other text"])))


@pytest.mark.parametrize("imports", ["keras_transformer, keras", "keras, keras_transformer"])
def test_the_file_loads_in_a_fresh_process_whichever_is_imported_first(python, model_file, translator, pairs, imports):
    program = f"import sys, {imports}; print(keras.saving.load_model(sys.argv[1]).translate(sys.argv[2], beam=1))"
    assert python("-c", program, model_file, pairs[0][0]).stdout == translator.translate(pairs[0][0], beam=1) + "\n"


def test_training_leaves_neither_optimizer_nor_half_precision_in_the_file(translator, model_file, tmp_path):
    model = kt.Transformer(translator.model.config, dtype="mixed_bfloat16")
    model.set_weights(translator.model.get_weights())
    model.compile("adam", "mse")
    model.optimizer.build(model.trainable_variables)
    kt.Translator(model, translator.tokenizers).save(tmp_path / "model.keras")
    assert (tmp_path / "model.keras").stat().st_size == pytest.approx(model_file.stat().st_size, rel=0.01)
    loaded = load_translator(tmp_path / "model.keras")
    assert loaded.model.decoder.compute_dtype == "float32"
    np.testing.assert_equal(loaded.model.get_weights(), translator.model.get_weights())


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-100], lambda b: b[:-9000] + b"x" * 9 + b[-8991:]])
def test_a_damaged_file_is_named(model_file, tmp_path, damage):
    (tmp_path / "bad.keras").write_bytes(damage(model_file.read_bytes()))
    with pytest.raises(ModelError, match=r"bad\.keras is damaged"):
        load_translator(tmp_path / "bad.keras")


def test_a_file_from_a_later_release_asks_for_an_upgrade(model_file, tmp_path):
    with zipfile.ZipFile(model_file) as old, zipfile.ZipFile(tmp_path / "new.keras", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'"format_version": 1', b'"format_version": 99', 1))
    with pytest.raises(ModelError, match=r"new\.keras: .*format version 99"):
        load_translator(tmp_path / "new.keras")


def test_a_file_that_holds_code_is_refused_unopened(tmp_path):
    keras.Sequential([keras.Input((1,)), keras.layers.Lambda(lambda x: x)]).save(tmp_path / "other.keras")
    with pytest.raises(ModelError, match="holds a Sequential"):
        load_translator(tmp_path / "other.keras")


def test_threads_that_share_a_new_translator_trace_its_search_once(translator, pairs):
    fresh, search = kt.Translator(translator.model, translator.tokenizers), TranslationGraph.search
    with mock.patch.object(TranslationGraph, "search", autospec=True, side_effect=search) as traced:
        with ThreadPoolExecutor(8) as pool:
            found = set(pool.map(fresh.translate, [pairs[0][0]] * 8))
        assert (traced.call_count, found) == (1, {translator.translate(pairs[0][0])})
