"""Who may use the GPU. Two runs at once crash some, and a preview must not wait for the queue."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from threading import Lock

from unmurk.settings import Settings

_in_use = Lock()


@contextmanager
def on_a_device(settings: Settings, *, wait: bool) -> Iterator[Settings]:
    """Work that does not `wait` runs on the processor while other work has the device."""
    if not _in_use.acquire(blocking=wait):
        yield replace(settings, device="cpu")
        return
    try:
        yield settings
    finally:
        _in_use.release()
