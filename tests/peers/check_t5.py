"""Published T5 checkpoints against `transformers`. It downloads them, and reads DATA/newstest2014."""

import os
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

import keras_transformer as kt

PREFIX, LINES, BATCH = "translate English to German: ", 200, 20


def news(language):
    path = Path(os.environ.get("DATA") or "data", f"newstest2014/newstest2014.{language}")
    return path.read_text(encoding="utf-8").removesuffix("\n").split("\n")


@pytest.fixture(scope="module", params=["google-t5/t5-small", "google/flan-t5-small"])
def name(request):
    return request.param


@pytest.fixture(scope="module")
def ours(name):
    return kt.load_pretrained(name, target_language="de", split=False)


@pytest.fixture(scope="module")
def tokenizer(name):
    return transformers.AutoTokenizer.from_pretrained(name)


@pytest.fixture(scope="module")
def theirs(name):
    return transformers.AutoModelForSeq2SeqLM.from_pretrained(name).eval()


@pytest.fixture(scope="module")
def greedy(ours, tokenizer, theirs):
    """Every 15th line, and what `generate` makes of it within our length limit."""
    lines, texts = sorted(news("en")[::15][:LINES], key=len), []
    for start in range(0, LINES, BATCH):
        inputs = tokenizer([PREFIX + line for line in lines[start : start + BATCH]], padding=True, return_tensors="pt")
        limits = [ours.graph().default_max_length(int(length) - 1) for length in inputs.attention_mask.sum(1)]
        outputs = theirs.generate(**inputs, num_beams=1, do_sample=False, max_new_tokens=max(limits))
        rows = [row[1 : limit + 1] for row, limit in zip(outputs, limits, strict=True)]
        texts += tokenizer.batch_decode(rows, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    return lines, texts


def test_the_ids_are_the_same_on_all_of_newstest2014(ours, tokenizer):
    for side, prefix, lines in zip(ours.tokenizers, (PREFIX, ""), (news("en"), news("de")), strict=True):
        expected = [ids[:-1] for ids in tokenizer([prefix + line for line in lines]).input_ids]
        assert list(map(side.encode, lines)) == expected
        in_graph = sum(a == b for a, b in zip(side.tokenize(lines).to_list(), expected, strict=True))
        print(f"The same ids on all {len(lines)} lines, and from TensorFlow Text on {in_graph}.")


def test_the_logits_are_within_1e_3(ours, tokenizer, theirs):
    # The last pair is longer than the last bucket of relative positions.
    sources, targets = ([*news(language)[:7], " ".join(news(language)[:9])] for language in ("en", "de"))
    inputs = tokenizer([PREFIX + text for text in sources], text_target=targets, padding=True, return_tensors="pt")
    shifted = np.pad(inputs.labels.numpy()[:, :-1], [(0, 0), (1, 0)])
    with torch.no_grad():
        expected = theirs(inputs.input_ids, inputs.attention_mask, torch.tensor(shifted)).logits.numpy()
    found = ours.model({"source": inputs.input_ids.numpy(), "target": shifted}).numpy()
    largest = np.abs(found - expected)[inputs.labels.numpy() != 0].max()
    print(f"The largest difference in a logit is {largest:.1e}, on up to {shifted.shape[1]} tokens.")
    assert largest < 1e-3


@pytest.mark.parametrize("artefact", ["keras", "saved_model", "tflite"])
def test_greedy_search_gives_the_same_text(ours, greedy, tmp_path, artefact):
    lines, expected = greedy
    if artefact != "keras":
        getattr(kt.export, artefact)(ours, path := tmp_path / f"model.{artefact}", beam=1, samples=lines[:5])
        ours = kt.load_translator(path)
    found = [best.text for (best,) in ours.search(lines, 1)]
    different = [pair for pair in zip(found, expected, strict=True) if pair[0].strip() != pair[1].strip()]
    print(f"The same text on {LINES - len(different)} of {LINES} lines.", *different, sep="\n")
    assert len(different) <= LINES // 100
