"""Real BERT checkpoints against `transformers`. This needs that library, PyTorch and 850 MB of downloads.

BERT_TEXTS may name more files, separated like PATH, whose lines both tokenizers must agree on.
"""

import itertools
import os
import re
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

from keras_transformer.demo.synthetic import synthetic_pairs
from keras_transformer.pretrained.bert.importer import load_bert

ROOT = Path(__file__).parents[2]
TOLERANCE = 1e-4
AWKWARD = [
    "",
    " \t\r\n",
    "Paris is the [MASK] of France.",
    "巴黎是[MASK]国的首都。",
    "[MASK][MASK] a[SEP]b [CLS] [UNK] [mask] [ MASK ] [[MASK]] [MA\u200bSK] [unused1] ##ing",
    "Crème brûlée, naïve Ångström, cafe\u0301, Tiếng Việt, Straße, ẞ, İstanbul ıI, ǅ, ﬁn",
    "ΟΔΥΣΣΕΥΣ οδυσσεύς Σ, Привет, Йод, مَرْحَبًا, שָׁלוֹם, नमस्ते, สวัสดี",
    "我用ＧＰＵ跑了3.14秒，真快！「かながカナ」ｶﾞ 한국어 𠀀𪜀\uf900 〇々",
    "a\0b c\x07d e\x0bf g\x1ch i\x85j k\xadl m\u200dn \ufeffo p\ufffdq r\ue000s t\u202eu",
    "a\xa0b\u2003c\u2028d\u2029e\u3000f",
    "don't — “quote” … $5+3=8^2 `x`|~ €1 ©™ ½ ² 😀👍🏽 ❤️ https://a.b/c?d=e_f",
    "pneumonoultramicroscopicsilicovolcanoconiosis " + "a" * 100 + " " + "a" * 101,
    "я" * 100 + " " + "я" * 101 + " " + "e\u0301" * 60,
]


@pytest.fixture(scope="module", params=["google-bert/bert-base-chinese", "google-bert/bert-base-uncased"])
def name(request):
    return request.param


@pytest.fixture(scope="module")
def model(name):
    return load_bert(name, "masked_language")


@pytest.fixture(scope="module")
def peer_tokenizer(name):
    return transformers.AutoTokenizer.from_pretrained(name)


def differing(ours, theirs, texts, second_texts=None, truncate_to=512):
    """Return the indices of the texts whose ids or segments differ."""
    indices = []
    for start in range(0, len(texts), 5000):
        sides = [side[start : start + 5000] for side in (texts, second_texts) if side is not None]
        found, expected = ours(*sides, truncate_to=truncate_to), theirs(*sides, truncation=True, max_length=truncate_to)
        rows = found["ids"].tolist(), found["segments"].tolist(), expected["input_ids"], expected["token_type_ids"]
        for index, (ids, segments, peer_ids, peer_segments) in enumerate(zip(*rows, strict=True), start):
            spare = len(ids) - len(peer_ids)
            if (ids, segments) != (peer_ids + [ours.pad_id] * spare, peer_segments + [0] * spare):
                indices.append(index)
    return indices


def test_lines_and_pairs_have_the_same_ids(model, peer_tokenizer):
    files = [*ROOT.glob("docs/*.md"), *map(Path, filter(None, os.environ.get("BERT_TEXTS", "").split(os.pathsep)))]
    lines = [line for file in files for line in file.read_text(encoding="utf-8").split("\n")]
    lines += [*AWKWARD, "a [PAD] b", *itertools.chain(*synthetic_pairs(500))]
    assert [lines[index] for index in differing(model.tokenizer, peer_tokenizer, lines)] == []
    first, second = map(list, zip(*itertools.product(AWKWARD, AWKWARD), strict=True))
    assert differing(model.tokenizer, peer_tokenizer, first, second) == []
    print(f"\n{len(lines)} lines and {len(first)} pairs have the same ids")


@pytest.mark.parametrize("truncate_to", [8, 9])
def test_texts_are_cut_at_the_same_place(model, peer_tokenizer, truncate_to):
    first, second = map(list, zip(*(("a " * i, "b " * j) for i in range(13) for j in range(13)), strict=True))
    assert differing(model.tokenizer, peer_tokenizer, first, None, truncate_to) == []
    assert differing(model.tokenizer, peer_tokenizer, first, second, truncate_to) == []


def test_only_characters_that_unicode_has_added_or_moved_differ(model, peer_tokenizer):
    """The libraries carry different releases of Unicode's tables. Planes 4 to 13 are empty, 15 and 16 private."""
    points = itertools.chain(range(0xD800), range(0xE000, 0x33500), range(0xE0000, 0xE0200), [0xF0000, 0x10FFFF])
    characters = list(map(chr, points))
    texts = [f"a{character}b" for character in characters]
    found = [characters[index] for index in differing(model.tokenizer, peer_tokenizer, texts)]
    old = [c for c in found if unicodedata.ucd_3_2_0.category(c) == unicodedata.category(c) != "Cn"]
    print(f"\n{len(found)} of {len(characters)} characters differ:", *(f"{ord(c):X}" for c in found))
    assert old == []
    assert set(found).isdisjoint("".join(model.tokenizer.vocabulary))


def test_the_outputs_are_the_same(name, model, peer_tokenizer):
    peer = transformers.BertForPreTraining.from_pretrained(name).eval()
    models = {"masked_language": model, **{head: load_bert(name, head) for head in ("hidden_states", "pooled")}}
    worst = dict.fromkeys(models, 0.0)
    longest = [" ".join(itertools.chain(*synthetic_pairs(100)))]
    for sides in ([AWKWARD[:6]], [AWKWARD[2:4], AWKWARD[6:8]], [longest]):
        inputs = model.tokenizer(*sides, truncate_to=512)
        peer_inputs = peer_tokenizer(*sides, padding=True, truncation=True, return_tensors="pt")
        with torch.no_grad():
            hidden, pooled = peer.bert(**peer_inputs).to_tuple()[:2]
            expected = {"hidden_states": hidden, "pooled": pooled, "masked_language": peer.cls.predictions(hidden)}
        for head, ours in models.items():
            error = np.abs(np.array(ours(inputs)) - expected[head].numpy())
            real = error if head == "pooled" else error[inputs["ids"] != model.tokenizer.pad_id]
            worst[head] = np.maximum(worst[head], real.max())
    print(f"\n{name}:", *(f"{head} {error:.1e}" for head, error in worst.items()))
    assert inputs["ids"].shape == (1, 512)
    assert all(error < TOLERANCE for error in worst.values()), worst


@pytest.mark.parametrize(
    ("architecture", "head", "output", "labels"),
    [
        ("BertModel", "pooled", "pooler_output", 2),
        ("BertForMaskedLM", "masked_language", "logits", 2),
        ("BertForSequenceClassification", "classifier", "logits", 2),
        ("BertForSequenceClassification", "classifier", "logits", 3),
    ],
)
def test_what_transformers_saves_today_loads(architecture, head, output, labels, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained("google-bert/bert-base-chinese")
    shape = {"hidden_size": 24, "intermediate_size": 32, "num_hidden_layers": 2, "initializer_range": 0.2}
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(tokenizer), num_labels=labels, **shape)
    peer = getattr(transformers, architecture)(config).eval()
    peer.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    model = load_bert(tmp_path, head)
    expected = peer(**tokenizer(AWKWARD[2:3], AWKWARD[3:4], return_tensors="pt"))[output].detach()
    np.testing.assert_allclose(model(model.tokenizer(AWKWARD[2:3], AWKWARD[3:4])), expected, atol=TOLERANCE)


def test_the_docs_example_that_downloads_runs():
    page, namespace = (ROOT / "docs/bert.md").read_text(encoding="utf-8"), {}
    exec("\n".join(re.findall(r"^```py\n(.*?)^```", page, re.MULTILINE | re.DOTALL)), namespace)
    assert namespace["word"] == "capital"


@pytest.mark.parametrize("backend", ["jax", "torch"])
def test_other_backends_load_weights_without_tensorflow(backend, python):
    program = """if True:
        import sys
        sys.modules["tensorflow"] = None  # Importing it now fails.
        from keras_transformer.pretrained.bert.importer import load_bert
        model = load_bert("google-bert/bert-base-chinese", "masked_language")
        del sys.modules["tensorflow"]
        logits = model.predict(model.tokenizer(["巴黎是[MASK]国的首都。"]), verbose=0)
        print(model.tokenizer.vocabulary[logits[0, 4].argmax()])
    """
    done = python("-c", program, KERAS_BACKEND=backend)
    assert done.stdout.split() == ["法"], done.stderr
