import json

import keras
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

import keras_transformer as kt
from keras_transformer.errors import ModelError, SettingsError
from keras_transformer.export.litert.flatbuffer import Flatbuffer, Op
from keras_transformer.translator.loading import load_translator


@pytest.fixture(scope="module")
def interpreter(tflite_file):
    return Interpreter(str(tflite_file))


def run(interpreter, text):
    out = interpreter.get_signature_runner("translate")(text=np.frombuffer(text, np.uint8))
    return out["translation"].tobytes().decode(), float(out["score"]), int(out["status"])


def assert_translates_like(translator, interpreter, texts, beam):
    for text, (expected,) in zip(texts, translator.search(texts, beam), strict=True):
        assert run(interpreter, text.encode()) == (
            expected.text,
            pytest.approx(expected.score, abs=1e-3),
            expected.status,
        )


def test_one_interpreter_translates_inputs_of_changing_length_like_keras(translator, interpreter, pairs):
    texts = [source for source, _ in pairs[:40]]
    assert_translates_like(translator, interpreter, [*texts, "猫", "", " \t", "🙂 a", texts[0]], beam=4)


@pytest.mark.slow
@pytest.mark.parametrize("beam", [1, 3])
def test_the_paper_s_order_translates_like_keras_as_the_cache_grows(tokenizers, pairs, tmp_path, beam):
    keras.utils.set_random_seed(0)
    shape = {"encoder_layers": 1, "decoder_layers": 2, "width": 32, "tie_output": False, "norm_first": False}
    model = kt.Transformer.from_preset("tiny", tokenizers[1].vocabulary_size, **shape)
    untrained = kt.Translator(model, tokenizers[1], split=False)
    for weight in untrained.model.weights:  # The converter drops biases of 0 and gains of 1.
        weight.assign_add(keras.random.normal(weight.shape, stddev=0.05))
    kt.export.tflite(untrained, tmp_path / "m.tflite", beam=beam, samples=["I"])
    texts = ["", "I", *(target for _, target in pairs[:10]), "the cat " * 15]
    assert untrained.search(texts, beam)[-1][0].status == 3
    assert_translates_like(untrained, Interpreter(str(tmp_path / "m.tflite")), texts, beam)
    together = load_translator(tmp_path / "m.tflite").search(texts, beam, 1)
    assert [best.text for (best,) in together] == [best.text for (best,) in untrained.search(texts, beam)]


@pytest.mark.parametrize("in_int8", [False, True], ids=["float32", "int8"])
def test_sentences_in_a_padded_batch_get_what_each_gets_alone(tflite_file, quantize, pairs, tmp_path, in_int8):
    file = Flatbuffer(tflite_file.read_bytes())
    if in_int8:
        quantize(file)
    (path := tmp_path / "m.tflite").write_bytes(file.to_bytes())
    texts = [source for source, _ in pairs[:100]]
    texts[5:5] = ["\x01", "a\udcff", "𠮷" * 11, "a" * 100_000, "🙂 a", "猫" * 39]
    alone = Interpreter(str(path))
    expected = [run(alone, text.encode("utf-8", "surrogatepass")) for text in texts]
    assert [best for (best,) in load_translator(path).search(texts, 4, 1)] == [
        (text, pytest.approx(score, abs=0.02 if in_int8 else 1e-4), status) for text, score, status in expected
    ]
    assert {status for _, _, status in expected} >= {0, 1, 2}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*preserve_all_tensors")
def test_cost_follows_the_sentence_and_not_the_length_limit(translator, pairs, tmp_path):
    def computed_values(content, text):
        interpreter = Interpreter(model_content=content, experimental_preserve_all_tensors=True)
        run(interpreter, text.encode())
        graphs = map(interpreter.get_tensor_details, range(interpreter.num_subgraphs()))
        return sum(np.prod(tensor["shape"]) for graph in graphs for tensor in graph)

    def exported(max_length):
        bounded = kt.Translator(translator.model, translator.tokenizers, max_length=max_length, split=False)
        kt.export.tflite(bounded, tmp_path / "m.tflite", samples=[pairs[0][0]], overwrite=True)
        return (tmp_path / "m.tflite").read_bytes()

    own, text = exported(40), pairs[0][0]
    assert computed_values(exported(4000), text) == pytest.approx(computed_values(own, text), abs=10)
    assert computed_values(own, text * 2) > computed_values(own, text) + 1000


def test_xnnpack_is_applied(python, tflite_file):
    program = """
import sys, numpy
from ai_edge_litert.interpreter import Interpreter
Interpreter(sys.argv[1]).get_signature_runner("translate")(text=numpy.zeros(0, numpy.uint8))
"""
    assert "XNNPACK" in python("-c", program, tflite_file).stderr


def test_the_signatures_share_one_search_that_is_free_of_repeated_work(translator, tflite_file):
    graphs, config = Flatbuffer(tflite_file.read_bytes()).graphs, translator.model.config
    encoder, step = sorted((graph for graph in graphs if graph.find(Op.MEAN)), key=writes_cache)
    # Queries, keys and values come from one matmul, and the source's keys and values from another.
    assert len(step.find(Op.FULLY_CONNECTED)) == 6 * config.decoder_layers + 1
    assert len(encoder.find(Op.FULLY_CONNECTED)) == 4 * config.encoder_layers + 1
    assert all(step.value(reshape.inputs[1]) is not None for reshape in step.find(Op.RESHAPE))
    # LiteRT plans a loop anew at each turn if any of these can change a shape in it.
    assert not step.find(Op.RANGE) + step.find(Op.FILL)
    assert all(-1 not in step.shape(top_k.inputs[0]) for top_k in step.find(Op.TOPK_V2))
    for graph in (encoder, step):
        assert len(graph.find(Op.MEAN)) == len(graph.find(Op.RSQRT)) + 1
        assert all(len(graph.shape(mean.inputs[0])) == 2 for mean in graph.find(Op.MEAN))
        assert not graph.find(Op.COS)


def writes_cache(graph):
    return bool(graph.find(Op.DYNAMIC_UPDATE_SLICE))


@pytest.mark.parametrize(
    ("text", "status"),
    [(b"\xff", 2), (b"\xe7\x8c", 2), (b"\xed\xa0\x80", 2), ("𠮷".encode() * 11, 1), (b"a" * 100_000, 1)],
    ids=["bad byte", "cut", "surrogate", "many tokens", "many bytes"],
)
def test_refused_text_gives_a_status_and_no_translation(interpreter, text, status):
    assert run(interpreter, text) == ("", 0.0, status)


def test_ids_translate_like_their_text(translator, interpreter, pairs):
    source, target = translator.tokenizers
    for text, _ in pairs[:5]:
        out = interpreter.get_signature_runner("translate_ids")(ids=np.array(source.encode(text), np.int32))
        assert (target.decode(out["translation_ids"]), out["score"], out["status"]) == run(interpreter, text.encode())
        assert not {target.start_id, target.end_id} & set(out["translation_ids"])


@pytest.mark.parametrize(("ids", "status"), [([], 0), ([-1], 2), ([9, 10**6], 2), ([9, 0], 2), ([9] * 41, 1)])
def test_unusable_ids_give_a_status_and_no_translation(interpreter, ids, status):
    out = interpreter.get_signature_runner("translate_ids")(ids=np.array(ids, np.int32))
    assert (out["translation_ids"].size, out["status"]) == (0, status)


def test_every_operator_is_a_builtin(tflite_file):
    codes = schema.ModelT.InitFromPackedBuf(tflite_file.read_bytes(), 0).operatorCodes
    assert codes
    assert [code.customCode for code in codes if code.customCode] == []


def test_the_file_tells_its_languages_and_limits(interpreter):
    metadata = json.loads(interpreter.get_signature_runner("metadata")()["json"].tobytes())
    expected = {"format_version": 3, "languages": ["zh", "en"], "beam": 4, "max_length": 40, "max_bytes": 65536}
    assert expected.items() <= metadata.items()


def test_it_runs_without_this_package_or_tensorflow(python, tflite_file, translator, pairs):
    program = """
import sys
sys.modules.update(keras_transformer=None, tensorflow=None, sentencepiece=None)
import numpy as np
from ai_edge_litert.interpreter import Interpreter
run = Interpreter(sys.argv[1]).get_signature_runner("translate")
sys.stdout.buffer.write(run(text=np.frombuffer(sys.stdin.buffer.read(), np.uint8))["translation"].tobytes())
"""
    assert python("-c", program, tflite_file, stdin=pairs[0][0].encode()).stdout == translator.translate(pairs[0][0])


def test_an_existing_file_is_not_replaced_unasked(translator, tflite_file):
    with pytest.raises(ModelError, match="--force"):
        kt.export.tflite(translator, tflite_file)


@pytest.mark.parametrize("limits", [(0, 0), (1, 999), (3, 999), (99, 40), (99, 9999)], ids=str)
def test_many_sentences_in_one_call_keep_their_order_whatever_the_batches(interpreter, pairs, limits):
    sentences = [source.encode() for source, _ in pairs[:12]]
    sentences[3:3] = [b"", "猫".encode(), b"a\xff", sentences[0], "𠮷".encode() * 11]
    text = np.frombuffer(b"\xfd".join([b"", *sentences, b""]), np.uint8)
    out = interpreter.get_signature_runner("_translate_sentences")(text=text, limits=np.array(limits, np.int32))
    texts = [part.decode() for part in out["translations"].tobytes().split(b"\xfd")[:-1]]
    assert list(zip(texts, out["scores"], out["statuses"], strict=True))[1:] == [
        (text, pytest.approx(score, abs=1e-4), status)
        for text, score, status in (run(interpreter, sentence) for sentence in sentences)
    ]


def test_more_threads_give_the_same_translations(tflite_file, pairs):
    texts = [source for source, _ in pairs[:20]]
    assert load_translator(tflite_file, threads=2).translate(texts) == load_translator(tflite_file).translate(texts)


def test_threads_are_a_positive_number_and_for_tflite_only(tflite_file):
    with pytest.raises(SettingsError, match="threads must be"):
        load_translator(tflite_file, threads=0)
    with pytest.raises(SettingsError, match=r"\.tflite file only"):
        load_translator("starter", threads=2)
