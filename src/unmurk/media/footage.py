"""What video files and folders of frames have in common as clips."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unmurk.errors import UnmurkError
from unmurk.frames import Frame
from unmurk.media.hdr import HdrCurve
from unmurk.media.orientation import Orientation
from unmurk.media.pixels import Pixels


@dataclass(frozen=True, kw_only=True, eq=False)
class Footage(ABC):
    """A `Clip` on disk. It always yields as many frames as it says: one that cannot be read repeats a neighbour."""

    path: Path
    pixels: Pixels
    time_base: Fraction
    ticks: NDArray[np.int64]  # when each frame of the file starts, and when the last one ends
    nominal_rate: Fraction
    span: range  # the file's frames that make up the clip
    cut_short: bool = False
    # By the frame that follows each hole in the file, how many frames it took; 0 where that is not known.
    holes: dict[int, int] = field(default_factory=dict)
    hdr: HdrCurve | None = None
    turns: tuple[Orientation, ...] = ()  # applied on reading
    # The file's frames that reading has found to be missing, or to have errors in them.
    lost: set[int] = field(default_factory=set)
    flawed: set[int] = field(default_factory=set)

    @abstractmethod
    def _read(self, start: int, stop: int) -> Iterator[tuple[int, Frame]]:
        """The file's readable frames in this range, numbered, in rising order."""

    def __len__(self) -> int:
        return len(self.span)

    @property
    def size(self) -> tuple[int, int]:
        size = self.pixels.size
        for turn in self.turns:
            size = turn.turn_size(size)
        return size

    @property
    def rate(self) -> float:
        return float(len(self) / (self.time(self.span.stop) - self.time(self.span.start)))

    def key_frames(self) -> Sequence[int]:
        """The clip's frames at which reading can start at no extra cost."""
        return range(len(self))

    def time(self, number: int) -> Fraction:
        """When a frame of the file starts, in seconds."""
        return int(self.ticks[number]) * self.time_base

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        wanted = self.span[start:stop]
        due, last = wanted.start, None
        for number, frame in self._read(wanted.start, wanted.stop) if wanted else ():
            yield from self._stand_in(range(due, number), last or frame)
            yield self._present(number, frame)
            due, last = number + 1, frame
        if due < wanted.stop:
            black = Frame(
                np.zeros((1, *self.pixels.size), np.float32), np.zeros((2, *self.pixels.chroma_size), np.float32)
            )
            yield from self._stand_in(range(due, wanted.stop), last or black)

    def between(self, start: float, end: float) -> Self:
        """The frames that start from `start` and before `end`, in seconds from the first."""
        # Matroska rounds times to milliseconds.
        seconds = (self.ticks[:-1] - self.ticks[0]) * float(self.time_base) + 0.0005
        span = range(*np.searchsorted(seconds, [start, end]).tolist())
        if not span:
            where = f"after {start:g} s" if end == math.inf else f"between {start:g} s and {end:g} s"
            raise UnmurkError(f"{self.path}: there is no frame {where}")
        return self.part(span)

    def part(self, span: range) -> Self:
        holes = {frame: count for frame, count in self.holes.items() if frame in span}
        return replace(self, span=span, holes=holes, cut_short=self.cut_short and span.stop == len(self.ticks) - 1)

    def stored_as(self, other: Pixels) -> Self:
        """Turned the way that `other` is stored, for comparing the two pixel by pixel."""
        if self.pixels.orientation == other.orientation:
            return self
        turns = self.pixels.orientation, other.orientation and other.orientation.inverse
        return replace(self, turns=tuple(filter(None, turns)))

    def _stand_in(self, numbers: range, frame: Frame) -> Iterator[Frame]:
        self.lost.update(numbers)
        return (self._present(number, frame) for number in numbers)

    def _present(self, number: int, frame: Frame) -> Frame:
        frame = self.hdr.to_working(frame) if self.hdr else frame
        for turn in self.turns:
            frame = turn.turn(frame)
        return replace(frame, time=self.time(number), duration=self.time(number + 1) - self.time(number))
