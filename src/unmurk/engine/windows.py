"""Pass frames through stages. Each stage is a delay line: one frame leaves it for each that enters."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import Any

from unmurk.runtime import Runtime
from unmurk.stage import Item, RecursiveStage, Stage, Window, delay_of


def needed(stages: Sequence[Stage], wanted: range, length: int) -> list[range]:
    """The frames that must enter each stage for `wanted` to leave the last; and then `wanted`."""
    spans = [wanted]
    for stage in reversed(stages):
        first, stop = _worked(stage, spans[0]), -(-spans[0].stop // stage.hop) * stage.hop
        spans.insert(0, range(max(0, first - stage.history), min(length, stop + stage.look_ahead)))
    return spans


def through(stage: Stage, items: Iterable[Item], wanted: range, slack: int, runtime: Runtime) -> Generator[Item]:
    """The `wanted` frames after a stage. It holds `slack` more than it must, so that its work overlaps the rest."""
    pending: deque[Future[Sequence[Item]]] = deque()
    done: deque[Item] = deque()
    due = _worked(stage, wanted)  # the next frame to leave

    def leaving(stop: int) -> Iterator[Item]:
        nonlocal due
        while due < stop and (done or pending):
            if not done:
                done.extend(pending.popleft().result())
            item, due = done.popleft(), due + 1
            if item.number in wanted:
                yield item

    with closing(_Worker(stage, runtime)) as worker:
        for newest, window in _windows(stage, items, range(due, wanted.stop)):
            if window:
                pending.append(worker.submit(window))
            del window
            yield from leaving(newest + 1 - delay_of([stage]) - slack)
        yield from leaving(wanted.stop)


def _worked(stage: Stage, wanted: range) -> int:
    """The first frame that the stage works on."""
    warm_up = stage.warm_up if isinstance(stage, RecursiveStage) else 0
    return max(0, wanted.start - warm_up) // stage.hop * stage.hop


def _windows(stage: Stage, items: Iterable[Item], span: range) -> Iterator[tuple[int, Window | None]]:
    """The number of each frame as it arrives, with the window that it completes."""
    before: deque[Item] = deque(maxlen=stage.history)
    waiting: deque[Item] = deque()

    def remember(item: Item) -> None:
        before.append(item if stage.reads_pixels else replace(item, held=None))

    def window() -> Window:
        past, own = list(before), [waiting.popleft() for _ in range(min(stage.hop, len(waiting)))]
        for item in own:
            remember(item)
        return Window(past, own, list(islice(waiting, stage.look_ahead)))

    newest = span.start
    for item in items:
        if (newest := item.number) < span.start:
            remember(item)
            continue
        waiting.append(item)
        yield newest, window() if len(waiting) > delay_of([stage]) and waiting[0].number in span else None
    while waiting and waiting[0].number in span:
        # Counted on as if frames still came, or all that are left would be worked on and held at once.
        newest += stage.hop
        yield newest, window()


class _Worker:
    """Gives a stage's windows to the pool: a recursive stage's one after another."""

    def __init__(self, stage: Stage, runtime: Runtime) -> None:
        self._stage, self._runtime, self._in_turn = stage, runtime, ThreadPoolExecutor(1)
        self._state: Any = None

    def submit(self, window: Window) -> Future[Sequence[Item]]:
        if isinstance(self._stage, RecursiveStage):
            return self._in_turn.submit(self._step, self._stage, window)
        return self._runtime.submit(self._stage, window)

    def close(self) -> None:
        self._in_turn.shutdown(wait=False, cancel_futures=True)

    def _step(self, stage: RecursiveStage[Any], window: Window) -> Sequence[Item]:
        self._state, items = self._runtime.submit(stage.step, self._state, window).result()
        return items
