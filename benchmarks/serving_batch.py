"""The cost of the worst request: every sentence is as long as allowed, and no translation ends before its limit.

    python -m benchmarks.serving_batch --preset tiny --batches 1 8 16
    python -m benchmarks.serving_batch --preset tiny --batches 8 --sentences 2 16
    python -m benchmarks.serving_batch --preset tiny --tflite --quantize int8

The weights are random, which keeps the search from ending. Each row is one call in a fresh process, on one thread,
after a short warm-up call. Time is CPU time, so other work on the machine disturbs it little. Linux only.
"""

import argparse
import itertools
import multiprocessing
import os
import random
import re
import string
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

REACHED_LIMIT = 3


def write_model(options: argparse.Namespace, path: Path) -> bytes:
    """Export a model with random weights, and return a text of its greatest length."""
    from keras_transformer.base.quiet import import_tensorflow

    import_tensorflow()
    import keras

    import keras_transformer as kt

    keras.utils.set_random_seed(0)
    words = ["".join(random.choices(string.ascii_lowercase, k=6)) for _ in range(2 * options.vocabulary)]
    sentences = (" ".join(random.choices(words, k=10)) for _ in range(2 * options.vocabulary))
    tokenizer = kt.Tokenizer.train(sentences, options.vocabulary)
    model = kt.Transformer.from_preset(options.preset, tokenizer.vocabulary_size)
    translator = kt.Translator(model, tokenizer, max_length=options.max_length)
    if options.tflite:
        kt.export.tflite(translator, path, beam=options.beam, quantize=options.quantize, samples=words[:3])
    else:
        kt.export.saved_model(translator, path, beam=options.beam, samples=words[:3])
    pieces = [word for word in words if len(tokenizer.encode(word)) == 1]
    return " ".join(random.choices(pieces, k=options.max_length)).encode()


def load_saved_model(path: Path, signature: str) -> Callable[[list[bytes]], Any]:
    from keras_transformer.base.quiet import native_output_hidden

    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # As in the Compose file.
    with native_output_hidden():
        import tensorflow as tf
        import tensorflow_text  # noqa: F401  It registers the SentencePiece operators.

        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.config.threading.set_inter_op_parallelism_threads(1)
        model = tf.saved_model.load(str(path))
    return lambda texts: model.signatures[signature](text=tf.constant(texts))["status"].numpy()


def load_tflite(path: Path) -> Callable[[list[bytes]], Any]:
    import numpy as np
    from ai_edge_litert.interpreter import Interpreter

    run = Interpreter(str(path), num_threads=1).get_signature_runner("translate")
    return lambda texts: np.array([run(text=np.frombuffer(text, np.uint8))["status"] for text in texts])


def measure(path: Path, signature: str, texts: list[bytes]) -> str:
    translate = load_tflite(path) if path.is_file() else load_saved_model(path, signature)
    translate([texts[0].split()[0]])
    warm, start = peak_megabytes(), time.process_time()
    status = translate(texts)
    seconds = time.process_time() - start
    if (status != REACHED_LIMIT).any():
        raise RuntimeError("A translation ended before its limit, so this is not the worst case.")
    return f"{seconds:.1f} | {warm} | {peak_megabytes()} |"


def peak_megabytes() -> int:
    """Unlike `ru_maxrss`, this does not inherit the parent's peak."""
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text(encoding="utf-8"))
    return round(int(kibibytes) * 1024 / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the time and memory of the worst request.")
    parser.add_argument("--preset", default="tiny")
    parser.add_argument("--vocabulary", type=int, default=8000)
    parser.add_argument("--max-length", type=int, default=256)
    parser.add_argument("--beam", type=int, default=4)
    parser.add_argument("--signature", default="serving_default", choices=["serving_default", "greedy", "n_best"])
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 8, 16])
    parser.add_argument("--sentences", type=int, nargs="+", default=[1], help="in each row of a batch")
    parser.add_argument("--tflite", action="store_true", help="measure one sentence on LiteRT instead")
    parser.add_argument("--quantize", choices=["int8", "int4"], help="with --tflite")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / ("model.tflite" if options.tflite else "1")
        text = write_model(options, path)
        print("| rows | sentences a row | CPU seconds | peak MB after warm-up | peak MB |\n" + "| --- " * 5 + "|")
        for batch, count in itertools.product([1] if options.tflite else options.batches, options.sentences):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                figures = pool.apply(measure, (path, options.signature, [b"\n".join([text] * count)] * batch))
            print(f"| {batch} | {count} | {figures}", flush=True)


if __name__ == "__main__":
    main()
