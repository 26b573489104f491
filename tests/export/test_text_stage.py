"""Python, the SavedModel and the `.tflite` file give the same result for any text."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from real_text import any_texts, texts_with_spans

import keras_transformer as kt


@pytest.fixture(scope="module")
def exports(tflite_file, saved_model_folder):
    return kt.load_translator(tflite_file), kt.load_translator(saved_model_folder)


def assert_all_agree(translator, exports, texts):
    expected = [(text, pytest.approx(score, abs=2e-3), status) for ((text, score, status),) in translator.search(texts)]
    for export in exports:
        assert export.translate_as_an_app(texts) == expected


@settings(max_examples=25)
@given(st.lists(any_texts | texts_with_spans().map(lambda example: example[0]), min_size=6, max_size=6))
def test_the_three_agree(translator, exports, texts):
    assert_all_agree(translator, exports, texts)


def test_they_agree_on_sentences_that_are_cut_or_refused(translator, exports):
    texts = ["老师看见猫，" * 20, "猫。" + "猫" * 200, "猫\n\ud800", "<b>猫</b>" * 30]
    assert [best.status for (best,) in translator.search(texts[1:3])] == [1, 2]
    assert_all_agree(translator, exports, texts)


def test_an_export_takes_a_text_up_to_its_stated_size(translator, exports):
    line = "1. 老师看见猫。" + " " * 4000 + "www.example.org\n"
    text = line * (translator.max_bytes // len(line.encode()))
    text += " " * (translator.max_bytes - len(text.encode()))
    assert_all_agree(translator, exports, [text])
    for export in exports:
        assert export.metadata.max_bytes == len(text.encode()) == 65_536
        assert export.translate_as_an_app([text + " "]) == [("", 0, 1)]
