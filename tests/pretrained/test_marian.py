"""The importer against Marian's formulas in NumPy. `make check-marian` compares it with `transformers`."""

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose

import keras_transformer as kt
from keras_transformer.errors import ModelError
from keras_transformer.pretrained.marian.importer import load_marian

SHARED, OUTPUT = "model.shared.weight", "lm_head.weight"
SOURCE, TARGET = "model.encoder.embed_tokens.weight", "model.decoder.embed_tokens.weight"


def sinusoids(length, width):
    angles = np.arange(length)[:, None] / 10000 ** (np.arange(0, width, 2) / width)
    return np.hstack([np.sin(angles), np.cos(angles)])


def softmax(x):
    return np.exp(x - np.logaddexp.reduce(x, axis=-1, keepdims=True))


def marian_logits(folder, source, target):
    """For one sentence, with one layer on each side."""
    config, weights = folder.json("config.json"), folder.weights()
    width, heads = config["d_model"], config["encoder_attention_heads"]

    def dense(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        standard = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return standard * weights[f"{name}_layer_norm.weight"] + weights[f"{name}_layer_norm.bias"]

    def attend(x, memory, name, allowed=True):
        parts = (np.split(dense(y, f"{name}.{p}_proj"), heads, 1) for y, p in ((x, "q"), (memory, "k"), (memory, "v")))
        outputs = [
            softmax(np.where(allowed, q @ k.T / np.sqrt(width / heads), -np.inf)) @ v
            for q, k, v in zip(*parts, strict=True)
        ]
        return norm(x + dense(np.hstack(outputs), f"{name}.out_proj"), name)

    def feed_forward(x, name):
        inner = dense(x, f"{name}.fc1")
        return norm(x + dense(inner / (1 + np.exp(-inner)), f"{name}.fc2"), f"{name}.final")

    def table(name):
        return weights.get(name, weights.get(SHARED)).astype(np.float64)

    scale = np.sqrt(width) if config["scale_embedding"] else 1
    x, y = (table(name)[ids] * scale + sinusoids(len(ids), width) for name, ids in ((SOURCE, source), (TARGET, target)))
    memory = feed_forward(attend(x, x, "model.encoder.layers.0.self_attn"), "model.encoder.layers.0")
    y = attend(y, y, "model.decoder.layers.0.self_attn", np.tri(len(y), dtype=bool))
    y = feed_forward(attend(y, memory, "model.decoder.layers.0.encoder_attn"), "model.decoder.layers.0")
    return y @ table(OUTPUT).T + weights["final_logits_bias"]


def assert_computes_marian(translator, folder):
    pad = translator.target_tokenizer.pad_id
    source, target = [9, 0, 30, 4], [pad, 0, 17]
    logits = translator.model({"source": np.array([[*source, pad]]), "target": np.array([[*target, pad]])})
    assert_allclose(logits[0, :3], marian_logits(folder, source, target), atol=2e-5)
    assert logits._keras_mask.numpy().tolist() == [[True, True, True, False]]


def test_a_saved_import_computes_marians_logits_and_its_start_id_is_not_masked(marian, marian_original, tmp_path):
    marian.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert_computes_marian(loaded, marian_original)
    assert loaded.tokenizers == marian.tokenizers
    assert (loaded.languages, loaded.max_length) == (("zho", "mul"), 31)


def test_own_tables_and_unscaled_embeddings(marian_folder):
    shape = marian_folder.weights()[SHARED].shape
    tables = np.random.default_rng(1).normal(size=(3, *shape)).astype(np.float16)
    marian_folder.update_weights({SHARED: None, SOURCE: tables[0], TARGET: tables[1], OUTPUT: tables[2]})
    flags = ("share_encoder_decoder_embeddings", "tie_word_embeddings", "scale_embedding")
    marian_folder.update("config.json", dict.fromkeys(flags, False))
    assert_computes_marian(load_marian(marian_folder.path), marian_folder)


def test_copies_stored_positions_and_an_untrained_output_table_add_no_weight(marian, marian_folder, capsys):
    table = marian_folder.weights()[SHARED]
    untrained = np.random.default_rng(0).normal(0, 0.02, table.shape).astype(np.float32)
    positions = {"model.decoder.embed_positions.weight": sinusoids(32, table.shape[1]).astype(np.float16)}
    marian_folder.update_weights({SOURCE: table, TARGET: table, OUTPUT: untrained, **positions})
    marian_folder.write("generation_config.json", {"bad_words_ids": [[5]]})
    for found, expected in zip(load_marian(marian_folder.path).get_weights(), marian.get_weights(), strict=True):
        np.testing.assert_array_equal(found, expected)
    assert {OUTPUT, "bad_words_ids"} <= set(capsys.readouterr().err.split())


def test_the_fused_loss_has_the_bias_and_the_first_token(marian, marian_original, pairs):
    ((inputs, labels),) = kt.token_batches(pairs[:3], (marian.source_tokenizer.into("eng"), marian.target_tokenizer))
    pad, expected = marian.target_tokenizer.pad_id, 0
    for source, target, wanted in zip(inputs["source"].numpy(), inputs["target"].numpy(), labels.numpy(), strict=True):
        real = wanted != pad
        logs = np.log(softmax(marian_logits(marian_original, source[source != pad], target[real])))
        expected -= (0.9 * logs[range(real.sum()), wanted[real]] + 0.1 * logs.mean(axis=1)).sum()
    assert float(kt.training.Trainer(marian.model).summed_loss((inputs, labels))) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("file", "changes", "fault"),
    [
        ("config.json", {"model_type": "m2m_100"}, "m2m_100"),
        ("config.json", {"normalize_before": True}, "normalize_before is true"),
        ("config.json", {"activation_function": "mish"}, "activation_function .* 'mish'"),
        ("config.json", {"decoder_ffn_dim": 8}, "decoder_ffn_dim differ"),
        ("config.json", {"d_model": "wide"}, "d_model must be a whole number"),
        ("config.json", {"d_model": 8}, "model.shared.weight has the shape"),
        ("config.json", {"encoder_layers": 10**6}, "encoder_layers must be at most 1,000"),
        ("config.json", {"encoder_layers": 1000}, "but the weights have"),
        ("config.json", {"eos_token_id": 77}, "eos_token_id 77"),
        ("vocab.json", {"new": 5}, '"new" both have the id 5'),
        ("vocab.json", {"new": 5000}, '"new" has the id 5000'),
        ("tokenizer_config.json", {"separate_vocabs": True}, "no target_vocab.json"),
        ("tokenizer_config.json", {"added_tokens_decoder": {"5": {"content": "COVID"}}}, 'added token "COVID"'),
        ("tokenizer_config.json", {"added_tokens_decoder": [1]}, "added tokens cannot be read"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(marian_folder, file, changes, fault):
    marian_folder.update(file, changes)
    with pytest.raises(ModelError, match=fault):
        load_marian(marian_folder.path)


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("model.decoder.layers.0.encoder_attn.k_proj.bias", None),
        ("model.encoder.layernorm_embedding.weight", 1),
        ("model.encoder.embed_positions.weight", 32),
        (OUTPUT, 1000),
    ],
)
def test_a_missing_left_over_or_contradictory_weight_is_refused_by_name(marian_folder, name, rows):
    marian_folder.update_weights({name: None if rows is None else marian_folder.weights()[SHARED][:rows] + 1})
    with pytest.raises(ModelError, match=name):
        load_marian(marian_folder.path)
