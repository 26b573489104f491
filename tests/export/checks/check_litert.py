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
from comparison import compare
from run_litert import translate_all

EXAMPLE = Path(__file__).parents[3] / "export" / "python" / "translate.py"
RELEASE = importlib.metadata.version("ai-edge-litert")
FIRST_WITH_INT4 = (1, 3)


def check_batch(interpreter, text, alone):
    """What the `translate` command does with many lines."""
    framed = np.frombuffer(b"\xfd" + (text + b"\xfd") * 3, np.uint8)
    out = interpreter.get_signature_runner("_translate_sentences")(text=framed, limits=np.array([2, 999], np.int32))
    assert out["translations"].tobytes() == b"\xfd" + (alone.encode() + b"\xfd") * 3


def check(path, cases):
    texts = [bytes.fromhex(case["text"]) for case in cases]
    results = translate_all(path, texts)
    summary = compare(results, cases, exact=path.stem == "float32")

    with ThreadPoolExecutor(2) as pool:
        forwards, backwards = pool.map(translate_all, [path, path], [texts, texts[::-1]])
    assert forwards == backwards[::-1] == results, "a result depends on an earlier call or on another thread"
    # Scratch memory grows in an interpreter's first calls: see keras_transformer/export/litert/workspace.py.
    for start in range(len(texts)):
        assert translate_all(path, texts[start : start + 3]) == results[start : start + 3], "a first call is wrong"
    sentences = [text for text, case in zip(texts, cases, strict=True) if case["score"] and "kept" not in case]
    paragraphs = [b"\n".join(sentences[start : start + count]) for start in range(20) for count in (2, 9)]
    first_calls = [translate_all(path, [paragraph])[0] for paragraph in paragraphs]
    assert first_calls == translate_all(path, paragraphs), "a first batch is wrong"

    interpreter = Interpreter(str(path))
    assert json.loads(interpreter.get_signature_runner("metadata")()["json"].tobytes())["format_version"] >= 1
    assert int(interpreter.get_signature_runner("translate_ids")(ids=np.array([-1], np.int32))["status"]) == 2
    check_batch(interpreter, texts[0], results[0][0])
    if sys.platform == "linux":
        assert str(path.resolve()) in Path("/proc/self/maps").read_text(encoding="utf-8"), "the file is not mapped"

    lines = {text: translation for text, (translation, _, _) in zip(texts, results, strict=True) if b"\n" not in text}
    done = subprocess.run([sys.executable, EXAMPLE, path], input=b"\n".join(lines), capture_output=True, check=True)
    assert done.stdout.decode().split("\n")[:-1] == list(lines.values())
    assert b"Line 4: not UTF-8" in done.stderr
    print(f"ai-edge-litert {RELEASE} against Keras, {path.name}: {summary}")


if __name__ == "__main__":
    assert not any(map(importlib.util.find_spec, ["tensorflow", "sentencepiece", "keras_transformer"]))
    folder = Path(sys.argv[1])
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    files = sorted(folder.glob("*.tflite"))
    assert files, f"{folder} has no .tflite file"
    has_int4 = tuple(map(int, RELEASE.split(".")[:2])) >= FIRST_WITH_INT4
    for file in files:
        if has_int4 or file.stem != "int4":
            check(file, expected["beam"] + expected["stage"])
