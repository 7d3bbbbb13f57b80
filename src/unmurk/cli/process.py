"""Tuning for a process that is the command's own."""

import ctypes
import gc
import os
import platform
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

import psutil

# glibc's M_MXFAST, M_ARENA_MAX, M_MMAP_THRESHOLD and M_TRIM_THRESHOLD: one heap that joins and keeps what is freed.
# Planes of 4K are mapped apart, since they would leave a gigabyte of holes in it.
_MALLOC_OPTIONS = {1: 0, -8: 1, -3: 16_000_000, -1: 2**31 - 1}
_HOLES, _LOOK_EVERY = 100e6, 0.1  # bytes by which the heap may grow before its holes are given back, and seconds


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
        Thread(target=_give_back_holes, daemon=True).start()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads spin, and no matrix here is large
    # The collector would walk the libraries' many lasting objects again and again, and once more on exit.
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _give_back_holes() -> None:
    """Frames that are held for long split the room that larger planes leave, until holes are half of the heap."""
    process, trim, limit = psutil.Process(), ctypes.CDLL(None).malloc_trim, 0.0
    while True:
        time.sleep(_LOOK_EVERY)
        if process.memory_info().rss > limit:
            trim(0)
            limit = max(limit, process.memory_info().rss + _HOLES)
