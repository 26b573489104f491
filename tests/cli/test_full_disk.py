"""A limit on the size of files stands in for a full disk: TensorFlow and HDF5 fail in the same way."""

from pathlib import Path

import pytest

RUN = Path(__file__).parents[1] / "stored/v2/run"
# In a process of its own, since the limit would also hit pytest's files.
LIMITED = """
import resource
from keras_transformer.cli.main import main
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
main()
"""


@pytest.mark.parametrize(("kind", "name", "place"), [("tflite", "m.tflite", "(TMPDIR)"), ("saved_model", "1", "out/1")])
def test_an_export_names_the_place_that_is_full_and_leaves_nothing(python, tmp_path, kind, name, place):
    (out := tmp_path / "out").mkdir()
    arguments = ("export", RUN, "--format", kind, "--no-split", "--beam", 1, "--out", out / name)
    done = python("-c", LIMITED, *arguments, TMPDIR=str(tmp_path), PYTHONDONTWRITEBYTECODE="1")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert f"{place}: File too large. Free some space" in done.stderr
    assert list(out.iterdir()) == list(tmp_path.glob(".partial-*")) == []


def test_a_piped_corpus_that_fills_the_temporary_folder_names_that(python):
    done = python(
        "-c", LIMITED, "data", "check", "--data", "/dev/stdin", stdin=b"a\tb\n" * 10_000, PYTHONDONTWRITEBYTECODE="1"
    )
    assert (done.returncode, "(TMPDIR): File too large. Free some space" in done.stderr) == (1, True), done.stderr
