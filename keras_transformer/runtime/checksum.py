"""Checksums of exports. A runtime checks none, and damaged weights still give translations, only wrong ones."""

import hashlib
from pathlib import Path

from keras_transformer.errors import ModelError

# A `.tflite` file ends with this and with the SHA-256 of all before that. A runtime never reads beyond the flatbuffer.
# The flatbuffer names it too, near its start, so a file that has lost its end is not taken for one that never had it.
TFLITE_MARK = b"keras_transformer.sha256"
_DIGEST_BYTES = 32
# In a SavedModel, in the format of `sha256sum`.
SUMS_FILE = "assets.extra/SHA256SUMS"
_MUST_BE_LISTED = ("saved_model.pb", "variables/variables.")


def with_checksum(flatbuffer: bytes) -> bytes:
    content = flatbuffer + TFLITE_MARK
    return content + hashlib.sha256(content).digest()


def verify_tflite(content: bytes) -> str | None:
    """Return the checksum in hex, or None for a file from before there was one."""
    digest = hashlib.sha256(memoryview(content)[:-_DIGEST_BYTES]).digest()
    if content.endswith(digest):
        return digest.hex()
    if TFLITE_MARK in content:
        raise _damaged("The file")
    return None


def write_sums(folder: Path) -> None:
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    lines = (f"{_file_digest(file)}  {file.relative_to(folder).as_posix()}\n" for file in files)
    (folder / SUMS_FILE).write_text("".join(lines), encoding="utf-8")


def verify_saved_model(folder: Path) -> str | None:
    """Return the checksum of the folder's list of checksums, or None for a folder from before there was one."""
    if not (folder / SUMS_FILE).exists():
        return None
    present = {file.relative_to(folder).as_posix(): file for file in folder.rglob("*") if file.is_file()}
    lines = (folder / SUMS_FILE).read_text(encoding="utf-8").splitlines()
    listed = {name: digest for digest, _, name in (line.partition("  ") for line in lines)}
    if any(name.startswith(_MUST_BE_LISTED) and name not in listed for name in present):
        raise _damaged(f"Its file {SUMS_FILE!r}")
    for name, digest in listed.items():
        if name not in present or _file_digest(present[name]) != digest:
            raise _damaged(f"Its file {name!r:.60}")
    return _file_digest(folder / SUMS_FILE)


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _damaged(what: str) -> ModelError:
    return ModelError(f"{what} is damaged or was edited: it does not match its checksum. Copy or export it again.")
