"""Export a model afresh for the checks in this folder, with the answers that they expect: see export/checks.mk."""

import json
import sys
from pathlib import Path

from keras_transformer import export
from keras_transformer.demo.synthetic import synthetic_pairs
from keras_transformer.translator.loading import load_translator

# Each gives one file, and the checks take every .tflite file that they find.
QUANTIZATIONS = (None, "int8", "int4")

SENTENCES = [source for source, _ in synthetic_pairs(30)]
# Texts that need the text stage, each with the parts that must come through in this order, whatever the weights.
STAGE_TEXTS = {
    "我喜欢猫。他是医生。今天很冷。": [],
    "我喜欢猫。\n\n他是医生。\n": ["\n\n", "\n"],
    "  1. 我喜欢猫。\n  • 他是医生。": ["  1. ", "\n  • "],
    "“我喜欢猫。他是医生。”": [],
    "「" + "我很累。" * 70 + "」": [],
    "请看 https://example.org/help?x=2 。": ["https://example.org/help?x=2"],
    "info@example.net": ["info@example.net"],
    "€59.90": ["€59.90"],
    "我喜欢猫。😀": ["😀"],
    "%1$s喜欢猫。我有%d本书。": ["%1$s", "%d"],
    "{name}是我的朋友。": ["{name}"],
    '<p>我喜欢<a href="cats.html">猫</a>。</p>': ["<p>", '<a href="cats.html">', "</a>", "</p>"],
    "我很累。\n```\nprint('猫')\n```\n他是医生。": ["\n```\nprint('猫')\n```\n"],
    "Ｔｏｍ有３本\u00ad书。": [],
}


def answers(translator, texts, beam=None):
    """Python's answers. A text is in hex, since JSON cannot hold invalid UTF-8."""
    return [
        {"text": text.encode().hex(), "translation": best.text, "score": best.score, "status": int(best.status)}
        for text, (best,) in zip(texts, translator.search(texts, beam), strict=True)
    ]


def sentence_cases(translator, beam):
    texts = [*SENTENCES, "", " ", "🙂 a", "<img src=x>", "猫" * 3, "𠮷" * translator.max_length, "a" * 100_000]
    found = answers(translator, texts, beam)
    invalid = {"text": b"a\xff".hex(), "translation": "", "score": 0.0, "status": 2}
    return [*found[:3], invalid, *found[-4:], *found[3:-4]]


def stage_cases(translator):
    found = answers(translator, list(STAGE_TEXTS))
    return [{**case, "kept": kept} for case, kept in zip(found, STAGE_TEXTS.values(), strict=True)]


def main(artefact_format, model, out):
    translator = load_translator(model)
    out.mkdir(parents=True, exist_ok=True)
    expected = {"beam": sentence_cases(translator, 4), "greedy": sentence_cases(translator, 1)}
    if artefact_format == "saved_model":
        export.saved_model(translator, out / "1", overwrite=True)
    else:
        expected["stage"] = stage_cases(translator)
        for quantize in QUANTIZATIONS:
            path = out / f"{quantize or 'float32'}.tflite"
            export.tflite(translator, path, quantize=quantize, samples=SENTENCES, overwrite=True)
        corpus = [case["translation"] for case in (*expected["beam"], *expected["stage"])]
        options = {"quantize": "int8", "shortlist": corpus, "samples": SENTENCES, "overwrite": True}
        export.tflite(translator, out / "int8-shortlist.tflite", **options)
    (out / "expected.json").write_text(json.dumps(expected), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
