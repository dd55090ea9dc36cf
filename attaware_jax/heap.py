"""glibc's allocator, which holds a CPU's arrays. Under any other, these do nothing."""

import ctypes
import os
import platform

_THRESHOLDS = {"MALLOC_TRIM_THRESHOLD_": -1, "MALLOC_MMAP_THRESHOLD_": -3}
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_freed_memory() -> None:
    """For the whole process. Large blocks otherwise go back at once, and each reuse faults."""
    for variable, option in _THRESHOLDS.items():
        if _GLIBC and variable not in os.environ:
            _GLIBC.mallopt(option, 2**31 - 1)


def release_freed_memory() -> None:
    """Arrays of many sizes leave gaps between them, which would add up over a long run."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
