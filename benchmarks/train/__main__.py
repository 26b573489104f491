"""Target tokens a second in training. Each contender is a process, and they take turns on the same batches."""

import argparse
import compileall
import dataclasses
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import keras_transformer as kt
from keras_transformer.base.cores import usable_cores
from keras_transformer.base.quiet import import_tensorflow

OURS, PYTORCH, COMPILED = "keras_transformer", "PyTorch `nn.Transformer`", "the same with `torch.compile`"
# Vocabulary, warm-up steps, rounds, and steps a round.
PLANS = {"tiny": (8000, 7, 7, 8), "base": (37000, 2, 5, 2)}
BATCH_TOKENS, TUTORIAL_SENTENCES = 2048, 64
# What `tune_process` does to the allocator, for a process that does not call it.
REUSE_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**31 - 1), "MALLOC_MMAP_MAX_": "0", "MALLOC_ARENA_MAX": "1"}


class Worker:
    def __init__(self, python: str, module: str, job: dict[str, Any], environment: dict[str, str]) -> None:
        start = time.perf_counter()
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115  It lives as long as the process.
        self._process = subprocess.Popen(
            [python, "-m", f"benchmarks.train.{module}", json.dumps(job)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=environment,
            text=True,
        )
        self.train(0, 1)
        self.first_step = time.perf_counter() - start
        self.rounds: list[dict[str, float]] = []

    def train(self, first: int, count: int) -> dict[str, float]:
        print(first, count, file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            self._log.seek(0)
            sys.exit(self._log.read())
        return json.loads(answer)

    def rates(self) -> list[float]:
        return [result["tokens"] / result["seconds"] for result in self.rounds]

    def stop(self) -> None:
        self._process.communicate()


def write_batches(data: Path, folder: Path, count: int) -> None:
    pairs = list(kt.read_pairs(source=data / "multi30k/train.en", target=data / "multi30k/train.de"))
    tokenizer = kt.Tokenizer.train(itertools.chain.from_iterable(pairs), 8000)
    by_tokens = kt.token_batches(pairs, tokenizer, BATCH_TOKENS).take(count).as_numpy_iterator()
    np.savez(folder / "tokens.npz", *(ids for x, y in by_tokens for ids in (x["source"], x["target"], y)))
    groups = np.random.default_rng(0).permutation(len(pairs))[: count * TUTORIAL_SENTENCES].reshape(count, -1)
    arrays = []
    for group in groups:
        sources, targets = ([tokenizer.encode(pairs[index][side]) for index in group] for side in (0, 1))
        start, end = [tokenizer.start_id], [tokenizer.end_id]
        rows = [ids + end for ids in sources], [start + ids for ids in targets], [ids + end for ids in targets]
        arrays += [np.array(list(itertools.zip_longest(*side, fillvalue=0)), np.int32).T for side in rows]
    np.savez(folder / "sentences.npz", *arrays)


def matmul_rate() -> float:
    """The best of several large float32 products, in operations a second."""
    import tensorflow as tf

    matrix, times = tf.random.normal([2048, 2048]), []
    for _ in range(12):
        start = time.perf_counter()
        tf.matmul(matrix, matrix)
        times.append(time.perf_counter() - start)
    return 2 * 2048**3 / min(times)


def useful_operations(config: "kt.TransformerConfig", result: dict[str, float]) -> float:
    """Six for each weight that a real token meets: one product forward and two backward."""
    square, feed_forward = config.width**2, 2 * config.width * config.inner_width
    source = config.encoder_layers * (4 * square + feed_forward) + config.decoder_layers * 2 * square
    target = config.decoder_layers * (6 * square + feed_forward) + config.vocabulary_size * config.width
    return 6 * (source * result["source_tokens"] + target * result["tokens"])


def compare(preset: str, folder: Path, torch_python: str, environment: dict[str, str], peak: float) -> float:
    vocabulary, warm_up, rounds, steps = PLANS[preset]
    config = kt.TransformerConfig.from_preset(preset, vocabulary_size=vocabulary)
    job = {"config": dataclasses.asdict(config), "threads": usable_cores(), "compile": False}
    by_tokens, by_sentences = ({**job, "batches": str(folder / f"{name}.npz")} for name in ("tokens", "sentences"))
    workers = {
        OURS: Worker(sys.executable, "ours", by_tokens, environment),
        PYTORCH: Worker(torch_python, "pytorch", by_tokens, environment | REUSE_MEMORY),
        COMPILED: Worker(torch_python, "pytorch", by_tokens | {"compile": True}, environment | REUSE_MEMORY),
    }
    if preset == "tiny":
        workers["Keras as in tutorials"] = Worker(sys.executable, "tutorial", by_sentences, environment)
    for worker in workers.values():
        worker.train(1, warm_up)
    for number in range(rounds):
        for worker in workers.values():
            worker.rounds.append(worker.train(1 + warm_up + number * steps, steps))

    ratios = {}
    for name, worker in workers.items():
        worker.stop()
        if name != "Keras as in tutorials" and worker.rounds[0]["parameters"] != workers[OURS].rounds[0]["parameters"]:
            sys.exit(f"{name} has another number of parameters.")
        each = [ours / theirs for ours, theirs in zip(workers[OURS].rates(), worker.rates(), strict=True)]
        ratios[name] = statistics.median(each)
        share = statistics.median(useful_operations(config, r) / r["seconds"] / peak for r in worker.rounds)
        print(
            f"| `{preset}` | {name} | {statistics.median(worker.rates()):,.0f} "
            f"| {ratios[name]:.2f} ({min(each):.2f} to {max(each):.2f}) | {share:.0%} "
            f"| {worker.first_step:.0f} s | {worker.rounds[-1]['peak_mb'] / 1024:.1f} GB |",
            flush=True,
        )
    return round(min(ratios[PYTORCH], ratios[COMPILED]), 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds multi30k/train.en and multi30k/train.de")
    parser.add_argument("--torch-python", required=True, help="the Python of an environment with PyTorch")
    parser.add_argument("--presets", nargs="+", choices=PLANS, default=list(PLANS))
    arguments = parser.parse_args()
    environment = dict(os.environ)
    compileall.compile_dir(Path(kt.__file__).parent, quiet=1)  # As installing does.
    kt.training.tune_process()
    import_tensorflow()
    with tempfile.TemporaryDirectory() as name:
        try:
            write_batches(arguments.data, Path(name), 64)
        except kt.KerasTransformerError as error:
            sys.exit(f"{error} Name the folder of the corpora with DATA=DIR.")
        peak = matmul_rate()
        print(f"Matrix multiplication on this machine: {peak / 1e9:.0f} GFLOP/s\n")
        print(
            "| model | trainer | target tokens/s | our speed ÷ its (range) | share of that rate | first step | memory |"
        )
        print("| --- | --- | --- | --- | --- | --- | --- |")
        ratios = {p: compare(p, Path(name), arguments.torch_python, environment, peak) for p in arguments.presets}
    print(json.dumps(ratios))


if __name__ == "__main__":
    main()
