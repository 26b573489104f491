"""What a killed writer leaves is removed by the next, and nothing else is."""

import signal
import tempfile

import pytest

from keras_transformer.base.atomic import atomic_path
from keras_transformer.base.full_disk import temporary_folder

KILLED_WRITER = """
import os, signal, sys
from keras_transformer.base.atomic import atomic_path
from keras_transformer.base.full_disk import temporary_folder
with {}:
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.parametrize("block", ["atomic_path('out.txt')", "temporary_folder()"])
def test_the_next_writer_removes_what_a_killed_one_left(python, tmp_path, monkeypatch, block):
    done = python("-c", KILLED_WRITER.format(block), cwd=tmp_path, TMPDIR=str(tmp_path))
    assert (done.returncode, len(list(tmp_path.iterdir()))) == (-signal.SIGKILL, 1)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with temporary_folder():
        pass
    assert list(tmp_path.iterdir()) == []


def test_a_living_writers_folder_and_a_users_own_stay(tmp_path):
    (tmp_path / ".partial-mine").mkdir()
    with atomic_path(tmp_path / "first") as first:
        first.write_text("1")
        with atomic_path(tmp_path / "second") as second:
            second.write_text("2")
    assert sorted(path.name for path in tmp_path.iterdir()) == [".partial-mine", "first", "second"]
