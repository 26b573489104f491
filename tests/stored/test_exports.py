"""Exports that a release wrote, of `v1/run` and of `imported`. They are real output: never make them again."""

import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent / "exports-v1"
RECORD = json.loads((FOLDER / "translations.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", RECORD)
def test_a_stored_export_translates_as_it_did(cli, name):
    done = cli("translate", FOLDER / name, "--json", stdin="".join(f"{text}\n" for text in RECORD[name]).encode())
    found = [list(json.loads(line).values()) for line in done.stdout.splitlines()]
    tolerance = 0.02 if "int8" in name else 1e-3  # The int8 kernels round a little differently on each processor.
    assert found == [
        [text, pytest.approx(score, abs=tolerance), status] for text, score, status in RECORD[name].values()
    ]
