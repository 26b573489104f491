"""A program written against a release keeps working. Each file in `surface/` is a release's: never make it again."""

import json
import pkgutil
import runpy
from pathlib import Path

import pytest

import keras_transformer as kt
from keras_transformer.training.settings import NAMES

FOLDER = Path(__file__).parent
TODAY = runpy.run_path(str(FOLDER / "surface.py"))


@pytest.fixture(params=sorted(FOLDER.glob("surface/*.json")), ids=lambda path: path.stem)
def released(request):
    return json.loads(request.param.read_text(encoding="utf-8"))


def breaks(old, new):
    """Return the ways in which a call that fitted the `old` parameters could fail, or change, with the `new` ones."""
    by_name = {name: (position, kind, default) for position, (name, kind, default) in enumerate(new)}
    found = [
        f"{name} is new and required" for name, kind, default in new if default == "required" and "VAR" not in kind
    ]
    found = [fault for fault in found if fault.split()[0] not in {name for name, _, _ in old}]
    for old_position, (name, old_kind, old_default) in enumerate(old):
        if "VAR" in old_kind:
            found += [] if old_kind in {kind for _, kind, _ in new} else [f"*{name} is gone"]
        elif name not in by_name:
            found.append(f"{name} is gone")
        else:
            position, kind, default = by_name[name]
            if old_kind == "POSITIONAL_OR_KEYWORD" and (kind, position) != (old_kind, old_position):
                found.append(f"{name} has moved")
            if old_default not in ("required", default) and (old_default, default) != ("optional", "None"):
                found.append(f"{name} has another default")
    return found


def test_the_comparison_finds_each_kind_of_break():
    a, b = ["a", "POSITIONAL_OR_KEYWORD", "required"], ["b", "POSITIONAL_OR_KEYWORD", "1"]
    assert breaks([a], [a, b]) == []
    assert breaks([a, b], [a]) == ["b is gone"]
    assert breaks([a, b], [b, a]) == ["a has moved", "b has moved"]
    assert breaks([b], [[*b[:2], "2"]]) == ["b has another default"]
    assert breaks([b], [b, a]) == ["a is new and required"]


def test_released_functions_classes_and_methods_take_what_they_took(released):
    found = {
        name: breaks(old, TODAY["parameters"](pkgutil.resolve_name(name))) for name, old in released["python"].items()
    }
    assert {name: faults for name, faults in found.items() if faults} == {}


def test_released_commands_take_what_they_took(released):
    commands = TODAY["commands"]()
    for name, old in released["commands"].items():
        for flag, (required, *form) in commands[name].items():
            was_required, *old_form = old.get(flag, [False, *form])
            assert (form, required and not was_required) == (old_form, False), f"{name} {flag}"
        assert old.keys() <= commands[name].keys(), name


def test_released_settings_and_statuses_remain(released):
    assert set(released["settings"]["names"]) <= set(NAMES)
    assert released["statuses"] == {status.name: status.value for status in kt.Status}
