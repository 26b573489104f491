"""Messages and progress bars on standard error. A user's text stays text there."""

import contextlib
import functools
import itertools
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.console import Console

T = TypeVar("T")

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_encode_json = json.JSONEncoder(ensure_ascii=False).encode


@functools.cache
def console() -> "Console":
    """A command with no progress bar need not wait for rich to be imported."""
    from rich.console import Console

    return Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def printable(text: str) -> str:
    """Spell out the characters that would steer a terminal or break the line."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode("ascii"), text)


def printable_json(value: object) -> str:
    """Return JSON that is safe on a terminal, with all other characters as they are."""
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", _encode_json(value))


def say(message: str) -> None:
    """Print one line on standard error."""
    if console.cache_info().currsize:  # It may be showing a progress bar, which has to make room.
        console().print(printable(message))
    elif sys.stderr is not None:
        print(printable(message), file=sys.stderr)


@contextlib.contextmanager
def progress_bar(label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yield a function that shows a count, if standard error is a terminal."""
    from rich import progress as bars

    columns = (label, bars.BarColumn(), "{task.completed:,.0f}", bars.TimeElapsedColumn())
    hidden = not console().is_terminal
    with bars.Progress(*columns, console=console(), transient=True, redirect_stdout=False, disable=hidden) as bar:
        task = bar.add_task("", total=total)
        yield lambda count: bar.update(task, completed=count)


def counted(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield the items, with a progress bar if standard error is a terminal."""
    if not console().is_terminal:
        yield from items
        return
    with progress_bar(label, total) as show:
        done, stream = 0, iter(items)
        while chunk := list(itertools.islice(stream, 1000)):
            yield from chunk
            show(done := done + len(chunk))
