"""Tuning for a process that is the command's own."""

import ctypes
import gc
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# glibc's M_MXFAST, M_ARENA_MAX, M_MMAP_THRESHOLD and M_TRIM_THRESHOLD: one heap that joins and keeps what is freed.
# Planes of 4K are mapped apart, since they would leave a gigabyte of holes in it.
_MALLOC_OPTIONS = {1: 0, -8: 1, -3: 16_000_000, -1: 2**31 - 1}


@contextmanager
def loading_libraries() -> Iterator[None]:
    """Import NumPy and the rest within this. It does nothing in a process that has them already."""
    if "numpy" in sys.modules:
        yield
        return
    # Or each frame's memory goes back to the kernel and is faulted in again, which costs up to a tenth of the time.
    if platform.libc_ver()[0] == "glibc":
        for option, value in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads spin, and no matrix here is large
    # The collector would walk the libraries' many lasting objects again and again, and once more on exit.
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
