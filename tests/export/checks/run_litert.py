"""Translate with nothing but ai-edge-litert and NumPy: python run_litert.py FILE.tflite

Standard input is a JSON list of texts in hex. Standard output is a JSON object: the `machine`, and the `results`.
"""

import json
import platform
import sys

import numpy as np
from ai_edge_litert.interpreter import Interpreter


def translate_all(path, texts):
    """One interpreter takes every text, so its input changes length at each call."""
    run = Interpreter(str(path)).get_signature_runner("translate")
    outputs = (run(text=np.frombuffer(text, np.uint8)) for text in texts)
    return [(out["translation"].tobytes().decode(), float(out["score"]), int(out["status"])) for out in outputs]


if __name__ == "__main__":
    results = translate_all(sys.argv[1], map(bytes.fromhex, json.load(sys.stdin)))
    print(json.dumps({"machine": platform.machine(), "results": results}))
