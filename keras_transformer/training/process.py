"""Settings of the whole process that make training on a CPU faster."""

import ctypes
import os
import platform

INTRA_OP_THREADS = "TF_NUM_INTRAOP_THREADS"
# Each lane adds a copy of the model's graph, and more than two have not been measured.
LANES = 2
_NARROW = 128
# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


def tune_process(width: int | None = None) -> None:
    """Turn oneDNN on, and have the allocator reuse freed memory. Call it before TensorFlow is imported.

    By default glibc hands each large tensor back to the kernel, and the next step faults every page in again.

    Args:
        width: that of the model which a `Trainer` will train. A narrow model on two cores gets one thread an
            operation, and the trainer then runs half of a batch on each core. That slows a wide model down.
    """
    narrow = width is not None and width <= _NARROW
    if narrow and hasattr(os, "sched_getaffinity") and len(os.sched_getaffinity(0)) == LANES:
        os.environ.setdefault(INTRA_OP_THREADS, "1")
    if platform.machine() == "x86_64":
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        for option, value in ((_M_TRIM_THRESHOLD, 2**31 - 1), (_M_MMAP_MAX, 0), (_M_ARENA_MAX, 1)):
            libc.mallopt(option, value)
