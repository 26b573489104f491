"""Time and peak memory of all that `train` does before it builds the model, on generated corpora of two sizes."""

import argparse
import itertools
import json
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import keras_transformer as kt
from keras_transformer.base.quiet import import_tensorflow

WORDS, CHUNK = 200_000, 10_000


def write_corpus(path: Path, pairs: int) -> None:
    """Sentences of about 22 words, as in WMT14, drawn by Zipf's law from made-up words, and sorted by length."""
    random = np.random.default_rng(0)
    syllables = [consonant + vowel for consonant in ["", *"bdfghklmnprstvwz"] for vowel in "aeiou"]
    sizes = np.clip(np.log10(np.arange(WORDS) + 10), 1, 5).round().astype(int)
    words = np.array(["".join(syllables[i] for i in random.integers(len(syllables), size=n)) for n in sizes], object)
    cumulative = np.cumsum(1 / np.arange(1, WORDS + 1))
    lengths = np.sort(np.clip(random.gamma(3, 7.3, pairs), 2, 100).astype(np.int16))
    with path.open("w", encoding="utf-8") as file:
        for start in range(0, pairs, CHUNK):
            counts = np.repeat(lengths[start : start + CHUNK], 2).astype(int)
            drawn = iter(words[np.searchsorted(cumulative, random.random(counts.sum()) * cumulative[-1])])
            sentences = iter([" ".join(itertools.islice(drawn, count)) for count in counts.tolist()])
            file.writelines(f"{source}.\t{target}.\n" for source, target in zip(sentences, sentences, strict=True))


def measure(corpus: Path, run: Path) -> dict[str, float]:
    kt.training.tune_process(width=128)
    import_tensorflow()
    from keras_transformer.training.batching import Batches
    from keras_transformer.training.cluster import Cluster
    from keras_transformer.training.preparation import prepare
    from keras_transformer.training.run_folder import RunFolder
    from keras_transformer.training.survey import survey_corpus

    start = time.perf_counter()
    prepared = prepare(survey_corpus(kt.read_pairs(corpus), None, seed=1), {}, None, RunFolder(run), Cluster.detect())
    batches = Batches(prepared.pairs, prepared.values["batch_tokens"])
    stream = batches.endless(0).as_numpy_iterator()
    next(stream)
    result = {"seconds": time.perf_counter() - start, "mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}

    start = time.perf_counter()
    tokens = sum(np.count_nonzero(labels) for _, labels in itertools.islice(stream, 3000))
    result["pipeline"] = tokens / (time.perf_counter() - start)

    trainer = kt.training.Trainer(kt.Transformer.from_preset("tiny", prepared.pairs.tokenizers[0].vocabulary_size))
    trainer.compile(kt.training.adam(1e-4))
    progress = kt.training.Progress()
    logs = trainer.fit(batches.endless(0), steps_per_epoch=30, callbacks=[progress], shuffle=False, verbose=0).history
    return {**result, "training": logs["tokens_per_second"][0]}


def in_fresh_process(function: object, *arguments: object) -> dict[str, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, nargs=2, default=[450_000, 4_500_000])
    rows, results = [], []
    for pairs in parser.parse_args().pairs:
        with tempfile.TemporaryDirectory() as folder:
            corpus = Path(folder) / "corpus.tsv"
            in_fresh_process(write_corpus, corpus, pairs)
            results.append(result := in_fresh_process(measure, corpus, Path(folder) / "run"))
            rows.append(
                f"| {pairs:,} | {corpus.stat().st_size / 1e6:,.0f} MB | {result['seconds']:.0f} s "
                f"| {result['mb']:,.0f} MB | {result['pipeline']:,.0f} "
                f"| {result['pipeline'] / result['training']:.0f}× |"
            )
    print("| pairs | file | time to the first batch | peak memory | pipeline, tokens/s | pipeline ÷ `tiny` training |")
    print("| --- | --- | --- | --- | --- | --- |", *rows, sep="\n")
    small, large = results
    growth = {"time": large["seconds"] / small["seconds"], "memory": large["mb"] / small["mb"]}
    print(json.dumps({name: round(value, 2) for name, value in growth.items()}))


if __name__ == "__main__":
    main()
