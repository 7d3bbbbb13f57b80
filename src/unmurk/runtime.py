"""The threads that work runs on, and who hears of its progress."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise, repeat
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

import cv2

from unmurk.kernels.compiling import announcing_compilation
from unmurk.settings import Settings

if TYPE_CHECKING:
    from unmurk.devices import Device

# Called with the stage's name, the work done, its total and their unit ("frames" or "steps").
type Report = Callable[[str, int, int, str], None]
# Called with a line for the user.
type Say = Callable[[str], None]


@dataclass
class Runtime:
    settings: Settings
    threads: int
    report: Report
    say: Say
    checkpoints: Path | None  # a folder in which a long fit may save its state
    _pool: ThreadPoolExecutor
    _closing: ExitStack
    _opener: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1))
    _device: Device | None = None

    def device(self) -> Device:
        """Where networks run. The first call imports PyTorch."""
        return self._device or self._opener.submit(self._open_device).result()

    @property
    def device_name(self) -> str:
        return str(self._device.place) if self._device else "cpu"

    def map[T, R](self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """`map` on the pool, in order and only a little ahead of its reader. `function` must not call `map`."""
        return self._pool.map(function, items, buffersize=self.threads)

    def submit[R](self, function: Callable[..., R], *arguments: object) -> Future[R]:
        return self._pool.submit(function, *arguments)

    def bands(self, kernel: Callable[..., None], count: int, *arguments: object) -> None:
        """Run `kernel(first, stop, *arguments)` over `count` rows, with the help of any threads that are idle."""
        parts = max(1, min(self.threads, count // 8))
        left = deque(
            partial(kernel, *band, *arguments) for band in pairwise(count * n // parts for n in range(parts + 1))
        )
        # Not the arguments themselves: an offer that is withdrawn stays queued, and would keep whole planes alive.
        offers = [self._pool.submit(_drain, left) for _ in range(parts - 1)]
        _drain(left)
        for offer in [offer for offer in offers if not offer.cancel()]:
            offer.result()

    def _open_device(self) -> Device:
        from unmurk.devices import opened

        if not self._device:
            self._device = self._closing.enter_context(opened(self.settings.device, self.threads))
            if self._device.place.type != "cpu":
                self.say(f"using {self._device.place}")
        return self._device


def _drain(work: deque[partial[None]]) -> None:
    while True:
        try:
            part = work.popleft()
        except IndexError:
            return
        part()


def ahead[T](items: Iterable[T], depth: int = 2) -> Generator[T]:
    """Run an iterator in a thread of its own, up to `depth` items ahead of its reader."""
    iterator, end = iter(items), object()
    thread = ThreadPoolExecutor(1)
    try:
        for item in thread.map(next, repeat(iterator), repeat(end), buffersize=depth):
            if item is end:
                return
            yield item
    finally:
        thread.shutdown(wait=False, cancel_futures=True)


@contextmanager
def running(
    settings: Settings, report: Report = lambda *_: None, say: Say = lambda _: None, checkpoints: Path | None = None
) -> Iterator[Runtime]:
    """A runtime in which each operation takes one thread and the pool supplies the parallelism.

    The libraries' own pools spin while they wait, which would starve the decoder and the encoder.
    """
    threads, over = settings.threads or count_cores(), Event()

    def report_or_stop(stage: str, done: int, total: int, unit: str) -> None:
        if over.is_set():  # Ctrl-C reaches only the main thread, and would wait for a long fit on another
            raise CancelledError
        report(stage, done, total, unit)

    with ExitStack() as stack:
        stack.callback(cv2.setNumThreads, cv2.getNumThreads())
        cv2.setNumThreads(1)
        stack.enter_context(announcing_compilation(say))
        pool, closing = ThreadPoolExecutor(threads), stack.enter_context(ExitStack())
        stack.callback(pool.shutdown, cancel_futures=True)
        runtime = Runtime(settings, threads, report_or_stop, say, checkpoints, pool, closing)
        stack.callback(runtime._opener.shutdown)
        stack.callback(over.set)
        if settings.device not in ("auto", "cpu"):
            runtime.device()  # one that is absent is refused before the work
        yield runtime


def count_cores() -> int:
    return cv2.getNumberOfCPUs()
