"""Refuse work that cannot fit in memory. If it were started, the system might kill the process without a word."""

import os
import re
import resource
from contextlib import suppress
from pathlib import Path

from keras_transformer.errors import NoRoomError

FLOAT_BYTES = 4
# A container's limit, in versions 2 and 1 of Linux's control groups.
_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def require_memory(needed: int, what: str, advice: str) -> None:
    """Raise NoRoomError unless this many more bytes can fit. `what` starts the message, as in "A beam of 900"."""
    if needed > (room := memory_room()):
        raise NoRoomError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, and there is room for {room / 1e9:,.1f} GB. {advice}"
        )


def require_memory_for_model(parameters: int) -> None:
    advice = "Choose a smaller model, or a larger machine."
    require_memory(FLOAT_BYTES * parameters, f"A model of {parameters:,} parameters", advice)


def memory_room() -> int:
    """Return the bytes that this process could still get if it had the machine to itself."""
    mapped, resident = (_linux_figure("/proc/self/status", name) for name in ("VmSize", "RssAnon"))
    swap = _linux_figure("/proc/meminfo", "SwapTotal")
    rooms = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") + swap - resident]
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # With no limit, the file is absent or says "max".
            rooms.append(int(file.read_text()) + swap - resident)
    for kind, used in ((resource.RLIMIT_AS, mapped), (resource.RLIMIT_DATA, resident)):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            rooms.append(limit - used)
    return max(0, min(rooms))


def _linux_figure(file: str, name: str) -> int:
    """Return a line such as "VmSize: 1024 kB" in bytes, or 0 on a system that has none."""
    with suppress(OSError):
        if line := re.search(rb"^%b:\s*(\d+) kB" % name.encode(), Path(file).read_bytes(), re.MULTILINE):
            return 1024 * int(line[1])
    return 0
