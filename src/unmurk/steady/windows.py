"""Stream a clip through overlapping windows, on a grid that does not depend on where the reading starts."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

import torch
from torch import Tensor

from unmurk.steady.moments import Moment


@dataclass(frozen=True)
class Solved:
    """What a solver found for one frame."""

    result: Tensor  # anything that can be blended linearly
    bars: list[int]


# From a shot's frames and moments in a window, and its moments before the window.
type Solver[T] = Callable[[list[T], list[Moment], list[Moment]], list[Solved]]  # a T travels with each moment


@dataclass(frozen=True)
class Windows:
    """Window k starts at frame k · hop, and its last `overlap` frames fade into the next."""

    frames: int
    hop: int
    history: int  # the frames before a window whose moments its solver sees

    @property
    def overlap(self) -> int:
        return self.hop // 2

    def covering(self, start: int, stop: int) -> list[range]:
        """The windows that hold any of these frames."""
        firsts = range(0, max(1, self.frames - self.overlap), self.hop)
        windows = (range(first, min(first + self.hop + self.overlap, self.frames)) for first in firsts)
        return [window for window in windows if window.start < stop and window.stop > start]

    def solve[T](
        self, read: Callable[[int, int], Iterator[tuple[T, Moment]]], solver: Solver[T], start: int, stop: int
    ) -> Generator[tuple[int, T, Moment, Solved]]:
        """Frames `start` to `stop` - 1, each with its number and its blend of the windows that hold it."""
        windows = self.covering(start, stop)
        if not windows:
            return
        position = max(0, windows[0].start - self.history)
        stream = read(position, windows[-1].stop)
        past = deque((moment for _, moment in islice(stream, windows[0].start - position)), self.history)
        held: deque[tuple[T, Moment]] = deque()
        fading: list[Solved] = []
        for window in windows:
            held.extend(islice(stream, len(window) - len(held)))
            solved = deque(_by_shot(list(held), list(past), solver))
            for index, old in enumerate(fading):
                share, new = (index + 0.5) / len(fading), solved[index]
                solved[index] = Solved(torch.lerp(old.result, new.result, share), (new if share > 0.5 else old).bars)
            for number in window[: len(held) if window.stop == self.frames else min(self.hop, len(held))]:
                (frame, moment), answer = held.popleft(), solved.popleft()
                past.append(moment)
                if start <= number < stop:
                    yield number, frame, moment, answer
            fading = list(solved)


def _by_shot[T](window: list[tuple[T, Moment]], past: list[Moment], solver: Solver[T]) -> Iterator[Solved]:
    frames, moments = [frame for frame, _ in window], [moment for _, moment in window]
    starts = [index for index, moment in enumerate(moments) if index == 0 or moment.link is None]
    began = max((index for index, moment in enumerate(past + moments[:1]) if moment.link is None), default=0)
    for first, end in pairwise([*starts, len(window)]):
        yield from solver(frames[first:end], moments[first:end], past[began:] if first == 0 else [])
