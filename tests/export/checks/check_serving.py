"""Do what TF Serving does with a version, in an environment with the server's TensorFlow and without this package."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
import tensorflow as tf
import tensorflow_text  # noqa: F401  It registers the SentencePiece operators.
from google.protobuf import text_format
from tensorflow_serving.apis import predict_pb2, prediction_log_pb2, prediction_service_pb2_grpc
from tensorflow_serving.config import model_server_config_pb2

FOLDER = Path(os.environ["ARTEFACTS"])
SERVING = Path(__file__).parents[3] / "export" / "serving"
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))
TEXTS = [bytes.fromhex(case["text"]) for case in EXPECTED["beam"]]
SIGNATURES = {"serving_default", "greedy", "n_best", "score"}


@pytest.fixture(scope="module")
def loaded():
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        yield session, tf.compat.v1.saved_model.load(session, ["serve"], str(FOLDER / "1"))


@pytest.fixture(scope="module")
def predict(loaded):
    """Feed a PredictRequest to the session, by the tensor names in its signature."""
    session, meta_graph = loaded

    def run(request):
        signature = meta_graph.signature_def[request.model_spec.signature_name]
        assert signature.method_name == "tensorflow/serving/predict"
        assert set(request.inputs) == set(signature.inputs)
        feeds = {signature.inputs[name].name: tf.make_ndarray(tensor) for name, tensor in request.inputs.items()}
        return session.run({name: tensor.name for name, tensor in signature.outputs.items()}, feeds)

    return run


def request(signature, **inputs):
    tensors = {name: tf.make_tensor_proto(texts, tf.string) for name, texts in inputs.items()}
    message = predict_pb2.PredictRequest(model_spec={"signature_name": signature}, inputs=tensors)
    return predict_pb2.PredictRequest.FromString(message.SerializeToString())


def rows(outputs):
    translations = (text.decode() for text in outputs["translation"])
    return list(zip(translations, outputs["score"], outputs["status"], strict=True))


def expected_rows(search):
    return [(case["translation"], pytest.approx(case["score"], abs=1e-3), case["status"]) for case in EXPECTED[search]]


def test_this_release_knows_every_operator_and_attribute(loaded):
    from tensorflow.python.framework import op_def_registry

    graph = loaded[1].graph_def
    functions = {function.signature.name for function in graph.library.function}
    for node in [*graph.node, *(node for function in graph.library.function for node in function.node_def)]:
        if node.op not in functions:
            definition = op_def_registry.get(node.op)
            assert definition, node.op
            assert {name for name in node.attr if name[0] != "_"} <= {attr.name for attr in definition.attr}, node.op


@pytest.mark.parametrize(("signature", "search"), [("serving_default", "beam"), ("greedy", "greedy")])
def test_a_batch_with_bad_rows_translates_like_keras(predict, signature, search):
    assert rows(predict(request(signature, text=TEXTS))) == expected_rows(search)


def test_n_best_starts_with_the_best(predict):
    outputs = predict(request("n_best", text=TEXTS))
    first = rows({name: outputs[name][:, 0] for name in ("translation", "score", "status")})
    # This signature has no text stage, so it takes plain sentences only.
    plain = [index for index, text in enumerate(TEXTS) if text.endswith(("。".encode(), "？".encode()))]
    assert len(plain) >= 30
    assert [first[index] for index in plain] == [expected_rows("beam")[index] for index in plain]


def test_score_gives_the_score_of_the_search(predict):
    translations = [case["translation"].encode() for case in EXPECTED["beam"]]
    outputs = predict(request("score", text=TEXTS, translation=translations))
    same = [abs(score - case["score"]) < 1e-3 for score, case in zip(outputs["score"], EXPECTED["beam"], strict=True)]
    # A search may spell a text in other pieces than the tokenizer does.
    assert sum(same) >= 0.8 * len(same)


def test_concurrent_requests_give_what_they_give_in_turn(predict):
    requests = [request(name, text=TEXTS[i : i + 3]) for i in range(12) for name in ("serving_default", "greedy")]
    with ThreadPoolExecutor(8) as pool:
        together = list(map(rows, pool.map(predict, requests)))
    assert together == [rows(predict(each)) for each in requests]


def test_the_warm_up_records_are_prediction_logs_that_run(predict):
    records = tf.compat.v1.io.tf_record_iterator(str(FOLDER / "1/assets.extra/tf_serving_warmup_requests"))
    logs = [prediction_log_pb2.PredictionLog.FromString(record) for record in records]
    assert {log.predict_log.request.model_spec.signature_name for log in logs} == SIGNATURES
    for log in logs:
        size = log.ByteSize()
        log.DiscardUnknownFields()
        assert log.ByteSize() == size
        assert set(predict(log.predict_log.request)["status"].flat) <= {0, 3}


def test_the_model_configuration_parses_and_so_does_its_rollback():
    text = (SERVING / "config/models.config").read_text(encoding="utf-8")
    rollback = text.split("with: ")[1].splitlines()[0]
    latest, pinned = (
        text_format.Parse(variant, model_server_config_pb2.ModelServerConfig()).model_config_list.config[0]
        for variant in (text, text.replace("latest { num_versions: 1 }", rollback))
    )
    assert latest.model_version_policy.latest.num_versions == 1
    assert pinned.model_version_policy.specific.versions == [1]


@pytest.fixture
def mock_address(predict):
    class Mock(prediction_service_pb2_grpc.PredictionServiceServicer):
        def Predict(self, request, context):
            if request.model_spec.name != "translator":
                context.abort(grpc.StatusCode.NOT_FOUND, "no such model")
            outputs = {name: tf.make_tensor_proto(value) for name, value in predict(request).items()}
            return predict_pb2.PredictResponse(outputs=outputs)

    server = grpc.server(ThreadPoolExecutor(1))
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(Mock(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    yield f"127.0.0.1:{port}"
    server.stop(0)


def grpc_client(address, lines, *options):
    command = [sys.executable, SERVING / "grpc_client.py", "--address", address, *options]
    done = subprocess.run(command, input=b"".join(line + b"\n" for line in lines), capture_output=True)
    return [json.loads(line) for line in done.stdout.splitlines()], done


def test_the_grpc_client_prints_one_result_a_line(mock_address):
    results, _ = grpc_client(mock_address, TEXTS)
    assert [(row["translation"], row["score"], row["status"]) for row in results] == expected_rows("beam")
    (best,), _ = grpc_client(mock_address, TEXTS[:1], "--signature", "n_best")
    assert best["translation"][0] == results[0]["translation"]


def test_the_grpc_client_reports_an_error(mock_address):
    _, done = grpc_client(mock_address, TEXTS[:1], "--model", "other")
    assert done.returncode == 1
    assert b"NOT_FOUND: no such model" in done.stderr
