"""Whether more threads make one sentence faster, in a `.tflite` file."""

import argparse
import time
from pathlib import Path

import keras_transformer as kt
from benchmarks.translate.tables import print_table
from keras_transformer.data.lines import read_lines
from keras_transformer.base.cores import usable_cores


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.translate.threads", description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--source", type=Path, required=True)
    parser.add_argument("--lines", type=int, default=50)
    options = parser.parse_args()
    lines = list(read_lines(options.source))[: options.lines]
    counts = [count for count in (1, 2, 4, 8) if count <= usable_cores()]
    translators = [kt.load_translator(options.model, threads=count) for count in counts]
    seconds = [0.0] * len(counts)
    # They take turns on several lines each, since idle threads spin for a while and would slow the next one down.
    for first in range(0, len(lines), 10):
        for index, translator in enumerate(translators):
            translator.translate_as_an_app(lines[:1])
            start = time.perf_counter()
            translator.translate_as_an_app(lines[first : first + 10])
            seconds[index] += time.perf_counter() - start
    rows = [[count, f"{seconds[0] / each:.2f}"] for count, each in zip(counts, seconds, strict=True)]
    print_table(f"{len(lines)} sentences, one at a time.", ("threads", "speed ÷ one thread's"), rows)


if __name__ == "__main__":
    main()
