"""Where a white point lies in a file, and the shot that it holds for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from unmurk.frames import Clip, key_frame_before
from unmurk.settings import WhitePoint
from unmurk.stages.stacking.tracking import Region

_STRIDE = 120  # the fewest frames that a search backwards reads at once


@dataclass(frozen=True)
class Spot:
    """A white point in the file that a clip is a part of. It may lie outside the clip, as a preview's does."""

    point: WhitePoint  # on the picture as it is stored
    number: int  # the file's frame
    file: Clip
    guide: Clip | None  # the whole of deflicker's source
    first: int  # the file's frame that is the clip's first

    def point_in(self, number: int, region: Region | None) -> WhitePoint | None:
        """In shares of a region of one of the clip's frames, if it is there."""
        height, width = self.file.size
        left, top, wide, high = region or (0, 0, width, height)
        x, y = (self.point.x * width - left) / wide, (self.point.y * height - top) / high
        there = self.first + number == self.number and 0 <= x <= 1 and 0 <= y <= 1
        return replace(self.point, x=x, y=y) if there else None

    def shot(self, length: int, cuts_in: Callable[[range], Iterator[int]]) -> range:
        """The frames of its shot in a clip of this length. Only what lies between it and them is read."""
        start, stop, number = self.first, self.first + length, self.number
        stop = next(cuts_in(range(number + 1, stop)), stop) if number + 1 < stop else stop
        while number > start:
            begin = max(start, key_frame_before(self.file, max(0, number - _STRIDE)))
            start, number = max(cuts_in(range(begin + 1, number + 1)), default=start), begin
        return range(start - self.first, max(start, stop) - self.first)
