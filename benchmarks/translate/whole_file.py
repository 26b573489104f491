"""A file of sentences on all cores, in int8: our `translate` command beside CTranslate2's batches."""

import contextlib
import json
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

from benchmarks.translate.limits import Work, int8_matmul_rate
from benchmarks.translate.models import Exports
from benchmarks.translate.tables import bleu_of_both, search_name
from benchmarks.translate.worker import Engine, Worker
from keras_transformer.base.cores import usable_cores
from keras_transformer.base.terminal import say

HEADER = (
    "model",
    "search",
    "timed",
    "speed ratio",
    "lines/s",
    "BLEU",
    "CTranslate2's best setting",
    "of LiteRT's int8 rate",
)


class Effort(NamedTuple):
    rounds: int
    trial_lines: int
    """CTranslate2's settings are tried on this many lines."""


def compare_files(
    exports: Exports, lines: list[str], references: list[str], beam: int, effort: Effort
) -> tuple[float, list[list[str]]]:
    """Return the lower of two ratios, with the model loaded and from the command's start, and a row for each."""
    file, rounds = exports.folder / "input.txt", effort.rounds
    file.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    engine = _best_peer(exports, lines[:: max(1, len(lines) // effort.trial_lines)], beam, rounds)
    with Worker(exports.ours("int8", beam, "artefact"), lines[0]) as ours, Worker(engine, lines[0]) as peer:
        for _ in range(rounds):
            ours.run([lines])
            peer.run([lines])

    commands = (
        [sys.executable, "-m", "keras_transformer", "translate", exports.tflite("int8", beam), "--input", file],
        [engine.python, "-m", "benchmarks.translate.peer", "translate", json.dumps(engine.options), file],
    )
    whole = list(zip(*([_seconds(command) for command in commands] for _ in range(rounds)), strict=True))

    setting = "workers {workers}, threads {threads}, batch {batch}".format(**engine.options)
    bleu = bleu_of_both([worker.translations[: len(lines)] for worker in (ours, peer)], references)
    operations = Work.of(exports.translator, lines, ours.translations[: len(lines)]).operations(beam)
    say(f"Large int8 matmuls reach {int8_matmul_rate() / 1e9:.0f} billion operations a second.")
    ratios, rows = [], []
    for timed, seconds in (("model loaded", (ours.seconds, peer.seconds)), ("whole command", whole)):
        rates = [len(lines) / statistics.median(each) for each in seconds]
        ratios.append(rates[0] / rates[1])
        speeds = " / ".join(f"{rate:,.1f}" if rate < 100 else f"{rate:,.0f}" for rate in rates)
        share = f"{operations / statistics.median(seconds[0]) / int8_matmul_rate():.0%}"
        rows.append([exports.name, search_name(beam), timed, f"{ratios[-1]:.2f}", speeds, bleu, setting, share])
    return min(ratios), rows


def _best_peer(exports: Exports, lines: list[str], beam: int, rounds: int) -> Engine:
    """The settings take turns, since a machine's speed drifts by more than they differ."""
    cores = usable_cores()
    settings = [(cores, 1, batch) for batch in (16, 32, 64, 128, 256)] + [(1, cores, 64)]
    engines = [exports.peer("int8", beam, workers=one, threads=each, batch=batch) for one, each, batch in settings]
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(Worker(engine, lines[0])) for engine in engines]
        for worker in workers * rounds:
            worker.run([lines])
    seconds = [statistics.median(worker.seconds) for worker in workers]
    return engines[seconds.index(min(seconds))]


def _seconds(command: list) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start
