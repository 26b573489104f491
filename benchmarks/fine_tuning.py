"""Fine-tune the default model on translation memories of two sizes, with no flags. What does it learn, and forget?

The memories are model-labelled: a workshop's terms in everyday frames. The check puts the terms in other frames.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import sacrebleu

import keras_transformer as kt

Pair = tuple[str, str]
SIZES = {120: (12, 10), 5000: (100, 50)}  # Pairs: terms, and frames for each.
CHECK_FRAMES = 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds tatoeba-zh-en")
    parser.add_argument("--model", default="zh-en")
    parser.add_argument("--pairs", type=int, nargs="+", choices=SIZES, default=list(SIZES))
    given = parser.parse_args()
    terms, frames = (
        list(kt.read_pairs(Path(__file__).with_name(f"memory-{name}.tsv"))) for name in ("terms", "frames")
    )
    general = list(
        kt.read_pairs(source=given.data / "tatoeba-zh-en/valid.zh", target=given.data / "tatoeba-zh-en/valid.en")
    )
    for size in given.pairs:
        taught, known_frames = terms[: SIZES[size][0]], frames[CHECK_FRAMES:]
        memory = [
            filled(known_frames[(7 * number + offset) % len(known_frames)], term)
            for number, term in enumerate(taught)
            for offset in range(SIZES[size][1])
        ]
        checks = [(filled(frame, term)[0], term[1]) for term in taught for frame in frames[:CHECK_FRAMES]]
        with tempfile.TemporaryDirectory() as folder:
            data, run = Path(folder, "memory.tsv"), Path(folder, "run")
            data.write_text("".join(f"{zh}\t{en}\n" for zh, en in memory), encoding="utf-8")
            start = time.monotonic()
            command = ["train", "--from", given.model, "--data", str(data), "--out", str(run)]
            subprocess.run([sys.executable, "-m", "keras_transformer", *command], check=True)
            print(f"{len(memory):,} pairs, {(time.monotonic() - start) / 60:.1f} minutes")
            print(f"  before: {scores(given.model, checks, general)}\n  after: {scores(run, checks, general)}")


def filled(frame: Pair, term: Pair) -> Pair:
    return frame[0].replace("_", term[0]), frame[1].replace("_", term[1])


def scores(model: str | Path, checks: list[Pair], general: list[Pair]) -> str:
    translate = kt.load_translator(model).translate
    found = translate([source for source, _ in checks])
    right = sum(term in text.lower() for (_, term), text in zip(checks, found, strict=True))
    bleu = sacrebleu.corpus_bleu(translate([source for source, _ in general]), [[target for _, target in general]])
    return f"terms in {right} of {len(checks)} new sentences, {bleu.score:.1f} BLEU on valid"


if __name__ == "__main__":
    main()
