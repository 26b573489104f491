"""Each rewrite that is there for speed does its work, keeps the results, and can be left out."""

import keras
import numpy as np
import own_models as own
import pytest
from ai_edge_litert.interpreter import Interpreter

import keras_transformer as kt
from keras_transformer.export.litert import writer
from keras_transformer.export.litert.converter import convert, with_builtins
from keras_transformer.export.litert.flatbuffer import Flatbuffer, Op
from keras_transformer.export.litert.passes.speed import rewrites_for, speed_up

TEXTS = ["I", "The teacher sees the cat in the park every day."]
STYLES = {"the paper's": {}, "T5's": {"norm": "rms", "use_bias": False, "gated": True, "positions": "relative"}}


def count(kind, where=lambda graph, operator: True):
    return lambda file: sum(bool(where(graph, operator)) for graph in file.graphs for operator in graph.find(kind))


def by_constant(size):
    return lambda graph, operator: np.size(graph.value(operator.inputs[1])) == size


# What each rewrite must make fewer.
WASTE = {
    "flatten_residuals": count(Op.MEAN, lambda graph, mean: len(graph.shape(mean.inputs[0])) > 2),
    "fold_attention_scales": count(Op.MUL, lambda graph, mul: graph.producer(mul.inputs[0], Op.BATCH_MATMUL)),
    "centre_residuals": count(Op.MEAN),
    "fold_norms": count(Op.MUL, by_constant(own.SMALL["width"])),
    "fuse_heads": count(Op.FULLY_CONNECTED),
    "fix_reshapes": count(Op.RESHAPE, lambda graph, reshape: graph.value(reshape.inputs[1]) is None),
    "merge_repeats": lambda file: sum(len(graph.operators) for graph in file.graphs),
    "merge_sines": count(Op.COS),
    "trust_ids": count(Op.LESS),
    "plan_top_k": count(Op.TOPK_V2, lambda graph, top_k: -1 in graph.shape(top_k.inputs[0])),
    "drop_loop_counters": lambda file: sum(len(loop.inputs) for graph in file.graphs for loop in graph.find(Op.WHILE)),
}
NOTHING_TO_DO = {("T5's", "centre_residuals"), ("T5's", "merge_sines")}

pytestmark = pytest.mark.slow


def new_translator(tokenizer, **options):
    keras.utils.set_random_seed(0)
    model = kt.Transformer.from_preset("tiny", tokenizer.vocabulary_size, **own.SMALL, **options)
    return kt.Translator(own.randomized(model), tokenizer, split=False)


def results(file):
    run = Interpreter(model_content=file.to_bytes()).get_signature_runner("translate")
    outputs = (run(text=np.frombuffer(text.encode(), np.uint8)) for text in TEXTS)
    return [(out["translation"].tobytes().decode(), pytest.approx(float(out["score"]), abs=1e-3)) for out in outputs]


@pytest.fixture(scope="module", params=STYLES)
def converted(request, tokenizers):
    translator = new_translator(tokenizers[1], **STYLES[request.param])
    plain = with_builtins(convert(translator.graph(), translator.metadata(2, None), None)).to_bytes()
    expected = [best[:2] for (best,) in translator.search(TEXTS, 2)]
    return request.param, plain, {rewrite.__name__: rewrite for rewrite in rewrites_for(translator.graph())}, expected


def test_the_plain_file_translates_like_keras_and_every_rewrite_has_a_test(converted):
    _, plain, rewrites, expected = converted
    assert results(Flatbuffer(plain)) == expected
    assert list(rewrites) == list(WASTE)


@pytest.mark.parametrize("name", WASTE)
def test_a_rewrite_removes_its_waste_and_keeps_the_results(converted, name):
    style, plain, rewrites, expected = converted
    file = Flatbuffer(plain)
    speed_up(file, list(rewrites.values())[: list(rewrites).index(name)])
    before = WASTE[name](file)
    speed_up(file, [rewrites[name]])
    assert (WASTE[name](file) < before) == ((style, name) not in NOTHING_TO_DO)
    assert results(file) == expected


@pytest.mark.parametrize("name", WASTE)
def test_the_others_work_without_it(converted, name):
    _, plain, rewrites, expected = converted
    speed_up(file := Flatbuffer(plain), [rewrite for other, rewrite in rewrites.items() if other != name])
    assert results(file) == expected


def test_a_very_uneven_gain_stays_before_its_matmul(converted):
    _, plain, rewrites, _ = converted
    file, is_gain = Flatbuffer(plain), by_constant(own.SMALL["width"])
    for graph in file.graphs:
        for scaling in (mul for mul in graph.find(Op.MUL) if is_gain(graph, mul)):
            scaling.inputs[1] = graph.add_constant(np.geomspace(0.1, 1, own.SMALL["width"], dtype="float32"))
    before = WASTE["fold_norms"](file)
    speed_up(file, [rewrites["flatten_residuals"], rewrites["fold_norms"]])
    assert WASTE["fold_norms"](file) == before > 0


def test_if_the_optimised_file_fails_the_check_the_plain_one_is_written_with_a_warning(
    tokenizers, tmp_path, monkeypatch
):
    def break_matmuls(graph):
        for matmul in graph.find(Op.FULLY_CONNECTED):
            matmul.inputs[1] = graph.add_constant(graph.value(matmul.inputs[1])[::-1])

    monkeypatch.setattr(writer, "rewrites_for", lambda graph: [break_matmuls])
    with pytest.warns(UserWarning, match=r"has the plain graph.* 0 of 2 sample translations equal"):
        report = kt.export.tflite(new_translator(tokenizers[1]), tmp_path / "m.tflite", beam=1, samples=TEXTS)
    assert (report.identical, [file.name for file in tmp_path.iterdir()]) == (2, ["m.tflite"])


class FromTheEnd(keras.layers.Layer):
    """Looks a table of sines up by a negative index."""

    TABLE = np.sin(np.arange(4 * 16, dtype="float32")).reshape(4, 16)

    def call(self, x):
        return keras.ops.take(
            self.TABLE, -1 - keras.ops.cast(keras.ops.mean(x[:, :, :3], axis=-1) > 0, "int32"), axis=0
        )


@pytest.mark.filterwarnings("error:.*plain graph")
def test_a_users_lookup_keeps_its_negative_indices_and_its_float_table(tokenizers, tmp_path):
    translator = new_translator(tokenizers[1], feed_forward_layer=FromTheEnd())
    kt.export.tflite(translator, tmp_path / "m.tflite", beam=1, quantize="int8")
    assert FromTheEnd.TABLE.tobytes() in (tmp_path / "m.tflite").read_bytes()
