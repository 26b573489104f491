import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from keras_transformer.export.litert.flatbuffer import Flatbuffer, Op
from keras_transformer.export.litert.passes.int4 import quantize_blocks, rounded_blocks


def restored(matrix, block):
    integers, scales = rounded_blocks(matrix, block)
    return integers * np.repeat(scales.astype(np.float32), block, axis=1)


def test_the_chosen_scales_lose_less_than_those_of_each_block_s_largest_weight():
    matrix = np.random.default_rng(0).normal(size=(50, 128)).astype(np.float32) * np.logspace(-4, 3, 50)[:, None]
    blocks = matrix.reshape(50, 2, 64)
    scales = np.abs(blocks).max(axis=2, keepdims=True) / 7
    plain = (np.rint(blocks / scales) * scales).reshape(matrix.shape)
    errors = [np.square(each - matrix).sum(axis=1) for each in (restored(matrix.astype(np.float32), 64), plain)]
    assert np.mean(errors[0] / errors[1]) < 0.85
    assert not restored(np.zeros((1, 32), np.float32), 32).any()


def test_the_runtime_computes_with_the_weights_that_were_meant(tflite_file, pairs):
    """The test model's feed-forward networks end in matrices of 96 columns, which are three blocks."""
    packed, unpacked = (Flatbuffer(tflite_file.read_bytes()) for _ in range(2))
    quantize_blocks(packed, embedding_shapes=())
    for graph in unpacked.graphs:
        for matmul in graph.find(Op.FULLY_CONNECTED):
            if (weights := graph.value(matmul.inputs[1])).shape[1] == 96:
                matmul.inputs[1] = graph.add_constant(restored(weights, 32))

    def scores(content):
        run = Interpreter(model_content=content).get_signature_runner("translate")
        return np.array([run(text=np.frombuffer(text.encode(), np.uint8))["score"] for text, _ in pairs[:30]])

    content, expected = packed.to_bytes(), scores(unpacked.to_bytes())
    error, change = (np.median(np.abs(scores(each) - expected)) for each in (content, tflite_file.read_bytes()))
    assert error < change / 4
    saved = tflite_file.stat().st_size - len(content)
    assert saved == pytest.approx(3 * 48 * 96 * (4 - 0.5 - 2 / 32), rel=0.03)
