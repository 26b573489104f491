import hashlib
import json
import shutil
import subprocess

import pytest

DAMAGE = {
    "zeroed in the middle": lambda content: content[:300_000] + bytes(65_536) + content[365_536:],
    "one bit": lambda content: content[:-100] + bytes([content[-100] ^ 1]) + content[-99:],
    "cut": lambda content: content[:-1000],
    "zeroed to the end": lambda content: content[:65_536].ljust(len(content), b"\0"),
    "lengthened": lambda content: content + b"\n",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_tflite_file_is_refused(cli, tflite_file, tmp_path, damage):
    (tmp_path / "m.tflite").write_bytes(DAMAGE[damage](tflite_file.read_bytes()))
    done = cli("translate", tmp_path / "m.tflite", "--text", "猫")
    assert (done.returncode, done.stdout, "does not match its checksum" in done.stderr) == (1, "", True)


def test_info_shows_the_sha256_of_all_but_the_file_s_end(cli, tflite_file):
    expected = hashlib.sha256(tflite_file.read_bytes()[:-32]).hexdigest()
    assert json.loads(cli("info", tflite_file, "--json").stdout)["sha256"] == expected


@pytest.mark.parametrize("name", ["saved_model.pb", "variables/variables.data-00000-of-00001"])
def test_a_damaged_saved_model_is_refused_as_sha256sum_refuses_it(cli, saved_model_folder, tmp_path, name):
    folder = shutil.copytree(saved_model_folder, tmp_path / "1")
    check = ["sha256sum", "-c", "assets.extra/SHA256SUMS"]
    assert subprocess.run(check, cwd=folder, capture_output=True).returncode == 0
    (folder / name).write_bytes(DAMAGE["one bit"]((folder / name).read_bytes()))
    assert subprocess.run(check, cwd=folder, capture_output=True).returncode == 1
    assert f"'{name}' is damaged" in cli("translate", folder, "--text", "猫").stderr


@pytest.mark.parametrize("kept_lines", [None, 0, 3], ids=["missing", "empty", "cut"])
def test_a_saved_model_s_list_of_checksums_must_be_whole(cli, saved_model_folder, tmp_path, kept_lines):
    sums = shutil.copytree(saved_model_folder, tmp_path / "1") / "assets.extra/SHA256SUMS"
    lines = sums.read_bytes().splitlines(keepends=True)
    sums.unlink()
    if kept_lines is not None:
        sums.write_bytes(b"".join(lines[:kept_lines]))
    done = cli("translate", tmp_path / "1", "--text", "猫")
    assert (done.returncode, "SHA256SUMS" in done.stderr) == (1, True)
