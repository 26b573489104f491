"""Time and memory of an int8 `.tflite` file at beam 4 by the input's length, when every output reaches its limit.

Run it as `python -m benchmarks.translate.lengths --data DIR`.
"""

import argparse
import sys
from pathlib import Path

from benchmarks.translate.tables import print_table
from benchmarks.translate.worker import Engine, Worker
from keras_transformer.base.quiet import import_tensorflow

SHAPES = {
    "tiny": ("tiny", {}),
    "tiny, 6 + 1 layers": ("tiny", {"encoder_layers": 6, "decoder_layers": 1}),
    "base": ("base", {}),
}
LENGTHS = (4, 16, 64, 256)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.translate.lengths", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds newstest2014 and multi30k")
    parser.add_argument("--work", type=Path, default=Path("build/bench-translate"), help="for the models")
    options = parser.parse_args()
    import_tensorflow()
    from benchmarks.translate.models import untrained
    from keras_transformer import export

    rows, path = [], options.work / "lengths.tflite"
    for name, (preset, overrides) in SHAPES.items():
        translator = untrained(preset, options.data, options.work, length_ratio=2, **overrides)
        export.tflite(translator, path, quantize="int8", samples=["the"], overwrite=True)
        rows.append([name])
        with Worker(Engine(sys.executable, "tflite", {"path": str(path), "fixed_length": True}), "") as worker:
            for length in LENGTHS:
                worker.run([["the " * length]] * 3)  # Both vocabularies have this word as one token.
                rows[-1].append(f"{1e3 * min(worker.seconds[-3:]):,.1f} ms, {worker.peak_bytes / 1e6:.0f} MB")
    print_table("Time and peak memory.", ("model", *(f"{n} tokens in, {2 * n + 16} out" for n in LENGTHS)), rows)


if __name__ == "__main__":
    main()
