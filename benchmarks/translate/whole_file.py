"""A file of sentences on all cores, in int8: our `translate` command beside CTranslate2's batches."""

import contextlib
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.translate.models import Exports, lines_of
from benchmarks.translate.tables import search_name
from benchmarks.translate.worker import Engine, Worker
from keras_transformer.runtime.tflite import usable_cores

HEADER = ("search", "timed", "speed ratio", "lines/s", "CTranslate2's best setting")


def compare_files(exports: Exports, file: Path, beam: int, rounds: int) -> tuple[float, list[list[str]]]:
    """Return the lower of two ratios, with the model loaded and from the command's start, and a row for each."""
    lines = lines_of(file)
    engine = _best_peer(exports, lines, beam)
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
    ratios, rows = [], []
    for timed, seconds in (("model loaded", (ours.seconds, peer.seconds)), ("whole command", whole)):
        rates = [len(lines) / statistics.median(each) for each in seconds]
        ratios.append(rates[0] / rates[1])
        rows.append([search_name(beam), timed, f"{ratios[-1]:.2f}", "{:.0f} / {:.0f}".format(*rates), setting])
    return min(ratios), rows


def _best_peer(exports: Exports, lines: list[str], beam: int) -> Engine:
    """The settings take turns, since a machine's speed drifts by more than they differ."""
    cores = usable_cores()
    settings = [(cores, 1, batch) for batch in (16, 32, 64, 128, 256)] + [(1, cores, 64)]
    engines = [exports.peer("int8", beam, workers=one, threads=each, batch=batch) for one, each, batch in settings]
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(Worker(engine, lines[0])) for engine in engines]
        for worker in workers * 4:
            worker.run([lines])
    seconds = [statistics.median(worker.seconds) for worker in workers]
    return engines[seconds.index(min(seconds))]


def _seconds(command: list) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start
