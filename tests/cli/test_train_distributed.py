"""With dropout off, several devices or processes make the updates that one device makes."""

import json
import signal
import socket
from contextlib import ExitStack

import numpy as np
import pytest

from keras_transformer.training.snapshots import read_snapshot

SETTINGS = ["dropout=0", "clip_norm=0.5", "validate_every=4", "learning_rate=0.001"]


def start_workers(runs, name, *options):
    with ExitStack() as stack:
        ports = [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(2)]
    cluster = {"worker": [f"127.0.0.1:{port}" for port in ports]}
    configs = (json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}}) for index in range(2))
    return [
        runs.start(folder, *options, settings=SETTINGS, TF_CONFIG=config)
        for folder, config in zip((name, f"{name}-second"), configs, strict=True)
    ]


def assert_same_updates(runs, name):
    """Adam's moments are averages of the gradients, so they show a wrong scale that Adam's step would hide."""
    found, expected = (read_snapshot(runs.checkpoints(run)[-1]) for run in (name, "one"))
    assert found.record["step"] == expected.record["step"] == 6
    weights = (len(expected.arrays) - 1) // 3
    for one, other in zip(found.arrays[weights:], expected.arrays[weights:], strict=True):
        np.testing.assert_allclose(one, other, atol=2e-6)
    last = (snapshot.record["callbacks"]["TrainingLog"]["records"][-1] for snapshot in (found, expected))
    assert next(last)["val_loss"] == pytest.approx(next(last)["val_loss"], rel=1e-5)


@pytest.fixture(scope="module")
def one_device(runs):
    runs.run("one", "--steps", 6, settings=SETTINGS)


def test_two_devices_update_like_one(runs, one_device):
    assert "2 device" in runs.run("mirrored", "--steps", 6, settings=[*SETTINGS, "cpu_devices=2", "accumulate=2"])
    assert_same_updates(runs, "mirrored")
    logs = ((runs.folder / run / "log.jsonl").read_text(encoding="utf-8").splitlines() for run in ("mirrored", "one"))
    for found, expected in zip(*(map(json.loads, log) for log in logs), strict=True):
        assert (found["tokens"], found["loss"]) == (expected["tokens"], pytest.approx(expected["loss"], rel=1e-5))


def test_two_workers_update_like_one_across_a_restart_and_only_the_chief_writes(runs, one_device):
    for steps in (3, 6):
        chief, second = map(runs.finish, start_workers(runs, "workers", "--steps", steps))
    assert "Resuming at step 3" in chief
    assert "Resuming at step 3" in second
    assert not (runs.folder / "workers-second").exists()
    assert_same_updates(runs, "workers")


def test_a_signal_to_one_worker_saves_and_stops_all(runs):
    chief, second = start_workers(runs, "stopped", "--steps", 100_000)
    runs.wait_for(chief, lambda: runs.checkpoints("stopped"))
    second.send_signal(signal.SIGTERM)
    outputs = [runs.finish(worker, 128 + signal.SIGTERM) for worker in (chief, second)]
    step = read_snapshot(runs.checkpoints("stopped")[-1]).record["step"]
    assert all(f"saved at step {step:,}." in output for output in outputs)


def test_muon_updates_on_two_devices_and_across_a_restart_like_one(runs, one_device):
    settings = [*SETTINGS, "optimizer=muon"]
    runs.run("muon", "--steps", 6, settings=settings)
    runs.run("muon-mirrored", "--steps", 3, settings=[*settings, "cpu_devices=2"])
    runs.run("muon-mirrored", "--steps", 6, settings=[*settings, "cpu_devices=2"])
    found, expected = (read_snapshot(runs.checkpoints(run)[-1]) for run in ("muon-mirrored", "muon"))
    assert len(found.arrays) < len(read_snapshot(runs.checkpoints("one")[-1]).arrays)  # Adam has two moments.
    for one, other in zip(found.arrays, expected.arrays, strict=True):
        if one.ndim == 2:  # A key's bias has no gradient but rounding errors, of which Adam makes whole steps.
            np.testing.assert_allclose(one, other, atol=2e-5)
