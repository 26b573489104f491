"""Messages and progress bars on standard error. A user's text stays text there."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich import progress as bars
from rich.console import Console

T = TypeVar("T")

console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out the characters that would steer a terminal or break the line."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode("ascii"), text)


def say(message: str) -> None:
    """Print one line on standard error."""
    console.print(printable(message))


def counted(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield the items, with a progress bar if standard error is a terminal."""
    if not console.is_terminal:
        yield from items
        return
    columns = (label, bars.BarColumn(), "{task.completed:,.0f}", bars.TimeElapsedColumn())
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task, stream = bar.add_task("", total=total), iter(items)
        while chunk := list(itertools.islice(stream, 1000)):
            yield from chunk
            bar.advance(task, len(chunk))
