"""Translate each line of standard input, with only ai-edge-litert and NumPy: python translate.py zh-en.tflite"""

import sys

import numpy as np
from ai_edge_litert.interpreter import Interpreter

translate = Interpreter(sys.argv[1]).get_signature_runner("translate")
for number, line in enumerate(sys.stdin.buffer, 1):
    result = translate(text=np.frombuffer(line.rstrip(b"\r\n"), np.uint8))
    sys.stdout.buffer.write(result["translation"].tobytes() + b"\n")
    if status := int(result["status"]):
        print(f"Line {number}:", ["too long", "not UTF-8", "reached the length limit"][status - 1], file=sys.stderr)
