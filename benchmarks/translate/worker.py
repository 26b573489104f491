"""One engine in a process of its own, so that its load time and memory are its own.

Each line of input is a JSON list of jobs, and a job is a list of sentences. Each line of output has their results.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Self

Translate = Callable[[list[str]], list[str]]
_REACHED_LIMIT = 3


class Engine(NamedTuple):
    python: str
    kind: str  # "tflite", "artefact" or "peer"
    options: dict[str, Any]


class Worker:
    """The parent's side."""

    def __init__(self, engine: Engine, warm_up: str) -> None:
        command = [engine.python, "-m", __name__, engine.kind, json.dumps(engine.options), json.dumps(warm_up)]
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115  It lives as long as the process.
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log, text=True
        )
        ready = self._answer()
        self.load_seconds: float = ready["seconds"]
        self.peak_bytes: int = ready["peak_bytes"]
        self.private_bytes: int = ready["private_bytes"]
        self.seconds: list[float] = []
        self.translations: list[str] = []

    def run(self, jobs: list[list[str]]) -> None:
        print(json.dumps(jobs), file=self._process.stdin, flush=True)
        answer = self._answer()
        self.seconds += answer["seconds"]
        self.translations += answer["translations"]
        self.peak_bytes = answer["peak_bytes"]
        self.private_bytes = max(self.private_bytes, answer["private_bytes"])

    def _answer(self) -> dict[str, Any]:
        if not (line := self._process.stdout.readline()):
            self._log.seek(0)
            sys.exit(f"This worker failed: {self._process.args}\n{self._log.read()}")
        return json.loads(line)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._process.communicate()
        self._log.close()


def _loader(kind: str) -> Callable[..., Translate]:
    """Import an engine, which is not counted as loading a model."""
    if kind == "peer":
        from benchmarks.translate.peer import Peer

        return lambda **options: Peer(**options).translate

    import numpy as np
    from ai_edge_litert.interpreter import Interpreter

    if kind == "artefact":
        from keras_transformer.translator.loading import load_translator

        def as_the_command_does(path: str) -> Translate:
            translator = load_translator(path)
            return lambda sentences: [options[0].text for options in translator.search(sentences)]

        return as_the_command_does

    def as_an_app_does(path: str, fixed_length: bool = False) -> Translate:
        run = Interpreter(path, num_threads=1).get_signature_runner("translate")

        def translate(sentence: str) -> str:
            outputs = run(text=np.frombuffer(sentence.encode(), np.uint8))
            if fixed_length and sentence and outputs["status"] != _REACHED_LIMIT:
                sys.exit("A translation ended before its limit, so the times would be for less work than is stated.")
            return outputs["translation"].tobytes().decode()

        return lambda sentences: list(map(translate, sentences))

    return as_an_app_does


def _memory() -> dict[str, int]:
    """Private memory leaves out the pages of mapped files, which the system can drop and read again."""
    if sys.platform != "linux":
        return dict.fromkeys(("peak_bytes", "private_bytes"), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    # On Linux `ru_maxrss` starts from the parent's peak.
    status = Path("/proc/self/status").read_text(encoding="utf-8")
    fields = {"peak_bytes": "VmHWM:", "private_bytes": "RssAnon:"}
    return {name: 1024 * int(status.partition(field)[2].split()[0]) for name, field in fields.items()}


def _serve(kind: str, options: str, warm_up: str) -> None:
    load = _loader(kind)
    start = time.perf_counter()
    translate = load(**json.loads(options))
    translate([json.loads(warm_up)])
    print(json.dumps({"seconds": time.perf_counter() - start, **_memory()}), flush=True)
    for line in sys.stdin:
        seconds, translations = [], []
        for job in json.loads(line):
            start = time.perf_counter()
            translations += translate(job)
            seconds.append(time.perf_counter() - start)
        print(json.dumps({"seconds": seconds, "translations": translations, **_memory()}), flush=True)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
