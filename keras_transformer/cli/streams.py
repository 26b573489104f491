"""The standard streams of the command's own process, any of which its caller may have closed."""

import errno
import fcntl
import io
import os
import sys
from typing import Any

from keras_transformer.errors import DataError


def prepare_streams() -> None:
    """Make the output UTF-8, the use of a closed input or output a clear error, and lost messages harmless."""
    # A new file gets the lowest free number. With 1 or 2, it would receive what native code prints.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    # `nohup` leaves an input that is open only for writing.
    if sys.stdin is None or fcntl.fcntl(0, fcntl.F_GETFL) & os.O_ACCMODE == os.O_WRONLY:
        sys.stdin = io.TextIOWrapper(io.BufferedReader(_Closed("Standard input")), "utf-8")
    if sys.stdout is None:
        sys.stdout = io.TextIOWrapper(_Closed("Standard output"), write_through=True)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    messages = io.BufferedWriter(_Messages(2, "w", closefd=False))
    sys.stderr = io.TextIOWrapper(messages, "utf-8", "backslashreplace", line_buffering=True)


class _Closed(io.RawIOBase):
    """Stands for a stream that is not there. A command that does not need it runs as usual."""

    def __init__(self, name: str) -> None:
        self.name = name

    def readable(self) -> bool:
        return True

    def writable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        # The readers would take any other error for a damaged file.
        raise DataError(f"{self.name} is closed. Leave it open, or name a file with --input.")

    def write(self, content: Any) -> int:
        if not len(content):
            return 0
        raise OSError(errno.EBADF, f"{self.name} is closed. Leave it open, or send it to a file")


class _Messages(io.FileIO):
    """Standard error. A message that no one can read is no reason to give up the results."""

    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except OSError:
            return len(content)
