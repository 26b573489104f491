import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import keras_transformer as kt
from keras_transformer.errors import ModelError


@pytest.fixture(scope="module")
def serve(saved_model_folder):
    model = tf.saved_model.load(str(saved_model_folder))

    def call(texts):
        out = model.signatures["serving_default"](text=tf.constant(texts, tf.string))
        columns = (out[name].numpy() for name in ("translation", "score", "status"))
        return [(text.decode(), score, status) for text, score, status in zip(*columns, strict=True)]

    return call


def test_it_translates_like_keras(translator, serve, pairs):
    texts = [*(source for source, _ in pairs[:40]), "", " ", "🙂 a"]
    expected = [(best.text, pytest.approx(best.score, abs=1e-4), best.status) for (best,) in translator.search(texts)]
    assert serve(texts) == expected


def test_a_refused_text_leaves_the_rest_of_its_batch_alone(serve, pairs):
    ((text, score, _),) = serve([pairs[0][0]])
    batch = serve([b"\xff", pairs[0][0], "🙂" * 11, "a" * 100_000, ""])
    assert batch == [("", 0, 2), (text, pytest.approx(score, abs=1e-4), 0), ("", 0, 1), ("", 0, 1), ("", 0, 0)]


def test_an_empty_batch_gives_an_empty_answer(serve):
    assert serve([]) == []


@given(
    st.binary(max_size=4) | st.text(max_size=2).map(str.encode) | st.sampled_from([b"\xed\xa0\x80", b"\xef\xbf\xbf"])
)
def test_invalid_means_what_python_cannot_decode(serve, text):
    assert (serve([text])[0][2] == 2) == (text.decode(errors="ignore").encode() != text)


def test_it_runs_without_this_package(python, saved_model_folder, translator, pairs):
    program = """
import sys
sys.modules.update(keras_transformer=None, sentencepiece=None)
import tensorflow as tf, tensorflow_text
model = tf.saved_model.load(sys.argv[1])
out = model.signatures["serving_default"](text=tf.constant([sys.stdin.buffer.read()]))
sys.stdout.buffer.write(out["translation"].numpy()[0])
"""
    done = python("-c", program, saved_model_folder, stdin=pairs[0][0].encode())
    assert done.stdout == translator.translate(pairs[0][0])


def test_a_folder_that_is_not_an_export_is_never_replaced(translator, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine", encoding="utf-8")
    with pytest.raises(ModelError, match="not a saved_model export"):
        kt.export.saved_model(translator, tmp_path, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]
