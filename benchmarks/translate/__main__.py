"""Translation speed beside CTranslate2, with the same weights, from text to text."""

import argparse
import itertools
import json
import operator
import platform
import re
import sys
from pathlib import Path

from keras_transformer.base.quiet import import_tensorflow
from keras_transformer.decoding.options import DEFAULT_BEAM

# Float32 greedy search differs between the engines only at near ties.
_LEAST_AGREEMENT = 0.98


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.translate", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds tatoeba-zh-en, newstest2014 and multi30k")
    parser.add_argument("--model", type=Path, help="a trained zh-en model; by default the starter")
    parser.add_argument("--peer-python", default=".venv-ctranslate2/bin/python", help="a Python with ctranslate2")
    parser.add_argument("--work", type=Path, default=Path("build/bench-translate"), help="for the models")
    parser.add_argument("--quick", action="store_true", help="a tenth of the sentences: a trial, not a measurement")
    options = parser.parse_args()
    needed = [options.data / name for name in ("tatoeba-zh-en", "newstest2014", "multi30k")]
    for path in (*needed, Path(options.peer_python), options.model or Path()):
        if not path.exists():
            parser.error(f"{path} does not exist. See docs/speed-translation.md.")
    import_tensorflow()
    print(f"Processor: {_processor()}")
    print(f"\n{json.dumps({key: round(ratio, 2) for key, ratio in measure(options).items()})}")


def _processor() -> str:
    """CTranslate2 uses MKL on Intel's and other libraries elsewhere, so a ratio holds for one kind of processor."""
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text(encoding="utf-8")) if info.exists() else []
    return names[0] if names else platform.processor()


def measure(options: argparse.Namespace) -> dict[str, float]:
    """Print the tables, and return our speed divided by the peer's: the lowest, where a key has several rows."""
    from benchmarks.translate import latency, models, uncached, whole_file
    from benchmarks.translate.tables import print_table, search_name
    from keras_transformer.base.terminal import say
    from keras_transformer.training.metrics import score_translations
    from keras_transformer.translator.loading import load_translator

    def sample(name: str, count: int) -> list[str]:
        lines, count = models.lines_of(data / name), -(-count // 10) if options.quick else count
        return lines[:: max(1, len(lines) // count)][:count]

    data, work = options.data, options.work
    translator = load_translator(options.model)
    trained = models.Exports("tiny, trained", work / "trained", options.peer_python, fixed_length=False)
    trained.write(translator)
    tiny, base = (
        models.Exports(f"{preset}, random", work / preset, options.peer_python, fixed_length=True)
        for preset in ("tiny", "base")
    )
    tiny.write(models.untrained("tiny", data, work))
    base.write(models.untrained("base", data, work))

    chinese, english = (sample(f"tatoeba-zh-en/test.{language}", 1000) for language in ("zh", "en"))
    cases = [
        ("tiny", trained, "Tatoeba", chinese),
        ("tiny", tiny, "news", sample("newstest2014/newstest2014.en", 200)),
        ("base", base, "Tatoeba", sample("tatoeba-zh-en/test.en", 40)),
        ("base", base, "news", sample("newstest2014/newstest2014.en", 20)),
    ]
    ratios: dict[str, float] = {}
    rows, quality, tables = [], [], trained.table_bytes()
    for (preset, exports, corpus, sentences), beam, precision in itertools.product(
        cases, models.BEAMS, models.PRECISIONS
    ):
        say(f"Timing {exports.name}, {corpus}, {search_name(beam)}, {precision}.")
        found = latency.compare_latency(exports, corpus, sentences, precision, beam)
        rows.append(found.row)
        if precision == "int8":
            key = f"{preset}_{'greedy' if beam == 1 else 'beam'}"
            ratios[key] = min(found.ratio, ratios.get(key, found.ratio))
        if exports is trained:
            agreement = sum(map(operator.eq, *found.translations)) / len(sentences)
            if (beam, precision) == (1, "float32") and agreement < _LEAST_AGREEMENT:
                sys.exit(f"The engines agree on only {agreement:.1%} of the lines, so they do not run the same model.")
            bleu = (f"{score_translations(each, english).bleu:.2f}" for each in found.translations)
            per_parameter = (exports.sizes(precision, beam)[0] - tables) / translator.model.count_params()
            quality.append([search_name(beam), precision, " / ".join(bleu), f"{per_parameter:.3f}"])
    print_table("One sentence, one thread. Pairs are ours / CTranslate2's.", latency.HEADER, rows)
    print_table(
        "The trained model.", ("search", "precision", "BLEU", "our bytes a parameter, tokenizers apart"), quality
    )

    file = work / "input.txt"
    file.write_text("".join(f"{line}\n" for line in chinese), encoding="utf-8")
    files = {beam: whole_file.compare_files(trained, file, beam, 1 if options.quick else 5) for beam in models.BEAMS}
    rows = [row for _, both in files.values() for row in both]
    print_table(f"A file of {len(chinese):,} lines, int8, all cores.", whole_file.HEADER, rows)
    ratios["file"] = files[DEFAULT_BEAM][0]

    ratios["saved_model"], rows = uncached.compare_saved_model(translator, chinese, work / "saved_model")
    print_table(f"SavedModel, greedy, batches of {uncached.BATCH}. Pairs are ours / the loop's.", uncached.HEADER, rows)
    return ratios


if __name__ == "__main__":
    main()
