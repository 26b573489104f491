import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_transformer.errors import DataError, ModelError
from keras_transformer.text.tokenizer import Tokenizer


def byte_ids(data):
    return [4 + value for value in data]


def test_special_ids_are_the_documented_ones(tokenizer):
    assert (tokenizer.pad_id, tokenizer.unknown_id, tokenizer.start_id, tokenizer.end_id) == (0, 1, 2, 3)


@given(st.lists(st.text(st.characters(categories=["L", "M", "N", "P", "Sm", "Sc"]), min_size=1)))
def test_printable_text_comes_back_unchanged_and_nothing_is_unknown(tokenizer, words):
    ids = tokenizer.encode(" ".join(words))
    assert tokenizer.decode(ids) == " ".join(words)
    assert min(ids, default=4) >= 4


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("你好，世界？（１）", "你好，世界？（１）"),
        ("\ufeff a\t\r\nb\u3000\xa0c\u2028", "a b c"),
        ("a\x01\x7f\u200bb", "ab"),
        ("a\u2581b", "a b"),
        ("👩\u200d🚀 <s> <0x41>", "👩\u200d🚀 <s> <0x41>"),
        (" \n ", ""),
    ],
)
def test_normalisation_touches_only_spaces_and_controls(tokenizer, text, expected):
    assert tokenizer.decode(tokenizer.encode(text)) == expected


def test_no_ids_can_spell_a_line_break(tokenizer):
    breaks = [c for c in map(chr, range(0x3000)) if len(f"a{c}b".splitlines()) > 1 or c < " "]
    assert tokenizer.decode(byte_ids("".join(breaks).encode())) == " " * len(breaks)


def test_special_ids_give_nothing_and_broken_bytes_give_replacement_characters(tokenizer):
    assert tokenizer.decode(np.array([2, *byte_ids(b"a\xe4\xb8"), 3, 0])) == "a\ufffd\ufffd"


@pytest.mark.parametrize("ids", [[-1], [10**6], [2**40], [1.5], "text", None])
def test_bad_ids_are_refused(tokenizer, ids):
    with pytest.raises(DataError, match="whole numbers"):
        tokenizer.decode(ids)


@pytest.mark.parametrize("text", [b"bytes", ["a list"], None, "\ud800"])
def test_bad_text_is_refused(tokenizer, text):
    with pytest.raises(DataError):
        tokenizer.encode(text)


def test_config_and_pickle_give_an_equal_tokenizer(tokenizer):
    restored = Tokenizer.from_config(json.loads(json.dumps(tokenizer.get_config())))
    assert len({restored, tokenizer, pickle.loads(pickle.dumps(tokenizer))}) == 1
    assert restored != Tokenizer.train(["something else"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "Upgrade"),
        ({"format_version": None}, "damaged"),
        ({"sentencepiece_model": "not base64"}, "damaged"),
        ({"sentencepiece_model": "AAAA"}, "checksum"),
    ],
)
def test_damaged_or_newer_config_is_refused(tokenizer, change, message):
    with pytest.raises(ModelError, match=message):
        Tokenizer.from_config(tokenizer.get_config() | change)


@pytest.mark.parametrize("model_proto", [b"", b"junk", "model.spm"])
def test_what_is_not_a_model_is_refused(model_proto):
    with pytest.raises(ModelError):
        Tokenizer(model_proto)


def test_a_fresh_process_trains_and_samples_alike_in_silence_without_tensorflow(tokenizer, corpus):
    script = """
import json, sys
from keras_transformer.text.tokenizer import Tokenizer
corpus = json.load(sys.stdin)
tokenizer = Tokenizer.train(corpus, 400)
assert not {"tensorflow", "keras"} & set(sys.modules)
print(json.dumps([tokenizer.get_config(), tokenizer.sample(corpus, 0.2, 7)]))
"""
    result = subprocess.run([sys.executable, "-c", script], input=json.dumps(corpus), capture_output=True, text=True)
    assert result.stderr == ""
    assert json.loads(result.stdout) == [tokenizer.get_config(), tokenizer.sample(corpus, 0.2, 7)]
