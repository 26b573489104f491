"""What the text stage costs in an int8 `.tflite` file: time beside the same file without it, and chrF for tags."""

import argparse
import random
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from sacrebleu import corpus_chrf

import keras_transformer as kt
from benchmarks.translate.tables import print_table
from keras_transformer.base.quiet import import_tensorflow
from keras_transformer.data.lines import read_lines

_TERMS, _ROUNDS = 10_000, 5
_TAGS = [("<b>", "</b>"), ("<i>", "</i>"), ('<a href="https://example.org/">', "</a>")]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.text_stage", description=__doc__)
    commands = parser.add_subparsers(required=True)
    speed = commands.add_parser("speed", help="export a model three times, and time it on one thread")
    speed.add_argument("--model", default="starter")
    speed.add_argument("--work", type=Path, default=Path("build/bench-text-stage"))
    speed.set_defaults(run=_speed)
    tags = commands.add_parser("tags", help="translate lines with and without tags around random words")
    tags.add_argument("--model", required=True, help="an export or a .keras file")
    tags.add_argument("--target", type=Path, required=True)
    tags.add_argument("--every", type=int, default=1, help="take only each Nth line")
    tags.set_defaults(run=_tags)
    for command in (speed, tags):
        command.add_argument("--source", type=Path, required=True)
    options = parser.parse_args()
    options.run(options)


def _speed(options: argparse.Namespace) -> None:
    import_tensorflow()
    lines, draw = list(read_lines(options.source)), random.Random(0)
    # Terms that start like words of the text cost the most to rule out.
    terms = (draw.choice(lines)[:3].strip() + f"{number}x" for number in range(_TERMS))
    variants = {"none": (False, None), "stage": (True, None), "glossary": (True, dict.fromkeys(terms, "term"))}
    runs = {}
    for name, (split, glossary) in variants.items():
        translator, file = kt.load_translator(options.model), options.work / f"{name}.tflite"
        translator.split = split
        kt.export.tflite(translator, file, quantize="int8", samples=lines[:20], glossary=glossary, overwrite=True)
        runs[name] = _as_an_app(file)

    seconds = _seconds([(run, lines) for run in runs.values()])
    rows = [
        [name, f"{each / seconds[0]:.3f}", f"{(options.work / f'{name}.tflite').stat().st_size / 1e6:.1f}"]
        for name, each in zip(runs, seconds, strict=True)
    ]
    print_table(f"{len(lines):,} sentences, one at a time.", ("text stage", "time ÷ none", "file MB"), rows)

    sizes = np.cumsum([len(line.encode()) + 1 for line in lines * 100])
    rows = []
    for limit in (1024, 8192, 65_536):
        part = (lines * 100)[: np.searchsorted(sizes, limit)]
        whole, apart = _seconds([(runs["stage"], ["\n".join(part)]), (runs["none"], part)])
        rows.append([f"{limit:,}", len(part), f"{whole / apart:.2f}"])
    print_table("One text of many lines.", ("bytes", "lines", "time ÷ one at a time with no stage"), rows)


def _as_an_app(file: Path) -> Callable[[str], object]:
    run = Interpreter(str(file), num_threads=1).get_signature_runner("translate")
    return lambda text: run(text=np.frombuffer(text.encode(), np.uint8))


def _seconds(contenders: Sequence[tuple[Callable[[str], object], list[str]]]) -> list[float]:
    """Return each one's total of the best times for its texts. They take turns on each text."""
    best = [[np.inf] * len(texts) for _, texts in contenders]
    for _ in range(_ROUNDS):
        for index in range(max(map(len, best))):
            for (run, texts), times in zip(contenders, best, strict=True):
                if index < len(texts):
                    start = time.perf_counter()
                    run(texts[index])
                    times[index] = min(times[index], time.perf_counter() - start)
    return list(map(sum, best))


def _tags(options: argparse.Namespace) -> None:
    sources, references = (list(read_lines(file))[:: options.every] for file in (options.source, options.target))
    translator, draw = kt.load_translator(options.model), random.Random(0)
    rows = []
    for name, texts in (("without tags", sources), ("with tags", [_tagged(source, draw) for source in sources])):
        found = [best.text for (best,) in translator.search(texts)]
        kept = sum(sorted(_tags_in(text)) == sorted(_tags_in(out)) for text, out in zip(texts, found, strict=True))
        bare = [re.sub("<[^>]+>", "", text) for text in found]
        rows.append([name, f"{corpus_chrf(bare, [references]).score:.2f}", f"{kept} of {len(texts)}"])
    print_table("Tags are removed before scoring.", ("source", "chrF", "lines with all their tags"), rows)


def _tags_in(text: str) -> list[str]:
    return re.findall("<[^>]+>", text)


def _tagged(sentence: str, draw: random.Random) -> str:
    """Put one or two pairs of tags around runs of one to three words."""
    words = sentence.split()
    free = 0
    for start in sorted(draw.sample(range(len(words)), min(len(words), draw.randint(1, 2)))):
        if start >= free:
            (opening, closing), free = draw.choice(_TAGS), min(len(words), start + draw.randint(1, 3))
            words[start] = opening + words[start]
            words[free - 1] = re.sub(r"(?=[.,;:!?]*$)", closing, words[free - 1], count=1)
    return " ".join(words)


if __name__ == "__main__":
    main()
