"""A clip that notes which of its frames are read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from unmurk.frames import Frame
from unmurk.media.footage import Footage


@dataclass
class Watched:
    footage: Footage
    rate: float
    size: tuple[int, int]
    read: set[int] = field(default_factory=set)

    def __len__(self) -> int:
        return len(self.footage)

    def key_frames(self) -> Sequence[int]:
        return self.footage.key_frames()

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        for number, frame in enumerate(self.footage.frames(start, stop), start):
            self.read.add(number)
            yield frame
