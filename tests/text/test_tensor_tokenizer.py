import random

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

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


def test_equally_good_segmentations_are_decided_alike():
    generator = random.Random(0)
    texts = ["".join(generator.choices("000001 ", k=40)) for _ in range(500)]
    digits = Tokenizer.train(texts, 270)
    assert digits.tokenize(texts).to_list() == [digits.encode(text) for text in texts]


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
    module.first, module.second = first.as_module(), second.as_module()

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def serve(text):
        ids = module.second.tokenize(text)
        return {"a": module.first.tokenize(text).values, "b": ids.values, "text": module.second.detokenize(ids)}

    tf.saved_model.save(module, str(path), serve)
    return str(path)


def run_in_session(path):
    """Load as TF Serving does."""
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        signature = tf.compat.v1.saved_model.load(session, ["serve"], path).signature_def["serving_default"]
        fetches = {name: output.name for name, output in signature.outputs.items()}
        return session.run(fetches, {signature.inputs["text"].name: [TEXT]})


def test_vocabularies_stay_apart_in_one_saved_model_and_in_one_process(tokenizer, other, tmp_path):
    pairs = [(tokenizer, other), (other, tokenizer)]
    paths = [save(*pair, tmp_path / str(number)) for number, pair in enumerate(pairs)]
    models = [tf.saved_model.load(path) for path in paths]
    assert tokenizer.encode(TEXT) != other.encode(TEXT)
    for (first, second), path, model in zip(pairs, paths, models, strict=True):
        for outputs in model.signatures["serving_default"](tf.constant([TEXT])), run_in_session(path):
            found = {name: list(np.asarray(value)) for name, value in outputs.items()}
            assert found == {"a": first.encode(TEXT), "b": second.encode(TEXT), "text": [TEXT.encode()]}
