"""The layers and models on JAX and PyTorch against TensorFlow. Run with `make check-backends`."""

import functools
import json
import runpy
from pathlib import Path

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose

import keras_transformer as kt

WORKER = Path(__file__).with_name("backend_worker.py")
worker = runpy.run_path(str(WORKER))
USES = runpy.run_path(str(Path(__file__).parents[1] / "layers/test_every_layer.py"))["USES"]


def every_layer():
    ids, embedding = keras.Input((None,), dtype="int32"), kt.layers.TokenEmbedding(10, 8)
    x = embedding(ids)
    return keras.Model(ids, {name: use(ids, x, embedding) for name, use in USES.items()})


def transformer(vocabulary_size=10, **options):
    sizes = {"encoder_layers": 1, "decoder_layers": 2, "width": 8, "inner_width": 16, "num_heads": 2}
    return kt.Transformer(kt.TransformerConfig(vocabulary_size=vocabulary_size, dropout=0.0, **sizes, **options))


def bert(**options):
    sizes = {"vocabulary_size": 10, "num_layers": 1, "width": 8, "inner_width": 16, "num_heads": 2}
    return kt.Bert(kt.BertConfig(dropout=0.0, attention_dropout=0.0, **sizes, **options))


TRANSFORMERS = {
    "post_norm": transformer,
    "pre_norm": lambda: transformer(norm_first=True, target_vocabulary_size=12, tie_output=False),
    "imported": lambda: transformer(output_bias=True, starts_with_pad=True, activation="swish"),
    "relative": lambda: transformer(positions="relative", norm="rms", gated=True, use_bias=False, head_width=6),
    "rotary": lambda: transformer(positions="rotary", num_key_value_heads=1, activation="gelu_tanh"),
    "learned": lambda: transformer(positions="learned", max_positions=8),
}
TRAINED = TRANSFORMERS | {
    "bert_classifier": lambda: bert(head="classifier", classes=3),
    "bert_masked_language": lambda: bert(head="masked_language"),
}
MODELS = TRAINED | {"layers": every_layer}


def randomized(model):
    random = np.random.default_rng(0)
    model.set_weights([random.normal(0, 0.5, weight.shape) for weight in model.weights])
    return model


def assert_close(found, expected):
    """Compare two arrays, or two dictionaries of them."""
    found, expected = (value if isinstance(value, dict) else {"": value} for value in (found, expected))
    assert found.keys() == expected.keys()
    for name in expected:
        assert_allclose(found[name], expected[name], atol=1e-4, equal_nan=False, err_msg=name)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backends")
    (folder / "models").mkdir()
    for name, make in MODELS.items():
        randomized(make()).save(folder / "models" / f"{name}.keras")
    tokenizer = kt.Tokenizer.train([text for pair in worker["PAIRS"] for text in pair], 500)
    kt.Translator(randomized(transformer(tokenizer.vocabulary_size)), tokenizer).save(folder / "translator.keras")
    return folder


@pytest.fixture(scope="module")
def results(python, folder):
    """Return what the worker finds on a backend."""

    @functools.cache
    def run(backend):
        # JAX would spend minutes on optimising programs that run for milliseconds.
        return python(WORKER, folder, KERAS_BACKEND=backend, JAX_DISABLE_MOST_OPTIMIZATIONS="1")

    def read(backend):
        assert run(backend).returncode == 0, run(backend).stderr[-3000:]
        return json.loads((folder / backend / "found.json").read_text(encoding="utf-8"))

    return read


@pytest.fixture(params=["jax", "torch"])
def backend(request):
    return request.param


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("way", ["called", "predicted"])
def test_a_model_saved_on_tensorflow_gives_the_same_outputs(results, backend, name, way):
    assert_close(results(backend)[name][way], results("tensorflow")[name]["called"])


@pytest.mark.parametrize("name", TRANSFORMERS)
def test_padding_changes_nothing_and_cached_steps_equal_the_whole(results, backend, name):
    found = {way: np.array(value) for way, value in results(backend)[name].items()}
    assert_close(found["unpadded"], found["called"][1:, :2])
    real = worker["TARGET"] != 0
    assert_close(found["stepped"][real], found["called"][real])


@pytest.mark.parametrize("name", TRAINED)
def test_fit_takes_the_same_steps(results, backend, name):
    found, expected = results(backend)[name], results("tensorflow")[name]
    assert found["losses"][-1] < found["losses"][0] - 0.01
    assert_close(found["losses"], expected["losses"])
    assert_close(found["trained"], expected["trained"])


@pytest.mark.parametrize("name", MODELS)
def test_a_model_saved_there_loads_on_tensorflow(results, folder, backend, name):
    found = results(backend)[name]
    model = keras.saving.load_model(folder / backend / f"{name}.keras")
    assert_close(model(worker["example"](name)[0]), found.get("trained", found["called"]))
    if name in TRAINED:
        assert int(model.optimizer.iterations) == len(found["losses"])


def test_attention_weights_are_the_same(results, backend):
    assert_close(results(backend)["attention"], results("tensorflow")["attention"])


def test_dropout_keeps_its_rate_and_changes_at_each_step(results, backend):
    squares = results(backend)["dropout"]
    assert squares == pytest.approx([1 / (1 - 0.3)] * 3, abs=0.01)
    assert len(set(squares)) == 3


def test_a_translator_trained_there_with_dropout_works_on_tensorflow(results, folder, backend):
    losses = results(backend)["translator"]
    assert losses[-1] < losses[0] - 0.5
    translator = keras.saving.load_model(folder / backend / "translator.keras")
    inputs, labels = next(iter(kt.token_batches(worker["PAIRS"][:40], translator.tokenizers, 10_000)))
    assert kt.training.SmoothedCrossEntropy()(labels, translator(inputs)) < losses[-1]
    assert translator.search([worker["PAIRS"][0][0]], beam=1)[0][0].text


def test_what_needs_tensorflow_says_so(results, backend):
    messages = results(backend)["refusals"]
    advice = f"this process uses {backend}. Set KERAS_BACKEND=tensorflow"
    unclear = {
        name: text for name, text in messages.items() if not text.startswith("SettingsError") or advice not in text
    }
    assert messages and not unclear


def test_the_command_line_works_whichever_backend_is_chosen(cli_process, folder, backend):
    text = worker["PAIRS"][0][0]
    done = cli_process(
        "translate", folder / "translator.keras", "--beam", 1, stdin=text.encode(), KERAS_BACKEND=backend
    )
    expected = keras.saving.load_model(folder / "translator.keras").search([text], beam=1)[0][0].text
    assert (done.returncode, done.stdout) == (0, f"{expected}\n")
