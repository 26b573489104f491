"""Runs the models in a folder on the backend of KERAS_BACKEND, for check_backends.py: python backend_worker.py FOLDER

Keras chooses its backend once in a process, so each backend gets its own.
"""

import json
import runpy
import sys
import warnings
from pathlib import Path

import keras
import numpy as np
from keras import ops

import keras_transformer as kt
from keras_transformer.demo.synthetic import synthetic_pairs
from keras_transformer.layers.dropout import Dropout

SOURCE = np.array([[4, 5, 6, 7, 3], [8, 9, 3, 0, 0]], "int32")
TARGET = np.array([[2, 9, 8, 7], [2, 6, 0, 0]], "int32")
LABELS = np.array([[9, 8, 7, 3], [6, 3, 0, 0]], "int32")
PAIRS = synthetic_pairs(200)


def example(name):
    """Return the inputs and labels for the model of this name."""
    if name.startswith("bert"):
        inputs = {"ids": SOURCE, "segments": (SOURCE > 5).astype("int32")}
        return inputs, np.array([0, 2]) if name == "bert_classifier" else SOURCE
    return (SOURCE, None) if name == "layers" else ({"source": SOURCE, "target": TARGET}, LABELS)


def arrays(tensors):
    return keras.tree.map_structure(lambda tensor: ops.convert_to_numpy(tensor).tolist(), tensors)


def run_model(file, out):
    model, (inputs, labels) = keras.saving.load_model(file), example(file.stem)
    found = {"called": model(inputs), "predicted": model.predict_on_batch(inputs)}
    if isinstance(model, kt.Transformer):
        found["unpadded"] = model({"source": SOURCE[1:, :3], "target": TARGET[1:, :2]})
        cache, memory, steps = model.decoder.empty_cache(2), model.encode(SOURCE), []
        for position, tokens in enumerate(TARGET.T):
            logits, cache = model.decode_step(tokens, position, cache, memory)
            steps.append(logits)
        found["stepped"] = ops.stack(steps, axis=1)
    if labels is not None:
        smoothed = kt.training.SmoothedCrossEntropy()
        loss = smoothed if labels.ndim == 2 else keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        model.compile(kt.training.adam(kt.training.WarmupSchedule(0.01, 2)), loss)
        found["losses"] = np.array(model.fit(inputs, labels, epochs=4, shuffle=False, verbose=0).history["loss"])
        found["trained"] = model(inputs)
    model.save(out / file.name)
    return arrays(found)


def run_dropout():
    """Return the mean square of ones after dropout, at each of three steps of `fit`."""
    inputs = keras.Input((100,))
    model = keras.Model(inputs, Dropout(0.3)(keras.layers.Dense(100, bias_initializer="ones")(inputs)))
    model.compile(keras.optimizers.SGD(0.0), "mean_squared_error")
    zeros = np.zeros((2000, 100), "float32")
    return model.fit(zeros, zeros, batch_size=len(zeros), epochs=3, verbose=0).history["loss"]


def train_translator(tokenizers, out):
    """Train with dropout and our callbacks, as the guide does."""
    sizes = {"encoder_layers": 1, "decoder_layers": 1, "width": 32, "inner_width": 32}
    rates = dict.fromkeys(("dropout", "attention_dropout", "activation_dropout"), 0.1)
    model = kt.Transformer.from_preset("tiny", tokenizers[0].vocabulary_size, **sizes, **rates)
    model.compile(kt.training.adam(kt.training.WarmupSchedule(0.01, 10)), kt.training.SmoothedCrossEntropy())
    callbacks = [
        kt.training.AverageCheckpoints(model, out / "averaging"),
        kt.training.KeepBest(kt.Translator(model, tokenizers), out / "translator.keras", "loss"),
        kt.training.TrainingLog(out / "log.jsonl"),
        kt.training.Progress(),
    ]
    batches = kt.token_batches(PAIRS[:40], tokenizers, 10_000).repeat()  # One shape, so JAX compiles once.
    history = model.fit(batches, epochs=3, steps_per_epoch=12, callbacks=callbacks, shuffle=False, verbose=0)
    return history.history["loss"]


def refusals(translator, out):
    works = runpy.run_path(str(Path(__file__).parents[1] / "base/test_backend.py"))["WORKS"]
    messages = {}
    for name, work in works.items():
        try:
            messages[name] = f"returned {work(translator, out)!r}"
        except Exception as error:
            messages[name] = f"{type(error).__name__}: {error}"
    return messages


def main(folder):
    out = folder / keras.backend.backend()
    out.mkdir()
    warnings.filterwarnings("error", message=".*mask")
    keras.utils.set_random_seed(0)
    found = {file.stem: run_model(file, out) for file in sorted((folder / "models").iterdir())}
    translator = keras.saving.load_model(folder / "translator.keras")
    weights = kt.attention_weights(translator, *PAIRS[0])
    found["attention"] = arrays({"encoder": weights.encoder, "decoder": weights.decoder, "cross": weights.cross})
    if keras.backend.backend() != "tensorflow":
        found["dropout"] = run_dropout()
        found["translator"] = train_translator(translator.tokenizers, out)
        found["refusals"] = refusals(translator, out)
    (out / "found.json").write_text(json.dumps(found), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
