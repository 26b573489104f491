"""A tiny checkpoint made with NumPy, against BERT's formulas. tests/peers/check_bert.py tries the real ones."""

import json
import math
import runpy
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf

from keras_transformer.errors import ModelError
from keras_transformer.pretrained.bert.importer import load_bert

ROOT = Path(__file__).parents[2]
PIECES = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]", "\u2028", "good", "bad", "film", "a", "##s", "好"]
WIDTH, INNER, HEADS, LAYERS, POSITIONS = 8, 12, 2, 2, 10
CONFIG = {
    "model_type": "bert",
    "architectures": ["BertForPreTraining"],
    "vocab_size": len(PIECES),
    "hidden_size": WIDTH,
    "intermediate_size": INNER,
    "num_attention_heads": HEADS,
    "num_hidden_layers": LAYERS,
    "max_position_embeddings": POSITIONS,
    "hidden_dropout_prob": 0.0,
    "attention_probs_dropout_prob": 0.0,
}
WORDS = "bert.embeddings.word_embeddings.weight"
TEXTS = ["A good [MASK]", "好"], ["bad films", "a"]
INPUTS = {
    "ids": np.array([[2, 9, 6, 4, 3, 7, 8, 10, 3], [2, 11, 3, 9, 3, 1, 1, 1, 1]]),
    "segments": np.array([[0, 0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 1, 1, 0, 0, 0, 0]]),
}


def random_weights():
    """`RandomState` gives the same numbers in every NumPy release, which the stored file relies on."""
    square = (WIDTH, WIDTH)
    in_block = {f"attention.self.{name}": square for name in ("query", "key", "value")}
    in_block |= {"attention.output.dense": square, "intermediate.dense": (INNER, WIDTH), "output.dense": (WIDTH, INNER)}
    in_block |= {"attention.output.LayerNorm": (WIDTH,), "output.LayerNorm": (WIDTH,)}
    layers = {f"bert.encoder.layer.{i}.{name}": shape for i in range(LAYERS) for name, shape in in_block.items()}
    layers |= {"bert.embeddings.LayerNorm": (WIDTH,), "bert.pooler.dense": square, "cls.seq_relationship": (2, WIDTH)}
    layers |= {"cls.predictions.transform.dense": square, "cls.predictions.transform.LayerNorm": (WIDTH,)}
    layers |= {"classifier": (3, WIDTH)}
    random = np.random.RandomState(0)
    weights = {"cls.predictions.bias": random.normal(size=len(PIECES))}
    for name, shape in layers.items():
        weights[f"{name}.weight"] = random.normal(name.endswith("Norm"), 0.4, shape)
        weights[f"{name}.bias"] = random.normal(0, 0.1, shape[0])
    # So small that the wrong epsilon would show.
    for name, size in (("word", len(PIECES)), ("position", POSITIONS), ("token_type", 2)):
        weights[f"bert.embeddings.{name}_embeddings.weight"] = random.normal(0, 0.02, (size, WIDTH))
    return {name: array.astype("float32") for name, array in weights.items()}


WEIGHTS = random_weights()


def without(prefix):
    return {name: array for name, array in WEIGHTS.items() if not name.startswith(prefix)}


def write(folder, weights=WEIGHTS, files=(), **config):
    folder.mkdir(exist_ok=True)
    safetensors.numpy.save_file(weights, folder / "model.safetensors")
    (folder / "vocab.txt").write_text("\n".join(PIECES) + "\n", encoding="utf-8")
    for name, content in {"config.json": CONFIG | config, **dict(files)}.items():
        (folder / name).write_text(json.dumps(content), encoding="utf-8")
    return folder


def dense(x, name):
    return x @ WEIGHTS[f"{name}.weight"].T + WEIGHTS[f"{name}.bias"]


def norm(x, name):
    normal = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-12)
    return normal * WEIGHTS[f"{name}.LayerNorm.weight"] + WEIGHTS[f"{name}.LayerNorm.bias"]


def gelu(x):
    return x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2


def by_formula(ids, segments, layers=LAYERS):
    """Return each head's output for one input without padding."""
    rows = {"word": ids, "token_type": segments, "position": np.arange(len(ids))}
    x = sum(WEIGHTS[f"bert.embeddings.{name}_embeddings.weight"][index] for name, index in rows.items())
    x = norm(x.astype("float64"), "bert.embeddings")
    for layer in (f"bert.encoder.layer.{index}" for index in range(layers)):
        parts = (np.split(dense(x, f"{layer}.attention.self.{name}"), HEADS, 1) for name in ("query", "key", "value"))
        heads = []
        for query, key, value in zip(*parts, strict=True):
            scores = np.exp(query @ key.T / (WIDTH / HEADS) ** 0.5)
            heads.append(scores / scores.sum(1, keepdims=True) @ value)
        x = norm(x + dense(np.hstack(heads), f"{layer}.attention.output.dense"), f"{layer}.attention.output")
        x = norm(x + dense(gelu(dense(x, f"{layer}.intermediate.dense")), f"{layer}.output.dense"), f"{layer}.output")
    pooled = np.tanh(dense(x[0], "bert.pooler.dense"))
    transformed = norm(gelu(dense(x, "cls.predictions.transform.dense")), "cls.predictions.transform")
    logits = transformed @ WEIGHTS[WORDS].T + WEIGHTS["cls.predictions.bias"]
    return {"hidden_states": x, "pooled": pooled, "masked_language": logits, "classifier": dense(pooled, "classifier")}


def assert_follows_the_formulas(model):
    np.testing.assert_equal(model.tokenizer(*TEXTS), INPUTS)
    for ids, segments, output in zip(*INPUTS.values(), np.array(model(INPUTS)), strict=True):
        real = ids != PIECES.index("[PAD]")
        expected = by_formula(ids[real], segments[real])[model.config.head]
        np.testing.assert_allclose(output[: len(expected)], expected, atol=1e-5)


@pytest.mark.parametrize("head", ["hidden_states", "pooled", "masked_language", "classifier"])
def test_each_head_follows_its_formula(head, tmp_path):
    folder = write(tmp_path, architectures=["BertForSequenceClassification"], id2label=dict(enumerate("abc")))
    assert_follows_the_formulas(load_bert(folder, head))


def test_the_oldest_layout_loads(tmp_path):
    old = {k.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): v for k, v in WEIGHTS.items()}
    old |= {"cls.predictions.decoder.weight": WEIGHTS[WORDS], "bert.embeddings.position_ids": np.arange(POSITIONS)}
    assert_follows_the_formulas(load_bert(write(tmp_path, old), "masked_language"))


def test_a_bare_encoder_with_only_a_tokenizer_json_loads(tmp_path):
    bare = {name.removeprefix("bert."): array for name, array in without("cl").items()}
    ids = {piece: index for index, piece in enumerate(PIECES) if index != 5}
    whole = {"model": {"vocab": ids}, "added_tokens": [{"content": "[MASK]"}]}
    write(tmp_path, bare, {"tokenizer.json": whole}, architectures=["BertModel"]).joinpath("vocab.txt").unlink()
    assert_follows_the_formulas(load_bert(tmp_path, "pooled"))


def test_the_tokenizers_rules_are_read(tmp_path):
    rules = {"do_lower_case": False, "strip_accents": True, "tokenize_chinese_chars": False}
    tokenizer = load_bert(write(tmp_path, files={"tokenizer_config.json": rules})).tokenizer
    assert tokenizer(["A à 好s"])["ids"].tolist() == [[2, 0, 9, 11, 10, 3]]


def test_only_a_new_classifier_may_start_without_a_pooler(tmp_path):
    folder = write(tmp_path, without("bert.pooler"))
    with pytest.warns(UserWarning, match="no pooler"):
        assert load_bert(folder, "classifier", classes=5)(INPUTS).shape == (2, 5)
    with pytest.raises(ModelError, match=r"lacks the weight bert\.pooler\.dense\.weight"):
        load_bert(folder, "pooled")
    with pytest.raises(ModelError, match="no classifier of its own"):
        load_bert(folder, "classifier")


REFUSED = {
    '"roberta"': {"model_type": "roberta"},
    "BertForTokenClassification": {"architectures": ["BertForTokenClassification"]},
    "hidden_act = 'gelu_new'": {"hidden_act": "gelu_new"},
    "relative_key": {"position_embedding_type": "relative_key"},
    "is_decoder": {"is_decoder": True},
    "tie_word_embeddings": {"tie_word_embeddings": False},
    "must be a whole number, not '8'": {"hidden_size": "8"},
    "architectures must be a list": {"architectures": 5},
    "intermediate_size must be at most 262,144": {"intermediate_size": 10**6},
    "num_hidden_layers must be at most 1,000": {"num_hidden_layers": 10**6},
    "but the weights have": {"num_hidden_layers": 1000},
    "no place for: bert.encoder.layer.1": {"num_hidden_layers": 1},
    "position_embeddings.weight has the shape": {"max_position_embeddings": 11},
    "lacks the weight cls.predictions.bias": {"weights": without("cls.predictions.bias")},
    "decoder.weight is not a copy": {"weights": WEIGHTS | {"cls.predictions.decoder.weight": -WEIGHTS[WORDS]}},
    "BertJapaneseTokenizer": {"files": {"tokenizer_config.json": {"tokenizer_class": "BertJapaneseTokenizer"}}},
    "adds the tokens <e1>": {"files": {"added_tokens.json": {"<e1>": 12}}},
    "are not WordPiece": {"files": {"tokenizer.json": {"model": {"vocab": [["a", 0.0]]}}}},
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_would_give_other_outputs_is_refused_by_name(message, tmp_path):
    with pytest.raises(ModelError, match=message):
        load_bert(write(tmp_path, **REFUSED[message]), "masked_language")


@pytest.mark.parametrize("head", ["masked_language", "classifier"])
def test_a_file_of_format_1_loads(head):
    """These files are real output: never make them again."""
    assert_follows_the_formulas(keras.saving.load_model(ROOT / f"tests/stored/bert/v1-{head}.keras"))


@pytest.mark.slow
def test_the_example_fills_a_mask_learns_and_exports(tmp_path, monkeypatch, capsys):
    texts = {"a good film": "yes", "good films": "yes", "a bad film": "no", "bad films": "no"}
    rows = "".join(f"{text}\t{label}\n" for text, label in texts.items())
    (tmp_path / "data.tsv").write_text("text\tlabel\n" + rows * 300, encoding="utf-8")
    checkpoint = write(tmp_path / "bert", without("bert.encoder.layer.1"), num_hidden_layers=1)
    arguments = [checkpoint, tmp_path / "data.tsv", tmp_path / "out", "--fill", "a [MASK] film"]
    monkeypatch.setattr(sys, "argv", ["bert_classifier.py", *map(str, arguments), "--learning-rate", "0.003"])
    keras.utils.set_random_seed(0)
    runpy.run_path(ROOT / "training/bert_classifier.py", run_name="__main__")

    best = np.argsort(-by_formula([2, 9, 4, 8, 3], [0] * 5, layers=1)["masked_language"][2])[:5]
    assert "[MASK]: " + " ".join(PIECES[index] for index in best) in capsys.readouterr().out
    exported = tf.saved_model.load(tmp_path / "out/saved_model")
    classify = exported.signatures["serving_default"]
    outputs = classify(text=tf.constant([text.upper() for text in texts]))
    assert [label.decode() for label in outputs["label"].numpy()] == list(texts.values())
    model = keras.saving.load_model(tmp_path / "out/model.keras")
    expected = np.max(tf.nn.softmax(model(model.tokenizer(list(texts)))), axis=1)
    np.testing.assert_allclose(outputs["probability"], expected, atol=1e-5)
    with pytest.raises(tf.errors.InvalidArgumentError, match="Text 1 has 11 tokens"):
        classify(text=tf.constant(["a " * 9]))


@pytest.mark.parametrize(("out", "fault"), [("file/out", "cannot be written"), (".", "not empty")])
def test_the_example_checks_its_folder_before_all_else(tmp_path, monkeypatch, out, fault):
    (tmp_path / "file").touch()
    monkeypatch.setattr(sys, "argv", ["bert_classifier.py", str(tmp_path), "no.tsv", str(tmp_path / out)])
    with pytest.raises(SystemExit, match=fault):
        runpy.run_path(ROOT / "training/bert_classifier.py", run_name="__main__")
