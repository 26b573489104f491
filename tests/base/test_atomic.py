import os
import stat

import pytest

from keras_transformer.base.atomic import atomic_path


def test_a_failed_write_leaves_the_old_file_and_no_scratch(tmp_path):
    (tmp_path / "f").write_bytes(b"old")
    with pytest.raises(OSError) as raised, atomic_path(tmp_path / "f") as draft:
        draft.write_bytes(b"half")
        raise OSError(28, "full")
    assert raised.value.filename == str(tmp_path / "f")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"f": b"old"}


def test_a_folder_replaces_a_folder_whole(tmp_path):
    (tmp_path / "d" / "old").mkdir(parents=True)
    with atomic_path(tmp_path / "d") as draft:
        (draft / "new").mkdir(parents=True)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["d", "new"]


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with atomic_path(tmp_path / "pipe") as draft:
        assert draft == tmp_path / "pipe"
    assert stat.S_ISFIFO((tmp_path / "pipe").stat().st_mode)


def test_a_replaced_file_keeps_its_permissions(tmp_path):
    (tmp_path / "f").touch(0o600)
    with atomic_path(tmp_path / "f") as draft:
        draft.write_bytes(b"new")
    assert stat.S_IMODE((tmp_path / "f").stat().st_mode) == 0o600


def test_the_file_behind_a_descriptor_is_not_replaced(tmp_path):
    with (tmp_path / "log").open("ab") as log:
        log.write(b"earlier ")
        log.flush()
        with atomic_path(f"/dev/fd/{log.fileno()}") as draft, draft.open("ab") as file:
            file.write(b"later")
    assert (tmp_path / "log").read_bytes() == b"earlier later"
