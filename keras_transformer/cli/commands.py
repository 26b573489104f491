"""Add a function to a group of commands."""

import inspect
from collections.abc import Callable

import typer


def add_command(group: typer.Typer, name: str, function: Callable[..., None], allow_extra_args: bool = False) -> None:
    """The list of commands shows the docstring's whole first sentence, which Typer would cut off at the line's end."""
    summary = " ".join((inspect.getdoc(function) or "").split()).partition(". ")[0].removesuffix(".")
    group.command(name, short_help=f"{summary}.", context_settings={"allow_extra_args": allow_extra_args})(function)
