"""The entry point: registers the commands and turns a user's mistake into one line."""

import os
import signal
import sys
import warnings
from collections.abc import Callable
from typing import Annotated

import typer

from keras_transformer import __version__
from keras_transformer.base.full_disk import NO_SPACE
from keras_transformer.base.quiet import DEBUG
from keras_transformer.base.terminal import say
from keras_transformer.cli import attention, data, demo, evaluate, export, import_model, info, score, train, translate
from keras_transformer.cli.commands import add_command
from keras_transformer.cli.streams import prepare_streams
from keras_transformer.errors import KerasTransformerError, TrainingInterrupted

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "demo": demo.demo,
    "train": train.train,
    "translate": translate.translate,
    "score": score.score,
    "evaluate": evaluate.evaluate,
    "export": export.export,
    "attention": attention.attention,
    "import": import_model.import_model,
    "info": info.info,
}
for name, command in _COMMANDS.items():
    # `translate` has its own message for a text that is given as an argument.
    add_command(app, name, command, allow_extra_args=name == "translate")
app.add_typer(data.app, name="data")


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """From sentence pairs to a text-in, text-out translator for TF Serving and phones."""


def main() -> None:
    prepare_streams()
    if status := run(sys.argv[1:]):
        # Leave at once. A thread may still wait for input, or for a worker that is gone.
        sys.stderr.flush()
        os._exit(status)


def run(arguments: list[str]) -> int:
    """Run a command, and return its exit status."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
            try:
                app(arguments, prog_name="keras-transformer")
            finally:
                sys.stdout.flush()
    except SystemExit as leaving:
        if not isinstance(leaving.code, int | None):
            raise
        return leaving.code or 0
    except TrainingInterrupted as stop:
        say(f"{stop} The same command resumes the run.")
        return 128 + stop.signal_number
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except (KerasTransformerError, OSError, MemoryError) as error:
        if DEBUG:
            raise
        say(f"error: {_describe(error)}")
        return 1
    return 0


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory."
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    advice = " Free some space and run the command again." if error.errno in NO_SPACE else ""
    return f"{error.filename}: {error.strerror}.{advice}" if error.filename else f"{error.strerror}.{advice}"
