"""Describe the public surface as JSON. `python tests/stored/surface.py > tests/stored/surface/COMMIT.json` pins it."""

import inspect
import json
import pkgutil
import re
from pathlib import Path

import typer

import keras_transformer as kt
from keras_transformer.cli.main import app

ROOT = Path(__file__).parents[2]
# What the docs and the scripts that users copy import from inner modules.
INNER = (
    "keras_transformer.atomic:atomic_path",
    "keras_transformer.model_paths:locate",
    "keras_transformer.text.sentences:join_sentences",
    "keras_transformer.text.sentences:split_sentences",
    "keras_transformer.text.tokenizer:Tokenizer",
    *(f"keras_transformer.errors:{name}Error" for name in ("Data", "Settings", "Model", "Training")),
    "keras_transformer.errors:TrainingInterrupted",
)
# Methods that a page of the docs shows, though the reference does not list them.
SHOWN = tuple(f"keras_transformer:Tokenizer.{name}" for name in ("piece", "sample", "get_config", "from_config"))


def parameters(value):
    """Return [name, kind, default] for each parameter. A default that is no plain value counts only as being there."""
    if inspect.isclass(value) and issubclass(value, Exception | int):
        return []
    is_keras = inspect.isclass(value) and any(base.__module__.startswith("keras.") for base in value.__mro__)
    found = inspect.signature(value.__init__ if is_keras else value).parameters.values()
    return [[each.name, each.kind.name, _default(each.default)] for each in found if each.name != "self"]


def _default(value):
    if value is inspect.Parameter.empty:
        return "required"
    return repr(value) if isinstance(value, int | float | str | tuple | None) else "optional"


def commands(group=None, above=""):
    """Return each command's arguments in order, and its flags, with whether each is required or takes a value."""
    found = {}
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            found |= commands(command, f"{above}{name} ")
            continue
        arguments = [each for each in command.params if not each.opts[0].startswith("-")]
        found[above + name] = {f"argument {number}": [each.required] for number, each in enumerate(arguments, 1)} | {
            flag: [each.required, each.is_flag, each.multiple]
            for each in command.params
            if each not in arguments
            for flag in each.opts
        }
    return found


def _public_names():
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    for section in reference.split("\n## `")[1:]:
        package = section.partition("`")[0]
        names = re.findall(r"^### `([\w.]+)`", section, re.MULTILINE)
        yield from (f"{package}:{name}" for name in names)
        if package.endswith(".layers"):
            yield from (f"{package}:{name}.call" for name in names if "." not in name)
    yield from (*INNER, *SHOWN)


if __name__ == "__main__":
    from keras_transformer.training.settings import NAMES

    surface = {
        "python": {name: parameters(pkgutil.resolve_name(name)) for name in _public_names()},
        "commands": commands(),
        "settings": {"names": list(NAMES)},
        "statuses": {status.name: status.value for status in kt.Status},
    }
    sections = (
        f' "{title}": {{\n' + ",\n".join(f'  "{name}": {json.dumps(value)}' for name, value in section.items()) + "\n }"
        for title, section in surface.items()
    )
    print("{\n" + ",\n".join(sections) + "\n}")
