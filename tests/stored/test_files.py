"""Exports and `.keras` files of each format version, with their results. Never make them again."""

import json
from pathlib import Path

import pytest

RECORDS = {
    record.parent / name: translations
    for record in sorted(Path(__file__).parent.glob("*/translations.json"))
    for name, translations in json.loads(record.read_text(encoding="utf-8")).items()
}


def corrected(text, result):
    """A row of emoji was refused as too long before the text stage, which copies it."""
    return [text, 0.0, 0] if set(text) == {"🙂"} else result


@pytest.mark.parametrize("path", RECORDS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_stored_file_translates_as_it_did(cli, path):
    beam = ["--beam", 1] if path.suffix == ".keras" else []
    done = cli("translate", path, *beam, "--json", stdin="".join(f"{text}\n" for text in RECORDS[path]).encode())
    found = [list(json.loads(line).values()) for line in done.stdout.splitlines()]
    tolerance = 0.02 if "int8" in path.name else 1e-3  # The int8 kernels round a little differently on each processor.
    expected = [corrected(*record) for record in RECORDS[path].items()]
    assert found == [[text, pytest.approx(score, abs=tolerance), status] for text, score, status in expected]
