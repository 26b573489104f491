"""Closed and full streams, as a shell leaves them. A stored `.tflite` file starts without TensorFlow."""

import subprocess
import sys
from pathlib import Path

import pytest

MODEL = Path(__file__).parents[1] / "stored/exports-v1/int8.tflite"
needs_full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
pytestmark = pytest.mark.slow


def translate(rest):
    """The second line is not UTF-8, so there is something to say on standard error."""
    command = ["sh", "-c", f'"$0" -m keras_transformer translate "$1" {rest}', sys.executable, MODEL]
    done = subprocess.run(command, input="猫\n".encode() + b"\xff\n", capture_output=True)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("<&-", "Standard input is closed."),
        ("0>/dev/null", "Standard input is closed."),
        ("--text 猫 >&-", "Standard output is closed."),
        pytest.param("--text 猫 >/dev/full", "No space left on device.", marks=needs_full_device),
        pytest.param("--text 猫 --output /dev/full", "/dev/full: No space left on device.", marks=needs_full_device),
    ],
)
def test_a_stream_that_cannot_be_used_gets_one_line_with_the_cause(rest, message):
    status, _, said = translate(rest)
    assert (status, said.count("\n")) == (1, 1)
    assert said.startswith(f"error: {message}")


@pytest.mark.parametrize("rest", ["2>&-", pytest.param("2>/dev/full", marks=needs_full_device)])
def test_a_lost_message_loses_no_translation(rest):
    status, printed, _ = translate(rest)
    assert (status, [bool(line) for line in printed.splitlines()]) == (1, [True, False])


def test_a_closed_stream_that_is_not_needed_does_no_harm(tmp_path):
    assert translate(f"--text 猫 --output '{tmp_path}/out.txt' <&- >&-") == (0, "", "")
    assert (tmp_path / "out.txt").read_text(encoding="utf-8").strip()
