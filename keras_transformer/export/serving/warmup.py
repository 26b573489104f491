"""The requests that TF Serving runs before it sends traffic to a new version.

The messages are written in protobuf's wire format here, since the package that defines them,
tensorflow-serving-api, pins an older TensorFlow.
"""

from collections.abc import Mapping
from pathlib import Path

import tensorflow as tf

WARMUP_FILE = "assets.extra/tf_serving_warmup_requests"


def write_warmup(folder: Path, requests: Mapping[str, Mapping[str, str]]) -> None:
    """Add one request for each signature to the SavedModel in `folder`. Each input is a batch of one string."""
    (folder / WARMUP_FILE).parent.mkdir(exist_ok=True)
    with tf.io.TFRecordWriter(str(folder / WARMUP_FILE)) as writer:
        for signature, inputs in requests.items():
            writer.write(_prediction_log(signature, inputs))


def _prediction_log(signature: str, inputs: Mapping[str, str]) -> bytes:
    request = _field(1, _field(3, signature.encode()))  # PredictRequest.model_spec, ModelSpec.signature_name
    for name, text in inputs.items():
        tensor = tf.make_tensor_proto([text.encode()], tf.string).SerializeToString()
        request += _field(2, _field(1, name.encode()) + _field(2, tensor))  # PredictRequest.inputs, a map
    return _field(6, _field(1, request))  # PredictionLog.predict_log, PredictLog.request


def _field(number: int, content: bytes) -> bytes:
    """Encode a length-delimited field, which is wire type 2."""
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
