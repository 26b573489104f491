"""One sentence's speed with several `.tflite` files or numbers of threads, beside the first of them."""

import argparse
import itertools
import time
from pathlib import Path

import keras_transformer as kt
from benchmarks.translate.tables import print_table
from keras_transformer.data.lines import read_lines


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.translate.variants", description=__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--threads", type=int, nargs="+", default=[1])
    parser.add_argument("--source", type=Path, required=True)
    parser.add_argument("--lines", type=int, default=50)
    options = parser.parse_args()
    lines = list(read_lines(options.source))[: options.lines]
    variants = list(itertools.product(options.models, options.threads))
    translators = [kt.load_translator(model, threads=threads) for model, threads in variants]
    seconds = [0.0] * len(variants)
    # They take turns on several lines each, since idle threads spin for a while and would slow the next one down.
    for first in range(0, len(lines), 10):
        for index, translator in enumerate(translators):
            translator.translate_as_an_app(lines[:1])
            start = time.perf_counter()
            translator.translate_as_an_app(lines[first : first + 10])
            seconds[index] += time.perf_counter() - start
    rows = [[*variant, f"{seconds[0] / each:.2f}"] for variant, each in zip(variants, seconds, strict=True)]
    print_table(f"{len(lines)} sentences, one at a time.", ("file", "threads", "speed ÷ the first's"), rows)


if __name__ == "__main__":
    main()
