"""Where a method runs: its device, its threads, and who hears of its progress."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import cv2
import torch

from unmurk.errors import UnmurkError
from unmurk.fitting import Fitting
from unmurk.method import Fit
from unmurk.settings import Settings

# Called with the stage's name, the work done, its total and their unit ("frames" or "steps").
Report = Callable[[str, int, int, str], None]
# Called with a line for the user.
Say = Callable[[str], None]
# Called with a name and a step of the fit; it may return what the step gave in a run that was stopped.
Remember = Callable[[str, Callable[[], Fit]], Fit]


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    threads: int
    seed: int
    report: Report
    pool: ThreadPoolExecutor
    say: Say
    remember: Remember

    @property
    def network_dtype(self) -> torch.dtype:
        """bfloat16 where the hardware has it, since it doubles a network's speed there and slows it elsewhere."""
        if self.device.type == "cpu":
            native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        else:
            native = self.device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float32

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.network_dtype == torch.bfloat16)

    @contextmanager
    def all_threads(self) -> Iterator[None]:
        """Let this thread's operations use every core, for a long fit beside which nothing else runs."""
        torch.set_num_threads(self.threads)
        try:
            yield
        finally:
            torch.set_num_threads(1)

    @property
    def fitting(self) -> Fitting:
        return Fitting(self.device, self.seed, self.report, self.say)

    def map[T, R](self, function: Callable[[T], R], items: Iterable[T], most: int | None = None) -> Generator[R]:
        """`map` on the pool, in order and only a little ahead of its reader. `function` must not call `map`.

        `most` limits the threads that it takes, and with them the memory.
        """
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(self.pool.submit(function, item))
            if len(pending) > min(self.threads, most or self.threads):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def ahead[T](items: Iterable[T], depth: int = 2) -> Generator[T]:
    """Run an iterator in a thread of its own, up to `depth` items ahead of its reader."""
    iterator, end = iter(items), object()
    thread = ThreadPoolExecutor(1)
    try:
        pending: deque[Future[Any]] = deque(thread.submit(next, iterator, end) for _ in range(depth))
        while (item := pending.popleft().result()) is not end:
            pending.append(thread.submit(next, iterator, end))
            yield item
    finally:
        thread.shutdown(wait=False, cancel_futures=True)


@contextmanager
def running(
    settings: Settings,
    report: Report = lambda *_: None,
    say: Say = lambda _: None,
    remember: Remember = lambda _, step: step(),
) -> Iterator[Runtime]:
    """A runtime in which each operation takes one thread and the pool supplies the parallelism.

    The libraries' own pools spin while they wait, which would starve the decoder and the encoder.
    """
    device, before = _device(settings.device), (torch.get_num_threads(), cv2.getNumThreads())
    threads = settings.threads or count_cores()
    pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    try:
        yield Runtime(device, threads, settings.seed, report, pool, say, remember)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(before[0])
        cv2.setNumThreads(before[1])


def count_cores() -> int:
    return cv2.getNumberOfCPUs()


def _device(name: str) -> torch.device:
    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present += ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    chosen = {"auto": present[0], "cuda": "cuda:0"}.get(name, name)
    if chosen not in present:
        raise UnmurkError(f"there is no device {name!r} here: choose from auto, {', '.join(present)}")
    return torch.device(chosen)
