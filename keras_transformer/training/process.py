"""Settings of the whole process that make training on a CPU faster."""

import ctypes
import os
import platform

from keras_transformer.base.garbage import collect_garbage_rarely

INTRA_OP_THREADS = "TF_NUM_INTRAOP_THREADS"
_NARROW = 128
# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8

_allocator_options: dict[int, int] = {}


def tune_process(width: int | None = None) -> None:
    """Turn oneDNN on, reuse freed memory, and collect garbage less often. Call it before TensorFlow is imported.

    By default glibc hands each large tensor back to the kernel, and the next step faults every page in again.

    Args:
        width: that of the model which a `Trainer` will train. A narrow model gets one thread an operation, and the
            trainer then runs a part of each batch on each core, up to eight. That slows a wide model down.
    """
    if width is not None and width <= _NARROW:
        os.environ.setdefault(INTRA_OP_THREADS, "1")
    if platform.machine() == "x86_64":
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    collect_garbage_rarely()
    if platform.libc_ver()[0] == "glibc":
        _allocator_options.update({_M_TRIM_THRESHOLD: 2**31 - 1, _M_MMAP_MAX: 0, _M_ARENA_MAX: 1})
    apply_allocator_options()


def apply_allocator_options() -> None:
    """Apply those of `tune_process`, if it was called. TensorFlow undoes one when it first reads from a generator."""
    for option, value in _allocator_options.items():
        ctypes.CDLL(None).mallopt(option, value)
