"""The importer against T5's own formulas in NumPy. `make check-t5` compares it with `transformers`."""

import keras
import numpy as np
import pytest
import sentencepiece
from checkpoints import write_t5
from formulas import ACTIVATIONS, bucket
from numpy.testing import assert_allclose

import keras_transformer as kt
from keras_transformer.errors import ModelError, SettingsError

GATED = {"feed_forward_proj": "gated-gelu"}
SOURCE, TARGET = list(range(30, 45)), list(range(50, 63))


def t5_logits(folder, source, target, scaled):
    """With no scaling of embeddings or scores, and the decoder's output divided by √width if `scaled`."""
    weights = {name.removesuffix(".weight"): array.astype(float) for name, array in folder.weights().items()}

    def norm(x, name):
        return x / np.sqrt((x**2).mean(1, keepdims=True) + 1e-6) * weights[name]

    def attention(x, memory, name, bias):
        q, k, v = (
            np.split(y @ weights[f"{name}.{part}"].T, 2, 1) for y, part in ((x, "q"), (memory, "k"), (memory, "v"))
        )
        scores = [np.exp(q[head] @ k[head].T + bias[head]) for head in (0, 1)]
        return (
            np.hstack([scores[head] / scores[head].sum(1, keepdims=True) @ v[head] for head in (0, 1)])
            @ weights[f"{name}.o"].T
        )

    def feed_forward(x, name):
        if f"{name}.wi" in weights:
            return np.maximum(x @ weights[f"{name}.wi"].T, 0) @ weights[f"{name}.wo"].T
        return (
            ACTIVATIONS["gelu_tanh"](x @ weights[f"{name}.wi_0"].T)
            * (x @ weights[f"{name}.wi_1"].T)
            @ weights[f"{name}.wo"].T
        )

    def stack(side, ids, blocks, memory=None):
        x, positions = weights["shared"][ids], range(len(ids))
        buckets = [[bucket(key - query, memory is None, 8, 10) for key in positions] for query in positions]
        bias = weights[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias"][buckets].transpose(2, 0, 1)
        bias = bias if memory is None else np.where(np.tri(len(ids)), bias, -np.inf)
        for name in (f"{side}.block.{block}.layer" for block in range(blocks)):
            normal = norm(x, f"{name}.0.layer_norm")
            x = x + attention(normal, normal, f"{name}.0.SelfAttention", bias)
            if memory is not None:
                x = x + attention(norm(x, f"{name}.1.layer_norm"), memory, f"{name}.1.EncDecAttention", (0, 0))
            last = f"{name}.{1 if memory is None else 2}"
            x = x + feed_forward(norm(x, f"{last}.layer_norm"), f"{last}.DenseReluDense")
        return norm(x, f"{side}.final_layer_norm")

    hidden = stack("decoder", target, 1, stack("encoder", source, 2)) * (12**-0.5 if scaled else 1)
    return hidden @ weights.get("lm_head", weights["shared"]).T


@pytest.mark.parametrize(
    ("changes", "scaled"),
    [
        ({}, True),
        ({**GATED, "tie_word_embeddings": False}, False),
        ({**GATED, "tie_word_embeddings": True, "scale_decoder_outputs": False}, False),
        ({"model_type": "mt5"}, False),
    ],
    ids=["T5", "version 1.1", "1.1 as transformers 5 saves it", "mT5"],
)
def test_an_import_computes_t5s_logits_and_its_start_id_is_not_masked(english, tmp_path, changes, scaled):
    folder = write_t5(tmp_path, english, **changes)
    model = kt.load_pretrained(tmp_path).model
    logits = model({"source": np.array([[*SOURCE, 0, 0]]), "target": np.array([[0, *TARGET]])})
    assert_allclose(logits[0], t5_logits(folder, SOURCE, [0, *TARGET], scaled), atol=1e-4)
    assert model.config.tie_output == scaled


def test_madlads_ids_and_language_pieces(english, tmp_path):
    pieces = {"unk_id": 0, "bos_id": 1, "eos_id": 2, "user_defined_symbols": ["<2de>", "<2pt_BR>", "<extra_id_0>"]}
    ids = {"decoder_start_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    folder = write_t5(tmp_path, english, pieces, **GATED, **ids, tie_word_embeddings=False, task_specific_params=None)
    translator = kt.load_pretrained(tmp_path, target_language="pt_BR")
    (source, target), library = (
        translator.tokenizers,
        sentencepiece.SentencePieceProcessor(str(tmp_path / "spiece.model")),
    )
    assert source.encode("The cat.") == library.encode("<2pt_BR> The cat.")
    assert library.PieceToId("<extra_id_0>") not in source.encode("<extra_id_0>")

    labels = [*target.encode("A dog."), 2]
    logits = t5_logits(folder, [*source.encode("The cat."), 2], [0, *labels[:-1]], scaled=False)
    expected = (logits[range(len(labels)), labels] - np.logaddexp.reduce(logits, axis=1)).mean()
    assert translator.score([("The cat.", "A dog.")], per_token=True) == [pytest.approx(expected, abs=1e-4)]


def test_the_search_never_gives_an_id_that_has_no_piece(t5, t5_original):
    pieces = len(sentencepiece.SentencePieceProcessor(str(t5_original.path / "spiece.model")))
    assert set(range(pieces, 128)) < set(t5.graph().task(None).banned_ids)


@pytest.mark.parametrize(
    ("beam", "options"), [(1, {}), (3, {}), (1, {"top_k": 1})], ids=["greedy", "beam", "with constraints"]
)
def test_the_unknown_id_may_be_written_and_prints_nothing_but_is_never_all_of_a_translation(t5, beam, options):
    target, word = t5.target_tokenizer, t5.target_tokenizer.encode("cat")[-1]
    # A model of bigrams: from the start to <unk>, from there to the end or less likely to a word, and then to the end.
    table = np.full((128, 128), -20.0)
    table[0, target.unknown_id], table[target.unknown_id, [1, word]], table[word, 1] = 0, [0, -3], 0
    inputs = {name: keras.Input((None,), dtype="int32") for name in ("source", "target")}
    logits = keras.layers.Embedding(128, 128, weights=[table])(inputs["target"])
    model = keras.Model(inputs, logits + 0 * keras.ops.cast(inputs["source"][:, :1, None], "float32"))
    ((found,),) = kt.Translator(model, target, length_penalty=0).search(
        ["I"], beam, options=kt.SearchOptions(**options)
    )
    assert found == (target.decode([word]), pytest.approx(-3 - np.log1p(np.exp(-3)), abs=1e-4), kt.Status.OK)


def test_the_tasks_give_the_languages_and_a_single_one_is_chosen(t5, english, tmp_path):
    assert (t5.languages, t5.target_languages.choices, t5.into("fr").languages) == (
        ("en", "de"),
        ("de", "fr"),
        ("en", "fr"),
    )
    assert t5.with_prompt("").languages is None
    write_t5(tmp_path, english, task_specific_params={"translation_de_to_en": {"prefix": "to English: "}})
    single = kt.load_pretrained(tmp_path)
    assert (single.languages, single.prompt) == (("de", "en"), "to English: ")
    with pytest.raises(SettingsError, match="not both"):
        kt.load_pretrained(tmp_path, target_language="en", prompt="x")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: folder.update("config.json", {"feed_forward_proj": "gated-tanh"}), 'activation is "tanh"'),
        (lambda folder: folder.update("config.json", {"dense_act_fn": "mish"}), 'activation is "mish"'),
        (lambda folder: folder.write("tokenizer_config.json", {"tokenizer_class": "ByT5Tokenizer"}), "a ByT5Tokenizer"),
        (lambda folder: folder.write("tokenizer.json", {"added_tokens": [{"content": "}"}]}), 'added token "}"'),
        (lambda folder: folder.update("config.json", {"d_kv": "9"}), "in config.json, d_kv must be a whole number"),
        (lambda folder: folder.update("config.json", {"d_ff": 21}), r"wi\.weight has the shape"),
        (lambda folder: folder.update("config.json", {"num_layers": 1}), r"no place for: encoder\.block\.1"),
        (lambda folder: folder.update("config.json", {"d_ff": 10**6}), "d_ff must be at most 262,144"),
        (lambda folder: folder.update("config.json", {"num_layers": 10**6}), "num_layers must be at most 1,000"),
        (lambda folder: folder.update("config.json", {"num_layers": 1000}), "but the weights have"),
        (lambda folder: folder.update("config.json", {"architectures": 5}), "architectures must be a list"),
        (lambda folder: folder.update("config.json", {"task_specific_params": 5}), "task_specific_params must be"),
        (lambda folder: folder.update("config.json", {"vocab_size": 50}), "config.json has 50 ids"),
        (lambda folder: folder.update("config.json", {"tie_word_embeddings": False}), r"lacks the weight lm_head"),
        (lambda folder: folder.update("config.json", {"architectures": ["T5EncoderModel"]}), "an encoder alone"),
        (lambda folder: folder.write("added_tokens.json", {"<extra_id_0>": 99, "{": 100}), 'added token "{"'),
        (lambda folder: (folder.path / "spiece.model").unlink(), "no spiece.model"),
        (lambda folder: (folder.path / "spiece.model").write_text("text"), "not a SentencePiece model"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(english, tmp_path, damage, message):
    damage(write_t5(tmp_path, english))
    with pytest.raises(ModelError, match=message):
        kt.load_pretrained(tmp_path)


@pytest.mark.parametrize("model_type", ["gpt2", "bert"])
def test_another_model_type_is_refused_before_tensorflow_loads(python, tmp_path, model_type):
    (tmp_path / "config.json").write_text(f'{{"model_type": "{model_type}"}}', encoding="utf-8")
    done = python("-X", "importtime", "-m", "keras_transformer", "import", tmp_path, "--out", tmp_path / "m.keras")
    *imports, message = done.stderr.splitlines()
    assert (done.returncode, f'has the model_type "{model_type}"' in message) == (1, True)
    assert not {"tensorflow", "keras"} & {line.rpartition("|")[2].strip() for line in imports}
