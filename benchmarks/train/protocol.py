"""The worker's side of the benchmark. It needs only NumPy, since each framework has its own environment."""

import json
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

# source, target, labels
Batch = tuple[np.ndarray, np.ndarray, np.ndarray]
SMOOTHING, LEARNING_RATE = 0.1, 1e-4


def read_job() -> dict[str, Any]:
    return json.loads(sys.argv[1])


def serve(train: Callable[[list[Batch]], object], parameters: int) -> None:
    """For each line `first count` on standard input, train on those batches and answer with a line of JSON."""
    with np.load(Path(read_job()["batches"])) as file:
        arrays = [file[f"arr_{index}"] for index in range(len(file))]
    batches = list(zip(arrays[0::3], arrays[1::3], arrays[2::3], strict=True))
    for line in sys.stdin:
        first, count = map(int, line.split())
        chosen = batches[first : first + count]
        start = time.perf_counter()
        train(chosen)
        answer = {
            "seconds": time.perf_counter() - start,
            "source_tokens": sum(int(np.count_nonzero(source)) for source, _, _ in chosen),
            "tokens": sum(int(np.count_nonzero(labels)) for _, _, labels in chosen),
            "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
            "parameters": parameters,
        }
        print(json.dumps(answer), flush=True)
