"""What each method for a small corpus is worth, in BLEU on Tatoeba's validation lines and in time.

The same command resumes: a row that is done is not run again. docs/small-corpus.md has the figures.
"""

import argparse
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

from xopen import xopen

import keras_transformer as kt
from benchmarks.translate.tables import print_table
from keras_transformer.training.metrics import score_translations

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DISTILL = Path(__file__).parents[1] / "training/distill.py"
DEEP = ("encoder_layers=6", "decoder_layers=2", "inner_width=384")
LINES_FOR_EACH_PAIR = 10
SETTINGS = "batch_tokens = 1024\nvocabulary_size = 3000\ndropout = 0.2\nwarmup_steps = 200\nvalidate_every = 200\n"
TRAIN = (sys.executable, "-m", "keras_transformer", "train")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds tatoeba-zh-en")
    parser.add_argument("--out", type=Path, default=Path("runs/small-corpus"))
    parser.add_argument("--pairs", type=int, default=5000)
    parser.add_argument("--steps", type=int, default=800)
    parser.add_argument("--rows", nargs="+", help="run only these")
    given = parser.parse_args()
    tatoeba, out = given.data / "tatoeba-zh-en", given.out
    write_corpora(tatoeba, given.pairs, out)

    valid = ("--valid-source", tatoeba / "valid.zh", "--valid-target", tatoeba / "valid.en")
    (out / "settings.toml").write_text(f"{SETTINGS}steps = {given.steps}\n", encoding="utf-8")
    tiny = ("--data", out / "pairs.tsv", *valid, "--languages", "zh,en", "--config", out / "settings.toml")
    from_encoder = ("--set", f"embeddings_from={ENCODER}")
    both = (*tiny, *from_encoder, "--set", "optimizer=muon")
    longer = (*both, "--steps", 2 * given.steps)
    target_text = ("--target-text", out / "english.txt", "--reverse-config", out / "settings.toml")
    commands = {
        "tiny": (*TRAIN, *tiny),
        "embeddings": (*TRAIN, *tiny, *from_encoder),
        "both": (*TRAIN, *both),
        "deep": (*TRAIN, *both, *(f"--set={setting}" for setting in DEEP)),
        "distilled": (sys.executable, DISTILL, "--teacher", "zh-en.tflite", *both),
        "longer": (*TRAIN, *longer),
        "back-translation": (*TRAIN, *longer, *target_text),
        "unweighted": (*TRAIN, *longer, *target_text, "--weights", "1,1"),
    }

    sources, references = zip(*kt.read_pairs(source=tatoeba / "valid.zh", target=tatoeba / "valid.en"), strict=True)
    rows = []
    for name in given.rows or commands:
        if name == "unweighted":  # It takes over the reverse model and its translations.
            made = out / "back-translation/back-translation"
            shutil.copytree(made, out / name / made.name, dirs_exist_ok=True)
        minutes = minutes_of(commands[name], out / name)
        model = out / name / "student" if name == "distilled" else out / name
        scores = score_translations(kt.load_translator(model).translate(list(sources)), references)
        rows.append([name, f"{scores.bleu:.1f}", f"{scores.chrf:.1f}", f"{minutes / 60:.2f}"])
    print_table(f"{given.pairs:,} pairs, at beam 4.", ("row", "BLEU", "chrF", "hours"), rows)


def write_corpora(tatoeba: Path, size: int, out: Path) -> None:
    draw = random.Random(1)
    pairs = draw.sample(list(kt.read_pairs(tatoeba / "train.tsv", columns="2,1")), size)
    with xopen(tatoeba / "english.txt.gz", encoding="utf-8") as file:
        english = draw.sample(list(file), LINES_FOR_EACH_PAIR * size)
    out.mkdir(parents=True, exist_ok=True)
    (out / "pairs.tsv").write_text("".join(f"{zh}\t{en}\n" for zh, en in pairs), encoding="utf-8")
    (out / "english.txt").write_text("".join(english), encoding="utf-8")


def minutes_of(command: tuple[object, ...], run: Path) -> float:
    """Run the command, unless its time is on record."""
    record = run.with_suffix(".minutes")
    if not record.exists():
        start = time.monotonic()
        subprocess.run([*map(str, command), "--out", str(run)], check=True)
        record.write_text(str((time.monotonic() - start) / 60), encoding="utf-8")
    return float(record.read_text(encoding="utf-8"))


if __name__ == "__main__":
    main()
