import contextlib
import functools
import io
import os
import subprocess
import sys
from unittest import mock

import pytest
from hypothesis import settings
from hypothesis.internal.constants_ast import Constants

from keras_transformer import export
from keras_transformer.base.garbage import collect_garbage_rarely
from keras_transformer.cli import main
from keras_transformer.demo.synthetic import synthetic_pairs
from keras_transformer.text.tokenizer import Tokenizer

# As the commands set them. A process that a test starts has to choose for itself.
OUR_VARIABLES = {"TF_CPP_MIN_LOG_LEVEL": "2", "TF_ENABLE_ONEDNN_OPTS": "0"}
USERS_ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in OUR_VARIABLES}
os.environ.update(OUR_VARIABLES)
collect_garbage_rarely()
# A test that starts a process, or needs an export of the shared model, is slow without being marked so.
SLOW_FIXTURES = {"python", "runs", "tflite_file", "saved_model_folder", "phone"}
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Hypothesis also draws the literals of whichever of our modules are imported, so a test's examples would depend on the
# tests before it. `patch` fails if this private name goes.
mock.patch("hypothesis.internal.conjecture.providers._get_local_constants", Constants).start()


def pytest_itemcollected(item):
    parameters = getattr(item, "callspec", None)
    named = [value for value in parameters.params.values() if isinstance(value, str)] if parameters else []
    if SLOW_FIXTURES.intersection([*item.fixturenames, *named]):
        item.add_marker("slow")


@pytest.fixture(scope="session")
def users_environment():
    return USERS_ENVIRONMENT


@pytest.fixture(scope="session")
def pairs():
    return synthetic_pairs(3000)


@pytest.fixture(scope="session")
def tokenizers(pairs):
    return tuple(Tokenizer.train(side, 400) for side in zip(*pairs, strict=True))


@pytest.fixture(scope="session")
def translator(pairs, tokenizers):
    """A small model that has learned enough of the synthetic grammar to end its sentences. It has not seen the
    first 100 pairs. Tests must not change it."""
    import keras

    import keras_transformer as kt

    keras.utils.set_random_seed(0)
    model = kt.Transformer.from_preset(
        "tiny",
        tokenizers[0].vocabulary_size,
        target_vocabulary_size=tokenizers[1].vocabulary_size,
        encoder_layers=1,
        decoder_layers=2,
        width=48,
        inner_width=96,
        dropout=0.0,
        norm_first=True,
    )
    trainer = kt.training.Trainer(model)
    trainer.compile(kt.training.adam(kt.training.WarmupSchedule(0.01, 40)))
    trainer.fit(kt.token_batches(pairs[100:], tokenizers, 512), epochs=4, shuffle=False, verbose=0)
    return kt.Translator(model, tokenizers, languages=("zh", "en"), max_length=40)


@pytest.fixture(scope="session")
def model_file(translator, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.keras"
    translator.save(path)
    return path


@pytest.fixture(scope="session")
def tflite_file(translator, tmp_path_factory):
    path = tmp_path_factory.mktemp("tflite") / "model.tflite"
    export.tflite(translator, path)
    return path


@pytest.fixture(scope="session")
def quantize(translator):
    """Turn a `Flatbuffer` of `tflite_file` into int8."""
    from keras_transformer.export.litert.passes.int8 import quantize_weights
    from keras_transformer.export.litert.writer import embedding_shapes

    return functools.partial(quantize_weights, embedding_shapes=embedding_shapes(translator.graph()))


@pytest.fixture(scope="session")
def saved_model_folder(translator, tmp_path_factory):
    path = tmp_path_factory.mktemp("serving") / "1"
    export.saved_model(translator, path)
    return path


@pytest.fixture(scope="session")
def python():
    """Run Python with these arguments in a fresh process."""

    def run(*arguments, stdin=b"", cwd=None, **environment):
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, cwd=cwd, env=USERS_ENVIRONMENT | environment)
        return subprocess.CompletedProcess(command, done.returncode, done.stdout.decode(), done.stderr.decode())

    return run


@pytest.fixture(scope="session")
def cli_process(python):
    """Run the command line in a fresh process, for what only that shows: imports, native output, the environment."""
    return functools.partial(python, "-m", "keras_transformer")


@pytest.fixture(scope="session")
def cli():
    """Run the command line in this process, which has imported TensorFlow already."""

    def run(*arguments, stdin=b"", cwd=None):
        arguments, stdout, stderr = list(map(str, arguments)), io.StringIO(), io.StringIO()
        with (
            mock.patch.multiple(sys, stdin=io.TextIOWrapper(io.BytesIO(stdin)), stdout=stdout, stderr=stderr),
            mock.patch.dict(os.environ),
            contextlib.chdir(cwd or "."),
        ):
            status = main.run(arguments)
        return subprocess.CompletedProcess(arguments, status, stdout.getvalue(), stderr.getvalue())

    return run
