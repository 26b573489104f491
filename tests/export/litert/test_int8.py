import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import keras_transformer as kt
from keras_transformer.errors import SettingsError
from keras_transformer.export.litert.flatbuffer import Flatbuffer


@pytest.fixture(scope="module")
def content(tflite_file, quantize):
    file = Flatbuffer(tflite_file.read_bytes())
    quantize(file)
    return file.to_bytes()


@pytest.mark.parametrize("kernels", [OpResolverType.AUTO, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES])
def test_it_translates_nearly_like_keras_with_or_without_xnnpack(translator, content, pairs, kernels):
    run = Interpreter(model_content=content, experimental_op_resolver_type=kernels).get_signature_runner("translate")
    texts, same = [source for source, _ in pairs[:50]], 0
    for text, (expected,) in zip(texts, translator.search(texts), strict=True):
        out = run(text=np.frombuffer(text.encode(), np.uint8))
        same += out["translation"].tobytes().decode() == expected.text
        assert out["score"] == pytest.approx(expected.score, abs=0.1)
    assert same >= 45


def test_the_tied_embedding_is_stored_once_as_bytes(translator, content):
    table = translator.model.target_embedding.table.numpy()
    rounded = np.rint(table / (np.abs(table).max(axis=1, keepdims=True) / 127)).astype(np.int8)
    assert content.count(rounded.tobytes()) == 1
    assert table[5].tobytes() not in content


def test_every_matrix_shrinks_to_a_byte_a_weight_and_a_scale_a_row(translator, tflite_file, content):
    weights = sum(np.prod(weight.shape) for weight in translator.model.weights if len(weight.shape) == 2)
    # At a width of 48, the scales take about a quarter of a byte a weight.
    assert tflite_file.stat().st_size - len(content) > 2.7 * weights


def test_another_precision_is_refused(translator, tmp_path):
    with pytest.raises(SettingsError, match="int2"):
        kt.export.tflite(translator, tmp_path / "m.tflite", quantize="int2")
