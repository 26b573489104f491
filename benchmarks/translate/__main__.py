"""Translation speed beside CTranslate2, with the same weights, from text to text."""

import argparse
import compileall
import json
import platform
import re
from pathlib import Path

import keras_transformer
from keras_transformer.base.quiet import import_tensorflow

_CONVERTER = ".venv-ctranslate2-converter/bin/ct2-transformers-converter"
ROWS = (
    *("tiny_greedy", "tiny_beam", "base_greedy", "base_beam", "t5_greedy", "t5_beam", "t5_int4", "t5_shortlist"),
    *("file", "file_greedy", "t5_file", "saved_model"),
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.translate", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the corpora: see docs/speed-translation.md")
    parser.add_argument("--model", type=Path, help="a trained zh-en model; by default the starter")
    parser.add_argument("--peer-python", default=".venv-ctranslate2/bin/python", help="a Python with ctranslate2")
    parser.add_argument("--converter", default=_CONVERTER, help="CTranslate2's converter, for T5")
    parser.add_argument("--work", type=Path, default=Path("build/bench-translate"), help="for the models")
    parser.add_argument("--quick", action="store_true", help="a tenth of the sentences: a trial, not a measurement")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS, help="measure only these")
    options = parser.parse_args()
    needed = [options.data / name for name in ("tatoeba-zh-en", "newstest2013", "newstest2014", "multi30k")]
    for path in (*needed, Path(options.peer_python), options.model or Path()):
        if not path.exists():
            parser.error(f"{path} does not exist. See docs/speed-translation.md.")
    # Installing compiles a package, as it has the peer's. A checkout may never have been compiled.
    compileall.compile_dir(Path(keras_transformer.__file__).parent, quiet=1)
    import_tensorflow()
    from benchmarks.translate.rows import Benchmark

    print(f"Processor: {_processor()}")
    ratios = Benchmark(options).measure()
    print(f"\n{json.dumps({key: round(ratio, 2) for key, ratio in ratios.items()})}")


def _processor() -> str:
    """CTranslate2 uses MKL on Intel's and other libraries elsewhere, so a ratio holds for one kind of processor."""
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text(encoding="utf-8")) if info.exists() else []
    return names[0] if names else platform.processor()


if __name__ == "__main__":
    main()
