"""Export a model afresh for the checks in this folder, with the answers that they expect: see export/checks.mk."""

import json
import sys
from pathlib import Path

from keras_transformer import export
from keras_transformer.demo.synthetic import synthetic_pairs
from keras_transformer.translator.loading import load_translator


def cases(translator, beam):
    """Keras's answers, which have no space at either end. A text is in hex, since JSON cannot hold invalid UTF-8."""
    texts = [*(source for source, _ in synthetic_pairs(30)), "", " ", "🙂 a", "<img src=x>", "猫" * 3]
    texts += ["🙂" * translator.max_length, "a" * 100_000]
    found = [
        {"text": text.encode().hex(), "translation": best.text, "score": best.score, "status": int(best.status)}
        for text, (best,) in zip(texts, translator.search(texts, beam), strict=True)
    ]
    invalid = {"text": b"a\xff".hex(), "translation": "", "score": 0.0, "status": 2}
    return [*found[:3], invalid, *found[-4:], *found[3:-4]]


def main(artefact_format, model, out):
    translator = load_translator(model)
    out.mkdir(parents=True, exist_ok=True)
    if artefact_format == "saved_model":
        export.saved_model(translator, out / "1", overwrite=True)
    else:
        export.tflite(translator, out / "float32.tflite", overwrite=True)
        export.tflite(translator, out / "int8.tflite", quantize="int8", overwrite=True)
    expected = {"beam": cases(translator, 4), "greedy": cases(translator, 1)}
    (out / "expected.json").write_text(json.dumps(expected), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
