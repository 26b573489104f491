"""Any Keras model from ids to logits as a translator."""

import zipfile

import keras
import numpy as np
import own_models as own
import pytest
from keras import ops

import keras_transformer as kt
from keras_transformer.errors import ModelError

MODELS = [own.of_our_layers, own.of_stock_layers, own.of_fixed_length, own.recurrent, own.Subclassed]


def close_to(results, tolerance=1e-3):
    return [[(text, pytest.approx(score, abs=tolerance), status) for text, score, status in found] for found in results]


@pytest.fixture(scope="module")
def texts(pairs):
    return [*(source for source, _ in pairs[:6]), "猫", ""]


@pytest.fixture(scope="module", params=MODELS, ids=lambda make: make.__name__)
def trained(request, pairs, tokenizers, tmp_path_factory):
    """A translator that `Trainer` and the callbacks have trained a little, its file, and the history."""
    keras.utils.set_random_seed(0)
    model, folder = request.param(*(each.vocabulary_size for each in tokenizers)), tmp_path_factory.mktemp("run")
    averaging = kt.training.AverageCheckpoints(model, folder / "averaging")
    translator = kt.Translator(averaging.averaged, tokenizers, max_length=30, split=False)
    trainer = kt.training.Trainer(model)
    trainer.compile(kt.training.adam(0.02))
    callbacks = [
        averaging,
        kt.training.TranslationScores(translator, pairs[:4], beam=4, samples=0),
        kt.training.KeepBest(translator, folder / "best.keras", monitor="loss"),
        kt.training.Checkpoints(folder / "checkpoints"),
    ]
    short = [pair for pair in pairs[100:] if len(tokenizers[1].encode(pair[1])) < 19]
    batches = kt.token_batches(short, tokenizers, 512)
    history = trainer.fit(batches, epochs=2, callbacks=callbacks, shuffle=False, verbose=0).history
    return translator, folder / "best.keras", history


def log_probabilities(model, source, target):
    """Call the model as its author would."""
    length = model.inputs[0].shape[1] if getattr(model, "inputs", None) else None
    ids = [keras.utils.pad_sequences([side], length, padding="post") for side in (source, target)]
    if isinstance(getattr(model, "inputs", None) and model.input, list):
        return np.log(model(ids)[0, : len(target)])
    return ops.log_softmax(model({"source": ids[0], "target": ids[1]})[0]).numpy()


@pytest.mark.slow
class TestTrained:
    def test_it_learns_and_its_file_translates_alike(self, trained, texts):
        translator, file, history = trained
        assert history["loss"][1] < history["loss"][0] < 5
        assert len(history["val_chrf"]) == 2
        assert kt.load_translator(file).search(texts) == close_to(translator.search(texts))

    def test_greedy_search_and_scores_are_those_of_a_plain_loop(self, trained, texts):
        translator, (source, target) = trained[0], trained[0].tokenizers
        ids, output, total = [*source.encode(texts[0]), source.end_id], [target.start_id], 0.0
        while output[-1] != target.end_id:
            last = log_probabilities(translator.model, ids, output)[-1]
            output.append(target.end_id if len(output) > 6 else int(last[4 : target.vocabulary_size].argmax()) + 4)
            total += last[output[-1]]
        options = kt.SearchOptions(min_length=6, max_length=6)
        (best,), *_ = translator.search(texts, 1, options=options)
        assert best[:2] == (target.decode(output), pytest.approx(total / 2**0.6, abs=1e-3))

        labels = [*target.encode("The cat."), target.end_id]
        expected = log_probabilities(translator.model, ids, [target.start_id, *labels[:-1]])[range(len(labels)), labels]
        scores = translator.score([(texts[0], "The cat.")], per_token=True)
        assert scores == [pytest.approx(expected.mean(), abs=1e-4)]

    def test_the_saved_model_translates_and_scores_alike(self, trained, texts, pairs, tmp_path):
        kt.export.saved_model(trained[0], tmp_path / "1", samples=texts)
        exported = kt.load_translator(tmp_path / "1")
        assert exported.search(texts) == close_to(trained[0].search(texts))
        assert exported.score(pairs[:2]) == pytest.approx(trained[0].score(pairs[:2]), abs=1e-3)

    @pytest.mark.filterwarnings("error:.*plain graph")
    def test_the_tflite_file_translates_alike(self, trained, texts, tmp_path):
        kt.export.tflite(trained[0], tmp_path / "m.tflite", samples=texts)
        assert kt.load_translator(tmp_path / "m.tflite").search(texts) == close_to(trained[0].search(texts))


@pytest.mark.parametrize(("make", "longest"), [(own.of_stock_layers, 23), (own.of_fixed_length, 19)])
def test_the_models_positions_bound_the_source_and_the_translation(tokenizers, make, longest):
    translator = kt.Translator(make(*(each.vocabulary_size for each in tokenizers)), tokenizers)
    assert (translator.max_length, translator.max_translation_length) == (longest, longest)
    found = translator.search(["猫" * 9, "猫" * 30], 1, options=kt.SearchOptions(min_length=50))
    assert [best.status for (best,) in found] == [kt.Status.REACHED_LIMIT, kt.Status.TOO_LONG]


def bag_of_words(size, finish=lambda x: x, names=("source", "target"), source_size=None):
    source, target = (keras.Input((None,), dtype="int32", name=name) for name in names)
    summary = ops.mean(keras.layers.Embedding(source_size or size, 8)(source), axis=1, keepdims=True)
    hidden = finish(keras.layers.Embedding(size, 8)(target) + summary)
    return keras.Model(dict(zip(names, (source, target), strict=True)), keras.layers.Dense(size)(hidden))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda size: "model.keras", "must be a keras.Model"),
        (lambda size: bag_of_words(size, names=("english", "spanish")), "its inputs are english, spanish. Wrap it"),
        (lambda size: bag_of_words(size, keras.layers.GlobalAveragePooling1D()), r"it gives \[2, \d+\]"),
        (lambda size: bag_of_words(size, lambda x: keras.layers.Attention()([x, x])), "causal mask"),
        (lambda size: bag_of_words(size - 1), "the model gives"),
        (lambda size: bag_of_words(size, source_size=50), "source tokenizer has"),
    ],
)
def test_a_model_that_cannot_translate_is_refused_with_the_cause(tokenizers, make, message):
    with pytest.raises(ModelError, match=message):
        kt.Translator(make(tokenizers[1].vocabulary_size), tokenizers[1])


def test_a_lambda_is_refused_at_save_and_a_file_with_one_at_load(tokenizers, tmp_path):
    translator = kt.Translator(
        bag_of_words(tokenizers[1].vocabulary_size, keras.layers.Lambda(lambda x: x * 2)), tokenizers[1]
    )
    with pytest.raises(ModelError, match="use no lambda"):
        translator.save(tmp_path / "m.keras")
    averaged = kt.training.AverageCheckpoints(translator.model, tmp_path).averaged
    inputs = {"source": np.array([[4, 3]]), "target": np.array([[2, 5]])}
    np.testing.assert_array_equal(averaged(inputs), translator.model(inputs))
    keras.saving.save_model(translator, tmp_path / "m.keras")
    with zipfile.ZipFile(tmp_path / "m.keras") as archive:
        assert b"__lambda__" in archive.read("config.json")
    with pytest.raises(ModelError, match="a lambda, and loading runs no code"):
        kt.load_translator(tmp_path / "m.keras")


def test_what_needs_a_transformer_says_so(cli, tokenizers, tmp_path):
    translator = kt.Translator(bag_of_words(tokenizers[1].vocabulary_size), tokenizers[1])
    with pytest.raises(ModelError, match="only for a Transformer"):
        kt.attention_weights(translator, "I")
    translator.save(tmp_path / "m.keras")
    (tmp_path / "p.tsv").write_text("a\tb\nc\td\n", encoding="utf-8")
    done = cli("train", "--from", "m.keras", "--data", "p.tsv", "--out", "run", cwd=tmp_path)
    assert (done.returncode, "Train it further in Python" in done.stderr) == (1, True)


def test_the_trainer_adds_a_regularisers_penalty_as_keras_does(tokenizers):
    model = bag_of_words(9, keras.layers.Dense(8, kernel_regularizer=keras.regularizers.L2(0.5)))
    inputs, labels = {"source": np.array([[4, 3]]), "target": np.array([[2, 5, 6]])}, np.array([[5, 6, 3]])
    model.compile("sgd", kt.training.SmoothedCrossEntropy())
    expected = model.evaluate(inputs, labels, verbose=0)
    assert float(kt.training.Trainer(model).summed_loss((inputs, labels))) / 3 == pytest.approx(expected, rel=1e-5)


class Bessel(keras.layers.Layer):
    def call(self, x):
        import tensorflow as tf

        return tf.math.bessel_i0e(x)


@pytest.mark.slow
def test_an_operator_that_tflite_lacks_is_named_with_its_layer(tokenizers, tmp_path):
    model = bag_of_words(tokenizers[1].vocabulary_size, Bessel(name="smooth"))
    translator = kt.Translator(model, tokenizers[1], split=False)
    with pytest.raises(ModelError, match=r'layer "smooth" \(Bessel\) uses BesselI0e.*export a SavedModel'):
        kt.export.tflite(translator, tmp_path / "m.tflite", beam=1, samples=["I"])
    assert list(tmp_path.iterdir()) == []
