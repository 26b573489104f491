import subprocess
import sys

import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from keras_transformer.text.tensor_tokenizer import TensorTokenizer
from keras_transformer.text.tokenizer import Tokenizer

TEXT = "the cats 喜欢 zebras"


@pytest.fixture(scope="module")
def other():
    return Tokenizer.train(["zebras graze", "zebras gaze"])


@given(st.lists(st.text() | st.text("the cats我们喜欢\0\n\u2581\ufeff")))
def test_tokenize_equals_encode(tokenizer, texts):
    ids = tokenizer.tokenize(tf.constant(texts, tf.string))
    assert ids.dtype == tf.int32
    assert ids.to_list() == [tokenizer.encode(text) for text in texts]


@given(st.data())
def test_detokenize_equals_decode(tokenizer, data):
    awkward = [0, 1, 2, 3, tokenizer.encode("é")[0], *(4 + value for value in b"\0\n \xc2\x85\xe2\x80\xa8\x96\x81")]
    ids = st.integers(0, tokenizer.vocabulary_size - 1) | st.sampled_from(awkward)
    rows = data.draw(st.lists(st.lists(ids), min_size=1))
    texts = tokenizer.detokenize(tf.ragged.constant(rows, tf.int32, ragged_rank=1))
    assert [text.decode() for text in texts.numpy()] == [tokenizer.decode(row) for row in rows]


def test_first_use_may_be_inside_a_dataset(tokenizer):
    fresh = Tokenizer(tokenizer.model_proto)
    lines = tf.data.Dataset.from_tensor_slices([TEXT])
    assert next(iter(lines.batch(1).map(fresh.tokenize))).to_list() == [tokenizer.encode(TEXT)]
    assert next(iter(lines.map(fresh.tokenize).map(fresh.detokenize))).numpy().decode() == TEXT
    assert tf.function(fresh.tokenize)(tf.constant([TEXT])).to_list() == [tokenizer.encode(TEXT)]


def save(first, second, path):
    module = tf.Module()
    module.first, module.second = TensorTokenizer(first), TensorTokenizer(second)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def serve(text):
        ids = module.second.tokenize(text)
        return {"a": module.first.tokenize(text).values, "b": ids.values, "text": module.second.detokenize(ids)}

    tf.saved_model.save(module, str(path), serve)
    return str(path)


LOAD_BOTH_WAYS = """
import sys
import tensorflow as tf, tensorflow_text
text, *paths = sys.argv[1:]
def show(outputs):
    print(outputs["a"].tolist(), outputs["b"].tolist(), outputs["text"][0].decode() == text)
for model in [tf.saved_model.load(path) for path in paths]:
    show({name: value.numpy() for name, value in model.signatures["serving_default"](tf.constant([text])).items()})
for path in paths:
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        signature = tf.compat.v1.saved_model.load(session, ["serve"], path).signature_def["serving_default"]
        fetches = {name: output.name for name, output in signature.outputs.items()}
        show(session.run(fetches, {signature.inputs["text"].name: [text]}))
"""


def test_vocabularies_stay_apart_in_one_saved_model_and_in_one_process(tokenizer, other, tmp_path):
    paths = [save(tokenizer, other, tmp_path / "one"), save(other, tokenizer, tmp_path / "two")]
    result = subprocess.run([sys.executable, "-c", LOAD_BOTH_WAYS, TEXT, *paths], capture_output=True, text=True)
    a, b = tokenizer.encode(TEXT), other.encode(TEXT)
    assert a != b
    assert result.stdout.splitlines() == [f"{a} {b} True", f"{b} {a} True"] * 2, result.stderr
