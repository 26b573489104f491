from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet
from hypothesis import given
from hypothesis import strategies as st
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow.core.protobuf import saved_model_pb2

import keras_transformer as kt
from keras_transformer.errors import ModelError


@pytest.fixture(scope="module")
def call(saved_model_folder):
    model = tf.saved_model.load(str(saved_model_folder))

    def run(signature, **inputs):
        outputs = model.signatures[signature](**{name: tf.constant(texts, tf.string) for name, texts in inputs.items()})
        return {name: output.numpy() for name, output in outputs.items()}

    return run


@pytest.fixture(scope="module")
def serve(call):
    return lambda texts, signature="serving_default": rows(call(signature, text=texts))


@pytest.fixture(scope="module")
def meta_graph(saved_model_folder):
    return saved_model_pb2.SavedModel.FromString((saved_model_folder / "saved_model.pb").read_bytes()).meta_graphs[0]


def rows(outputs, index=...):
    columns = (outputs[name][index] for name in ("translation", "score", "status"))
    return [(text.decode(), score, status) for text, score, status in zip(*columns, strict=True)]


def close_to(translations):
    return [(text, pytest.approx(score, abs=1e-4), status) for text, score, status in translations]


def test_the_signatures_keep_their_names_types_and_shapes(meta_graph):
    def describe(tensors):
        return {
            name: (tf.as_dtype(info.dtype).name, *(dim.size for dim in info.tensor_shape.dim))
            for name, info in tensors.items()
        }

    public = {name: entry for name, entry in meta_graph.signature_def.items() if not name.startswith("_")}
    found = {name: (describe(entry.inputs), describe(entry.outputs)) for name, entry in public.items()}
    text, translation = {"text": ("string", -1)}, {"translation": ("string", -1)}
    verdict = {"score": ("float32", -1), "status": ("int32", -1)}
    lists = {name: (*spec, 4) for name, spec in (translation | verdict).items()}
    assert found == {
        "serving_default": (text, translation | verdict),
        "greedy": (text, translation | verdict),
        "n_best": (text, lists | {"count": ("int32", -1)}),
        "score": (text | translation, verdict),
    }


@pytest.mark.parametrize(("signature", "beam"), [("serving_default", 4), ("greedy", 1)])
def test_it_translates_like_keras(translator, serve, pairs, signature, beam):
    texts = [*(source for source, _ in pairs[:40]), "", " ", "🙂 a"]
    assert serve(texts, signature) == close_to(best for (best,) in translator.search(texts, beam))


def test_n_best_lists_what_keras_lists_and_leaves_the_rest_empty(translator, call, pairs):
    texts = [*(source for source, _ in pairs[:10]), "", "𠮷" * 11]
    outputs = call("n_best", text=texts)
    for index, expected in enumerate(translator.search(texts, 4, n_best=4)):
        found, count = rows(outputs, index), outputs["count"][index]
        # Translator strips each sentence as it joins them.
        assert [(text.strip(), *rest) for text, *rest in found[:count]] == close_to(expected)
        assert all(text == "" and score == -1e9 for text, score, _ in found[count:])


def test_score_gives_the_score_of_the_search_for_the_same_ids(translator, call, pairs):
    texts = [source for source, _ in pairs[:10]]
    ids = tf.ragged.constant([translator.source_tokenizer.encode(text) for text in texts])
    best, _ = translator.graph().search(ids.to_tensor(), tf.cast(ids.row_lengths(), tf.int32), beam=4)
    outputs = [row[0, : length[0]].numpy().tolist() for row, length in zip(best.ids, best.lengths, strict=True)]
    translations = list(map(translator.target_tokenizer.decode, outputs))
    same_ids = [translator.target_tokenizer.encode(text) == outputs[i] for i, text in enumerate(translations)]
    assert sum(same_ids) >= 5
    scores = call("score", text=texts, translation=translations)["score"]
    assert scores[same_ids] == pytest.approx(best.scores[:, 0].numpy()[same_ids], abs=1e-4)


def test_score_is_the_penalised_log_probability_of_any_pair(translator, call, pairs):
    source, target = translator.tokenizers
    examples = [(pairs[0][0], pairs[1][1]), (pairs[0][0], ""), ("", pairs[0][1]), (pairs[2][0], "🙂" * 12)]
    expected = []
    for text, translation in examples:
        ids = target.encode(translation)
        inputs = {"source": [*source.encode(text), source.end_id], "target": [target.start_id, *ids]}
        logits = translator.model({name: np.array([row]) for name, row in inputs.items()})[0].numpy().astype(float)
        log_probabilities = logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))
        total = log_probabilities[range(len(ids) + 1), [*ids, target.end_id]].sum()
        expected.append(total / ((5 + len(ids) + 1) / 6) ** translator.length_penalty)
    texts, translations = zip(*examples, strict=True)
    assert call("score", text=texts, translation=translations)["score"] == pytest.approx(expected, rel=1e-4)


def test_score_refuses_either_side_and_leaves_the_rest_of_its_batch_alone(call, pairs):
    text, good = pairs[0]
    batch = [(text, good), (b"\xff", good), (text, b"\xff"), ("𠮷" * 11, good), (text, "🙂" * 25), ("", "")]
    outputs = call("score", text=[row[0] for row in batch], translation=[row[1] for row in batch])
    (alone,) = call("score", text=[text], translation=[good])["score"]
    assert outputs["status"].tolist() == [0, 2, 2, 1, 1, 0]
    assert outputs["score"] == pytest.approx([alone, 0, 0, 0, 0, 0], abs=1e-4)


def test_score_needs_one_translation_for_each_text(call):
    with pytest.raises(tf.errors.InvalidArgumentError, match="one translation for each text"):
        call("score", text=["a"], translation=["b", "c"])


@pytest.mark.parametrize("signature", ["serving_default", "greedy"])
def test_a_refused_text_leaves_the_rest_of_its_batch_alone(serve, pairs, signature):
    (alone,) = close_to(serve([pairs[0][0]], signature))
    batch = serve([b"\xff", pairs[0][0], "𠮷" * 11, "a" * 100_000, ""], signature)
    assert batch == [("", 0, 2), alone, ("", 0, 1), ("", 0, 1), ("", 0, 0)]


@pytest.mark.parametrize("signature", ["serving_default", "greedy", "n_best", "score"])
@pytest.mark.parametrize(("texts", "statuses"), [([], set()), ([b"\xff"], {2})])
def test_a_batch_with_nothing_to_translate_gets_an_answer(call, signature, texts, statuses):
    outputs = call(signature, text=texts, **({"translation": texts} if signature == "score" else {}))
    assert {len(output) for output in outputs.values()} == {len(texts)}
    assert set(outputs["status"].flat) == statuses


def test_concurrent_calls_give_what_they_give_in_turn(serve, pairs):
    batches = [[source for source, _ in pairs[start : start + 3]] for start in range(16)]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(serve, batches))
    assert together == list(map(serve, batches))


def test_the_graph_needs_neither_xla_nor_python(meta_graph):
    graph = meta_graph.graph_def
    nodes = [*graph.node, *(node for function in graph.library.function for node in function.node_def)]
    assert not [node.op for node in nodes if "Xla" in node.op or "PyFunc" in node.op]
    for item in (*nodes, *graph.library.function):
        assert not ("_XlaMustCompile" in item.attr and item.attr["_XlaMustCompile"].b)


def test_the_weights_are_stored_once(saved_model_folder, translator):
    stored = tf.train.list_variables(str(saved_model_folder / "variables/variables"))
    assert sum(np.prod(shape) for _, shape in stored if shape) == translator.model.count_params()
    graph = (saved_model_folder / "saved_model.pb").read_bytes()
    assert not any(weight.numpy().tobytes() in graph for weight in translator.model.weights if weight.ndim == 2)


def test_each_signature_has_a_warm_up_request(saved_model_folder):
    records = tf.data.TFRecordDataset(str(saved_model_folder / "assets.extra/tf_serving_warmup_requests"))
    for record, signature in zip(records, [b"serving_default", b"greedy", b"n_best", b"score"], strict=True):
        # The numbers are those of TF Serving's prediction_log.proto, predict.proto and model.proto.
        (request,) = fields(*fields(record.numpy(), 6), 1)
        assert fields(*fields(request, 1), 3) == [signature]
        inputs = {fields(entry, 1)[0]: TensorProto.FromString(*fields(entry, 2)) for entry in fields(request, 2)}
        assert inputs.keys() == ({b"text", b"translation"} if signature == b"score" else {b"text"})
        assert all(tf.make_ndarray(tensor).shape == (1,) for tensor in inputs.values())


def fields(message, number):
    return [field.data for field in UnknownFieldSet(Empty.FromString(message)) if field.field_number == number]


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
