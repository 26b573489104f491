"""Nothing is lost: real processes are killed, stopped and starved of disk."""

import json
import shutil
import signal

import numpy as np
import pytest

from keras_transformer.training.snapshots import read_snapshot
from keras_transformer.translator.loading import load_translator

# Everything that carries state: dropout, sampling, accumulation, averaging, and several epochs.
SETTINGS = ["dropout=0.3", "subword_sampling=0.5", "accumulate=2", "clip_norm=1", "validate_every=10"]
STEPS = ("--steps", 55)


def with_fault(step, fault):
    """The command line, with `fault` run when a checkpoint of this step is half written."""
    program = f"""
import errno, os, signal, numpy
save = numpy.savez
def savez(path, *arrays, **named):
    save(path, *arrays, **named)
    if "checkpoints" in path.parts and path.name == "step-{step:09d}.npz":
        os.truncate(path, path.stat().st_size // 2)
        {fault}
numpy.savez = savez
from keras_transformer.cli.main import main
main()
"""
    return "-c", program


def assert_same_run(runs, name, other):
    np.testing.assert_equal(*(read_snapshot(runs.checkpoints(run)[-1]).arrays for run in (name, other)))
    np.testing.assert_equal(*(load_translator(runs.folder / run).get_weights() for run in (name, other)))
    logs = [(runs.folder / run / "log.jsonl").read_text(encoding="utf-8").splitlines() for run in (name, other)]
    first, second = ([(r["step"], r["val_loss"], r["val_chrf"]) for r in map(json.loads, log)] for log in logs)
    assert first == second


@pytest.fixture(scope="module")
def whole(runs):
    return runs.run("whole", *STEPS, settings=SETTINGS)


def test_a_run_leaves_its_model_log_curves_and_two_checkpoints(runs, whole):
    folder = runs.folder / "whole"
    records = [json.loads(line) for line in (folder / "log.jsonl").read_text(encoding="utf-8").splitlines()]
    assert [record["step"] for record in records] == [10, 20, 30, 40, 50, 55]
    assert records[-1]["val_loss"] < records[0]["val_loss"]
    assert records[-1]["learning_rate"] == pytest.approx(0.005 * (10 / 56) ** 0.5)
    assert [path.name for path in runs.checkpoints("whole")] == ["step-000000050.npz", "step-000000055.npz"]
    assert (folder / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert list((folder / "tensorboard").rglob("events.out.tfevents.*"))
    assert "tokens/s" in whole
    assert "tensorflow" not in whole.lower()
    assert "WARNING" not in whole


def test_a_run_that_meets_every_mishap_ends_like_one_that_meets_none(runs, whole):
    def run(status, **options):
        return runs.run("hurt", *STEPS, settings=[*SETTINGS, "checkpoint_minutes=0"], status=status, **options)

    run(-signal.SIGKILL, prefix=with_fault(14, "os.kill(os.getpid(), signal.SIGKILL)"))
    assert runs.checkpoints("hurt")[-1].name == "step-000000013.npz"

    output = run(1, prefix=with_fault(40, "raise OSError(errno.ENOSPC, 'full')"))
    assert "Resuming at step 13" in output
    assert "step-000000040.npz: No space left on device" in output

    newest = runs.checkpoints("hurt")[-1]
    newest.write_bytes(newest.read_bytes()[:5000] + b"damage" + newest.read_bytes()[5006:])
    moved = shutil.copy(runs.data, runs.folder / "moved.tsv")
    output = run(0, data=moved)
    assert "step-000000039.npz is damaged" in output
    assert "Resuming at step 38" in output

    assert_same_run(runs, "hurt", "whole")
    assert not list((runs.folder / "hurt").rglob(".partial-*"))


def test_signals_save_first_a_second_process_is_refused_and_minutes_add_up(runs):
    settings = ["validate_every=100000", "checkpoint_minutes=0.001"]
    seconds = 0
    for number in (signal.SIGINT, signal.SIGTERM):
        before = runs.checkpoints("signals")
        process = runs.start("signals", "--minutes", 10, settings=settings)
        # The checkpoint of step 0 is written before training, and its signal handlers, have started.
        known = {*before, runs.folder / "signals/checkpoints/step-000000000.npz"}
        runs.wait_for(process, lambda known=known: set(runs.checkpoints("signals")) - known)
        if number == signal.SIGINT:
            process.send_signal(signal.SIGSTOP)
            assert "Another process is training" in runs.run("signals", "--minutes", 10, settings=settings, status=1)
            process.send_signal(signal.SIGCONT)
        process.send_signal(number)
        output = runs.finish(process, 128 + number)
        record = read_snapshot(runs.checkpoints("signals")[-1]).record
        assert f"saved at step {record['step']:,}." in output
        assert record["callbacks"]["Budget"]["seconds"] > seconds
        seconds = record["callbacks"]["Budget"]["seconds"]

    # Its minutes are spent already, but it has yet to validate and write its model.
    runs.run("signals", "--minutes", seconds / 61, settings=settings)
    assert read_snapshot(runs.checkpoints("signals")[-1]).record["step"] <= record["step"] + 1
    assert load_translator(runs.folder / "signals").max_length == 256


def test_changed_data_and_settings_are_refused_by_name_and_change_nothing(runs, whole):
    def contents():
        return {path: path.read_bytes() for path in (runs.folder / "whole").rglob("*") if path.is_file()}

    before, changed = contents(), runs.folder / "changed.tsv"
    changed.write_bytes(runs.data.read_bytes().replace(b"cat", b"cap", 1))
    output = runs.run("whole", *STEPS, settings=[*SETTINGS, "dropout=0.25"], data=changed, status=1)
    assert "dropout was 0.3 and is now 0.25; the training data was 300 pairs" in output
    assert output.count("\n") == 1
    assert "finished at step 55" in runs.run("whole", *STEPS, settings=SETTINGS)
    assert contents() == before


def test_an_excluded_pair_is_not_trained_on(runs, pairs):
    (runs.folder / "test.txt").write_text(f"{pairs[6][1].upper()}\n", encoding="utf-8")
    assert "on 299 pairs" in runs.run("excluding", "--steps", 1, "--exclude", runs.folder / "test.txt")
    assert "\t7\ta side is in a file" in (runs.folder / "excluding/left-out.tsv").read_text(encoding="utf-8")


def test_a_larger_budget_continues_the_run(runs, whole):
    shutil.copytree(runs.folder / "whole", runs.folder / "longer")
    assert "Resuming at step 55" in runs.run("longer", "--steps", 58, settings=SETTINGS)
    assert runs.checkpoints("longer")[-1].name == "step-000000058.npz"


def test_a_model_whose_checkpoints_are_gone_is_not_trained_over(runs, whole):
    shutil.copytree(runs.folder / "whole", runs.folder / "bare", ignore=shutil.ignore_patterns("checkpoints"))
    assert "--from" in runs.run("bare", "--steps", 1, settings=SETTINGS, status=1)
    assert (runs.folder / "bare/model.keras").read_bytes() == (runs.folder / "whole/model.keras").read_bytes()


def test_a_loss_that_is_not_a_number_stops_the_run_and_leaves_finite_checkpoints(runs):
    # A start that never took a step does not tie the folder to its settings.
    assert "raise max_length" in runs.run("nan", "--steps", 50, settings=["max_length=1"], status=1)
    output = runs.run("nan", "--steps", 50, settings=["learning_rate=1e30", "checkpoint_minutes=0"], status=1)
    assert "learning_rate" in output.splitlines()[-1]
    assert all(np.isfinite(array).all() for array in read_snapshot(runs.checkpoints("nan")[-1]).arrays)


def test_fine_tuning_keeps_vocabulary_and_weights_and_starts_a_new_schedule(runs, whole, pairs):
    other = runs.folder / "other.tsv"
    other.write_text("".join(f"{s}\t{t} Zzz\n" for s, t in pairs[400:450]) + "一边\t\n", encoding="utf-8")
    options = ("--epochs", 1, "--from", runs.folder / "whole")
    output = runs.run("tuned", *options, settings=["learning_rate=1e-5", "warmup_steps=100"], data=other)
    parent, tuned = (load_translator(runs.folder / name) for name in ("whole", "tuned"))
    assert tuned.tokenizers == parent.tokenizers
    change = max(np.abs(new - old).max() for new, old in zip(tuned.get_weights(), parent.get_weights(), strict=True))
    assert 0 < change < 1e-4
    record = json.loads((runs.folder / "tuned" / "log.jsonl").read_text(encoding="utf-8"))
    assert f"{record['step']} steps an epoch" in output
    assert record["learning_rate"] == pytest.approx(1e-5 * (record["step"] + 1) / 100)
    assert f"{other}\t51\tempty target\n" in (runs.folder / "tuned" / "left-out.tsv").read_text(encoding="utf-8")
