import subprocess
import sys
import time

import pytest

SHAPE = ["encoder_layers=1", "decoder_layers=1", "width=16", "inner_width=16", "num_heads=2", "batch_tokens=400"]


class Runs:
    """Real `train` processes on a small corpus."""

    def __init__(self, folder, pairs, environment):
        self.folder, self.environment = folder, environment
        self.data, self.validation = folder / "pairs.tsv", folder / "valid.tsv"
        for path, rows in ((self.data, pairs[:300]), (self.validation, pairs[300:304])):
            path.write_text("".join(f"{source}\t{target}\n" for source, target in rows), encoding="utf-8")
        self.started = []

    def start(self, name, *options, settings=(), data=None, prefix=("-m", "keras_transformer"), **environment):
        """The process's output goes to `process.log`."""
        sets = [word for setting in (*SHAPE, "warmup_steps=10", *settings) for word in ("--set", setting)]
        files = ["--data", data or self.data, "--valid-data", self.validation, "--out", self.folder / name]
        log = self.folder / f"{len(self.started)}.log"
        with log.open("wb") as file:
            command = [sys.executable, *map(str, (*prefix, "train", *files, *sets, *options))]
            process = subprocess.Popen(command, stdout=file, stderr=file, env=self.environment | environment)
        process.log = log
        self.started.append(process)
        return process

    def finish(self, process, status=0):
        """Wait for the exit status, and return the output."""
        process.wait(timeout=300)
        output = process.log.read_text(encoding="utf-8")
        assert process.returncode == status, output
        assert "Traceback" not in output, output
        return output

    def run(self, *arguments, status=0, **options):
        return self.finish(self.start(*arguments, **options), status)

    def wait_for(self, process, condition):
        deadline = time.monotonic() + 300
        while not condition():
            assert process.poll() is None and time.monotonic() < deadline, process.log.read_text(encoding="utf-8")
            time.sleep(0.01)

    def checkpoints(self, name):
        return sorted((self.folder / name / "checkpoints").glob("step-*.npz"))


@pytest.fixture(scope="module")
def runs(tmp_path_factory, pairs, users_environment):
    runs = Runs(tmp_path_factory.mktemp("runs"), pairs, users_environment)
    yield runs
    for process in runs.started:
        process.kill()
        process.wait()
