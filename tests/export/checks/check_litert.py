"""Run the `.tflite` files of a folder with nothing but ai-edge-litert and NumPy."""

import importlib.metadata
import importlib.util
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

EXAMPLE = Path(__file__).parents[3] / "export" / "python" / "translate.py"


def translate_all(path, texts):
    """One interpreter takes every text, so its input changes length at each call."""
    run = Interpreter(str(path)).get_signature_runner("translate")
    outputs = (run(text=np.frombuffer(text, np.uint8)) for text in texts)
    return [(out["translation"].tobytes().decode(), float(out["score"]), int(out["status"])) for out in outputs]


def check_batch(interpreter, text, alone):
    """What the `translate` command does with many lines."""
    source = interpreter.get_signature_runner("_read")(text=np.frombuffer(text, np.uint8))["source"]
    out = interpreter.get_signature_runner("_translate_batch")(sources=np.stack([source] * 3))
    assert out["translations"].tobytes() == (alone.encode() + b"\xfd") * 3


def check(path, cases):
    texts = [bytes.fromhex(case["text"]) for case in cases]
    results = translate_all(path, texts)
    same = 0
    for (translation, score, status), case in zip(results, cases, strict=True):
        same += translation.strip() == case["translation"]
        if path.stem == "float32" or not case["translation"]:
            assert (translation.strip(), status) == (case["translation"], case["status"]), (translation, status, case)
            assert abs(score - case["score"]) < 1e-3, (score, case)
    assert same >= 0.8 * len(cases), f"only {same} of {len(cases)} translations are Keras's"

    with ThreadPoolExecutor(2) as pool:
        forwards, backwards = pool.map(translate_all, [path, path], [texts, texts[::-1]])
    assert forwards == backwards[::-1] == results, "a result depends on an earlier call or on another thread"

    interpreter = Interpreter(str(path))
    assert json.loads(interpreter.get_signature_runner("metadata")()["json"].tobytes())["format_version"] >= 1
    assert int(interpreter.get_signature_runner("translate_ids")(ids=np.array([-1], np.int32))["status"]) == 2
    check_batch(interpreter, texts[0], results[0][0])
    if sys.platform == "linux":
        assert str(path.resolve()) in Path("/proc/self/maps").read_text(encoding="utf-8"), "the file is not mapped"

    done = subprocess.run([sys.executable, EXAMPLE, path], input=b"\n".join(texts), capture_output=True, check=True)
    assert done.stdout.decode().split("\n")[:-1] == [translation for translation, _, _ in results]
    assert b"Line 4: not UTF-8" in done.stderr
    print(
        f"ai-edge-litert {importlib.metadata.version('ai-edge-litert')}, {path.name}: {same} of {len(cases)} as Keras"
    )


if __name__ == "__main__":
    assert not any(map(importlib.util.find_spec, ["tensorflow", "sentencepiece", "keras_transformer"]))
    folder = Path(sys.argv[1])
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    for name in ("float32.tflite", "int8.tflite"):
        check(folder / name, expected["beam"])
