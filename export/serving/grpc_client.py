"""Translate the lines of standard input through TF Serving's gRPC API.

    pip install tensorflow-serving-api  # in an environment of its own: it pins TensorFlow
    echo 我喜欢猫。 | python grpc_client.py [--address HOST:PORT] [--signature greedy]

It prints one JSON object a line. For `--signature score`, a line is a text, a tab and its translation.
"""

import argparse
import itertools
import json
import sys
from typing import Any

import grpc
import tensorflow as tf
from tensorflow_serving.apis import model_pb2, predict_pb2, prediction_service_pb2_grpc

BATCH = 8  # The server refuses a request larger than max_batch_size in config/batching.config.
TIMEOUT_SECONDS = 60


def predict(channel: grpc.Channel, model: model_pb2.ModelSpec, rows: list[dict[str, bytes]]) -> list[dict[str, Any]]:
    """Return the outputs for each row of inputs, such as `{"text": b"..."}`. Strings come back as bytes."""
    tensors = {name: tf.make_tensor_proto([row[name] for row in rows], tf.string) for name in rows[0]}
    request = predict_pb2.PredictRequest(model_spec=model, inputs=tensors)
    response = prediction_service_pb2_grpc.PredictionServiceStub(channel).Predict(request, timeout=TIMEOUT_SECONDS)
    columns = {name: tf.make_ndarray(tensor).tolist() for name, tensor in sorted(response.outputs.items())}
    return [{name: column[index] for name, column in columns.items()} for index in range(len(rows))]


def inputs(number: int, line: bytes, signature: str) -> dict[str, bytes]:
    line = line.rstrip(b"\r\n")
    if signature != "score":
        return {"text": line}
    text, tab, translation = line.partition(b"\t")
    if line and not tab:
        sys.exit(f"Line {number} has no tab. To score, give a text, a tab and its translation.")
    return {"text": text, "translation": translation}


def main() -> None:
    parser = argparse.ArgumentParser(description="Translate the lines of standard input over gRPC.")
    parser.add_argument("--address", default="localhost:8500")
    parser.add_argument("--model", default="translator")
    parser.add_argument("--signature", default="serving_default", help="or greedy, n_best, score")
    options = parser.parse_args()
    model = model_pb2.ModelSpec(name=options.model, signature_name=options.signature)
    rows = (inputs(number, line, options.signature) for number, line in enumerate(sys.stdin.buffer, 1))
    with grpc.insecure_channel(options.address) as channel:
        while batch := list(itertools.islice(rows, BATCH)):
            try:
                results = predict(channel, model, batch)
            except grpc.RpcError as error:
                sys.exit(f"{options.address} answered {error.code().name}: {error.details()}")
            for result in results:
                sys.stdout.buffer.write(json.dumps(result, ensure_ascii=False, default=bytes.decode).encode() + b"\n")


if __name__ == "__main__":
    main()
