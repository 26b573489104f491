"""The examples in export/ that run without a download. export/checks.mk has the others."""

import base64
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

EXAMPLES = Path(__file__).parents[2] / "export"


class MockServer(BaseHTTPRequestHandler):
    """Answers in the row format of TF Serving's REST API, with each input in hex."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        rows = [{key: base64.b64decode(row[key]["b64"]).hex() for key in row} for row in request["instances"]]
        self.server.requests.append((request["signature_name"], len(rows)))
        found = self.path == "/v1/models/translator:predict"
        self.send_response(200 if found else 404)
        self.end_headers()
        self.wfile.write(json.dumps({"predictions": rows} if found else {"error": "Servable not found"}).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), MockServer) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def rest_client(python, server):
    def run(stdin, *options, model="translator"):
        url = f"http://127.0.0.1:{server.server_port}/v1/models/{model}"
        return python(EXAMPLES / "serving/rest_client.py", "--url", url, *options, stdin=stdin, no_proxy="127.0.0.1")

    return run


def test_the_rest_client_sends_every_line_unchanged_in_batches_that_the_server_takes(rest_client, server):
    lines = ["我喜欢猫。".encode(), b"", b"\xff", b"a\tb"] * 20
    done = rest_client(b"\r\n".join(lines))
    assert [json.loads(line) for line in done.stdout.splitlines()] == [{"text": line.hex()} for line in lines]
    config = (EXAMPLES / "serving/config/batching.config").read_text(encoding="utf-8")
    limit = re.search(r"^max_batch_size \{ value: (\d+)", config, re.MULTILINE)[1]
    assert max(server.requests) == ("serving_default", int(limit))
    assert f"BATCH = {limit} " in (EXAMPLES / "serving/grpc_client.py").read_text(encoding="utf-8")


def test_the_rest_client_splits_a_pair_to_score(rest_client):
    assert json.loads(rest_client(b"a\tb\n", "--signature", "score").stdout) == {"text": "61", "translation": "62"}


def test_the_rest_client_does_not_score_a_line_without_a_tab(rest_client):
    done = rest_client(b"a\tb\na b\n", "--signature", "score")
    assert done.returncode == 1
    assert "Line 2 has no tab" in done.stderr


def test_the_server_has_more_threads_than_its_batches_and_queues_have_rows():
    config = (EXAMPLES / "serving/config/batching.config").read_text(encoding="utf-8")
    limits = {name: int(value) for name, value in re.findall(r"^(\w+) \{ value: (\d+)", config, re.MULTILINE)}
    signatures = 4
    rows = limits["max_batch_size"] * (limits["num_batch_threads"] + signatures * limits["max_enqueued_batches"])
    compose = (EXAMPLES / "serving/compose.yaml").read_text(encoding="utf-8")
    for flag in ("rest_api_num_threads", "grpc_max_threads"):
        assert int(re.search(rf"--{flag}=(\d+)", compose)[1]) > rows


def test_the_rest_client_reports_the_error_of_the_server(rest_client):
    done = rest_client(b"a\n", model="other")
    assert done.returncode == 1
    assert "404" in done.stderr and "Servable not found" in done.stderr


def test_the_python_example_writes_a_line_for_each_line(python, tflite_file, translator, pairs):
    done = python(EXAMPLES / "python/translate.py", tflite_file, stdin=pairs[0][0].encode() + b"\n\xff\n\n")
    assert done.stdout == translator.translate(pairs[0][0]) + "\n\n\n"
    assert "Line 2: not UTF-8" in done.stderr


def test_an_interpreter_that_allocates_only_for_a_new_length_translates_alike(tflite_file, pairs):
    """The Java API allocates as it loads, and again only when the input's length changes."""
    expected = Interpreter(str(tflite_file)).get_signature_runner("translate")
    text_index = expected.get_input_details()["text"]["index"]
    translation_index = expected.get_output_details()["translation"]["index"]
    interpreter, size = Interpreter(str(tflite_file)), 1
    interpreter.allocate_tensors()
    for text in [b"a", b"b", *sorted((source.encode() for source, _ in pairs[:30]), key=len)]:
        if len(text) != size:
            interpreter.resize_tensor_input(text_index, [size := len(text)])
            interpreter.allocate_tensors()
        array = np.frombuffer(text, np.uint8)
        interpreter.set_tensor(text_index, array)
        interpreter.invoke()
        assert interpreter.get_tensor(translation_index).tobytes() == expected(text=array)["translation"].tobytes()


def test_the_metadata_is_a_constant_so_that_java_can_read_it_without_a_run(tflite_file):
    model = schema.ModelT.InitFromPackedBuf(tflite_file.read_bytes())
    (signature,) = (entry for entry in model.signatureDefs if entry.signatureKey == b"metadata")
    tensor = model.subgraphs[signature.subgraphIndex].tensors[signature.outputs[0].tensorIndex]
    assert json.loads(bytes(model.buffers[tensor.buffer].data))["languages"] == ["zh", "en"]
