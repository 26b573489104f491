"""A translator's attention weights, against the layers' own record of an ordinary forward pass."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import keras_transformer as kt
from keras_transformer.errors import DataError, ModelError
from keras_transformer.inspection.labels import label_pieces


def text_of(labels):
    return "".join(labels).replace("▁", " ").strip()


def test_the_weights_are_those_of_the_models_forward_pass(translator, pairs, monkeypatch):
    (text, translation), (source, target) = pairs[0], translator.tokenizers
    found = kt.attention_weights(translator, text, translation)

    recorded, original = [], kt.layers.ScaledDotProductAttention.call

    def call(self, query, key, value, attention_mask, **options):
        scores = np.array(query)[0] @ np.array(key)[0].swapaxes(-1, -2) / np.sqrt(query.shape[-1])
        powers = np.exp(scores - scores.max(-1, keepdims=True)) * np.array(attention_mask)[0]
        recorded.append(powers / powers.sum(-1, keepdims=True))
        return original(self, query, key, value, attention_mask, **options)

    monkeypatch.setattr(kt.layers.ScaledDotProductAttention, "call", call)
    inputs, _ = next(iter(kt.token_batches([pairs[0]], (source, target))))
    translator.model(inputs)
    assert_allclose(found.encoder, recorded[:1], atol=1e-5)
    assert_allclose(found.decoder, recorded[1::2], atol=1e-5)
    assert_allclose(found.cross, recorded[2::2], atol=1e-5)

    assert (text_of(found.source), text_of(found.target)) == (f"{text}</s>", f"{translation}</s>")
    assert found.decoder_inputs == ["<s>", *found.target[:-1]]
    assert found.cross.shape[2:] == (len(found.target), len(found.source))


def test_without_a_translation_the_models_own_is_followed(translator, pairs):
    found = kt.attention_weights(translator, pairs[1][0])
    assert found.translation == translator.translate(pairs[1][0]) == text_of(found.target[:-1])


@pytest.mark.parametrize(
    ("text", "translation", "message"),
    [
        ("", None, "text is empty"),
        (" \n\u200b", None, "text is empty"),
        ("猫。", " ", "translation is empty"),
        ("我喜欢猫。他喜欢狗。", None, "2 sentences.*first: 我喜欢猫。$"),
        ("🙂" * 11, None, r"text has 4\d tokens.*takes 40"),
        ("猫。", "🙂" * 25, r"translation has 10\d tokens.*takes 96"),
        ("猫\udcff", None, "encoding"),
        (["猫。"], None, "Pass a str"),
    ],
)
def test_what_cannot_be_shown_is_refused(translator, text, translation, message):
    with pytest.raises(DataError, match=message):
        kt.attention_weights(translator, text, translation)


def test_a_diverged_model_is_named_as_the_cause(translator):
    broken = kt.Translator.from_config(translator.get_config())
    broken.set_weights([np.full(weight.shape, np.nan) for weight in broken.weights])
    with pytest.raises(ModelError, match="diverged"):
        kt.attention_weights(broken, "猫。", "Cats.")


def test_byte_pieces_are_named_after_their_character(translator):
    found = kt.attention_weights(translator, "鑫$é", "é")
    assert found.source[-7:] == ["鑫 1/3", "鑫 2/3", "鑫 3/3", "$", "é 1/2", "é 2/2", "</s>"]


def test_stray_and_invisible_bytes_get_one_visible_label_each():
    pieces = ["<0xE7>", "<0x8C>", "a", "<0xFF>", "<0x0A>", "<0x20>", "\x1b"]
    assert label_pieces(pieces) == ["<0xE7>", "<0x8C>", "a", "<0xFF>", "\\n", "▁", "\\x1b"]
