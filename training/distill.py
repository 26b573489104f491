"""Distil a translator (Kim and Rush 2016): a teacher translates a corpus, and a small student learns from that.

Other options go to `keras-transformer train`. The same command resumes. See docs/distillation.md.
"""

import argparse
import hashlib
import itertools
import json
import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from keras_transformer import atomic_path, locate_model

# The teacher starts anew for each part, and an interruption loses at most one.
PART_LINES = 20_000
FILES, READING = ("data", "source", "target"), ("columns", "encoding")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "--teacher", type=locate_model, required=True, metavar="MODEL", help="any model that translate takes"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for all that is made")
    parser.add_argument("--beam", action="append", metavar="N", help="the teacher's beam size")
    parser.add_argument("--target-language", action="append", dest="target-language", help="for a multilingual teacher")
    student = Path(__file__).with_name("student.toml")
    parser.add_argument("--config", default=student, metavar="FILE", help="the student's settings, for student.toml")
    for name in (*FILES, "tfds", *READING, *(f"valid-{name}" for name in FILES)):
        parser.add_argument(f"--{name}", action="append", dest=name, metavar="...", help="as for train")
    given, train_options = parser.parse_known_args()
    out, values = given.out, vars(given)

    def flags(*names: str, prefix: str = "") -> list[str]:
        return [f"--{name}={value}" for name in names for value in values[prefix + name] or ()]

    if not given.teacher.exists():
        parser.error(f"{given.teacher} does not exist. Name a model with --teacher.")
    if not flags(*FILES, prefix="valid-"):
        parser.error("Validation needs real references. Pass --valid-data, or --valid-source and --valid-target.")
    if out.exists() and not (out / "teacher").is_dir() and any(out.iterdir()):
        parser.error(f"{out} holds other files. Choose another --out.")
    (out / "teacher").mkdir(parents=True, exist_ok=True)

    dump(out / "valid.jsonl", *flags(*FILES, prefix="valid-"), *flags(*READING))
    dump(out / "corpus.jsonl", *flags(*FILES, "tfds", *READING))
    write_pairs(teach(given.teacher, flags("beam", "target-language"), out / "corpus.jsonl", out / "teacher"), out)
    data = ("--data", out / "train.jsonl", "--valid-data", out / "valid.jsonl")
    run("train", *data, "--config", given.config, *train_options, "--out", out / "student")
    phone = ("--format", "tflite", "--quantize", "int8", "--beam", 1)
    run("export", out / "student", *phone, "--out", out / "student.tflite", "--force")


def dump(path: Path, *corpus: str) -> None:
    with atomic_path(path) as draft, draft.open("wb") as file:
        run("data", "dump", *corpus, stdout=file)


def teach(teacher: Path, options: list[str], corpus: Path, folder: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each source and the teacher's answer. A part is named by all that decides it, so none is ever stale."""
    model = teacher / "model.keras" if (teacher / "model.keras").exists() else teacher
    files = filter(Path.is_file, [model, *sorted(model.rglob("*"))])
    identity = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
    sources = (pair["source"] for pair in read_json_lines(corpus))
    while part := list(itertools.islice(sources, PART_LINES)):
        name = hashlib.sha256(json.dumps([identity, options, part]).encode()).hexdigest()[:16]
        text, answers = folder / f"{name}.txt", folder / f"{name}.jsonl"
        if not answers.exists():
            print(f"The teacher translates {len(part):,} lines in {text}.", file=sys.stderr)
            text.write_text("".join(f"{source}\n" for source in part), encoding="utf-8")
            run("translate", teacher, *options, "--json", "--input", text, "--output", answers, done=answers)
        yield from zip(part, read_json_lines(answers), strict=True)


def write_pairs(answers: Iterable[tuple[str, dict[str, Any]]], out: Path) -> None:
    """Keep the complete translations, and list the rest."""
    kept = left_out = 0
    with (
        atomic_path(out / "train.jsonl") as pairs_draft,
        atomic_path(out / "left-out.jsonl") as rest_draft,
        pairs_draft.open("w", encoding="utf-8") as pairs,
        rest_draft.open("w", encoding="utf-8") as rest,
    ):
        for source, answer in answers:
            if answer["status"] == 0 and answer["translation"].strip():
                print(json.dumps({"source": source, "target": answer["translation"]}, ensure_ascii=False), file=pairs)
                kept += 1
            else:
                print(json.dumps({"source": source, **answer}, ensure_ascii=False), file=rest)
                left_out += 1
    print(f"The teacher translated {kept:,} lines in full; {out}/left-out.jsonl lists {left_out:,}.", file=sys.stderr)


def read_json_lines(path: Path) -> Iterator[dict[str, Any]]:
    with path.open("rb") as file:
        yield from map(json.loads, file)


def run(*arguments: object, stdout: IO[bytes] | None = None, done: Path | None = None) -> None:
    """Run a command, and stop if it fails. After a refused line, `translate` exits with 1 but has written `done`."""
    process = subprocess.Popen([sys.executable, "-m", "keras_transformer", *map(str, arguments)], stdout=stdout)
    # Ctrl-C reaches the command too. Either way, wait while `train` saves a checkpoint.
    handlers = {signal.SIGINT: lambda *_: None, signal.SIGTERM: lambda *_: process.terminate()}
    earlier = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    status = process.wait()
    for number, handler in earlier.items():
        signal.signal(number, handler)
    if status and not (status == 1 and done and done.exists()):
        sys.exit(status if status > 0 else 128 - status)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except OSError as error:
        sys.exit(f"error: {error}")
