"""Tuning for a process that is the command's own."""

import ctypes
import gc
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# glibc's M_ARENA_MAX, M_MMAP_THRESHOLD and M_TRIM_THRESHOLD: one heap that keeps what is freed. Planes of 4K are mapped
# apart, since they would leave a gigabyte of holes in it.
_MALLOC_OPTIONS = {-8: 1, -3: 16_000_000, -1: 2**31 - 1}


@contextmanager
def loading_libraries() -> Iterator[None]:
    """Import torch and the rest within this. It does nothing in a process that has them already."""
    if "torch" in sys.modules:
        yield
        return
    # Or each frame's memory goes back to the kernel and is faulted in again, which costs up to a tenth of the time.
    if platform.libc_ver()[0] == "glibc":
        for option, value in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)
    # PyTorch then asks for huge pages, which makes those mappings cheap. It would warn on a kernel that has none.
    if Path("/sys/kernel/mm/transparent_hugepage").exists():
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # The collector would walk the libraries' many lasting objects again and again, and once more on exit.
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
    import torch

    # Outside a runtime too, as in a report: on a busy machine its pool's threads spend their time waiting.
    torch.set_num_threads(1)
