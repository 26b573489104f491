"""Write docs/cli.md and docs/reference.md from the commands' help and the docstrings. `make docs` runs it."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args, get_type_hints

import typer

import keras_transformer as kt
from keras_transformer.cli.main import app

# The methods that are public beside Keras's own.
METHODS = {
    "Tokenizer": ("train", "encode", "decode", "tokenize", "detokenize"),
    "Transformer": ("from_preset", "decode_step", "encode"),
    "Translator": ("translate", "search", "score", "into", "with_prompt", "save"),
    "MultiHeadAttention": ("empty_cache", "step", "project", "attend"),
    "Decoder": ("project", "empty_cache", "step"),
    "ResidualNorm": ("before",),
    "WarmupSchedule": ("from_width",),
    "Checkpoints": ("restore",),
}


def pages() -> dict[str, str]:
    note = "`make docs` writes this page from"
    commands = [f"# Commands\n\n{note} their `--help`.", *_commands(typer.main.get_command(app))]
    names = [f"# Python reference\n\n{note} the docstrings. [Public API](api.md) says what stays compatible."]
    for package in (kt, kt.layers, kt.training, kt.export):
        names.append(f"## `{package.__name__}`")
        for name in package.__all__:
            if callable(value := getattr(package, name)):
                names += _entry(name, value)
                for method in METHODS.get(name, ()):
                    names += _entry(f"{name}.{method}", getattr(value, method))
    return {"cli.md": "\n\n".join(commands) + "\n", "reference.md": "\n\n".join(names) + "\n"}


def _commands(group: Any, above: str = "") -> Iterator[str]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _commands(command, f"{above}{name} ")
            continue
        yield f"## `{above}{name}`\n\n{_prose(command.help)}"
        types = get_type_hints(inspect.unwrap(command.callback))
        rows = (_row(parameter, types[parameter.name]) for parameter in command.params)
        yield "\n".join(["| argument | meaning |\n| --- | --- |", *rows])


def _choices(kind: Any) -> list[str]:
    return [kind] if isinstance(kind, str) else [choice for part in get_args(kind) for choice in _choices(part)]


def _row(parameter: Any, kind: Any) -> str:
    value = (parameter.metavar or "|".join(_choices(kind))).replace("|", "\\|")
    is_option = parameter.opts[0].startswith("-")
    usage = f"{parameter.opts[0]} {value}".strip() if is_option else value
    default = "" if parameter.default in (None, False) else f" Default: {parameter.default}."
    return f"| `{usage}` | {_prose(parameter.help)}{' Required.' if is_option and parameter.required else default} |"


def _entry(name: str, value: Any) -> list[str]:
    """Return a heading, the signature without its types, and the docstring without its examples."""
    parts = [f"### `{name}`"]
    if not (inspect.isclass(value) and issubclass(value, Exception | int)):
        signature = inspect.signature(value.__init__ if _is_keras_class(value) else value)
        bare = [p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"]
        shown = re.sub(r"=SearchOptions\([^)]*\)", "=SearchOptions()", str(inspect.Signature(bare)))
        shown = re.sub(r"<function (\w+) at \w+>", r"\1", shown)
        parts.append(f"`{name}{shown}`")
    text = re.split(r"\n(?:Example:\s*)?>>>", inspect.cleandoc(value.__doc__))[0]
    for paragraph in text.strip().split("\n\n"):
        title, *items = re.split(r"\n    (?=\S)", paragraph)
        parts.append(_prose(title).replace(" - `", "\n- `"))
        if items:
            parts.append("\n".join(f"- {_prose(item)}" for item in items))
    return parts


def _is_keras_class(value: Any) -> bool:
    """Keras's `__new__` takes anything, and so hides a layer's own arguments."""
    return inspect.isclass(value) and any(base.__module__.startswith("keras.") for base in value.__mro__)


def _prose(text: str) -> str:
    return re.sub(r"(?<!`)(>>\w+<<)", r"`\1`", " ".join(text.split()))


if __name__ == "__main__":
    for page, content in pages().items():
        Path(__file__).with_name(page).write_text(content, encoding="utf-8")
