"""The colour controls that depend on the input: its LUT, and where its white point lies."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from unmurk.errors import UnmurkError, explaining
from unmurk.frames import Clip
from unmurk.jobs.watched import Watched
from unmurk.media.arrays import Arrays
from unmurk.media.footage import Footage
from unmurk.media.hdr import HdrCurve
from unmurk.media.orientation import Orientation
from unmurk.settings import Settings, WhitePoint
from unmurk.settings.times import ROUNDING
from unmurk.stages.grade.cube import read_cube
from unmurk.stages.grade.lut import Converted, Lut


def input_lut(settings: Settings, hdr: HdrCurve | None = None) -> Lut | None:
    """`hdr` is the input's."""
    if settings.input_lut is None:
        return None
    if hdr:
        raise UnmurkError("input_lut is for log and flat video, and this is HDR, which is converted without one")
    with explaining("read", path := Path(settings.input_lut)):
        found = path.stat()
    return _read(path, (found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns))


@lru_cache(1)
def _read(path: Path, version: tuple[int, ...]) -> Lut:
    """A batch reads it once, unless it changes."""
    return read_cube(path)


def converted(clip: Clip, settings: Settings) -> Clip:
    """Through the input LUT, if there is one."""
    lut = input_lut(settings, footage.hdr if (footage := footage_of(clip)) else None)
    return Converted(clip, lut) if lut else clip


def footage_of(clip: Clip) -> Footage | None:
    return clip.footage if isinstance(clip, Watched) else clip if isinstance(clip, Footage) else None


def frame_at(name: str, time: float, file: Footage | Arrays) -> int:
    """The frame of a whole file that is shown at a time, which is the setting `name`."""
    if isinstance(file, Footage):
        ends = (file.ticks[1:] - file.ticks[0]) * float(file.time_base)
    else:
        ends = np.arange(1, len(file) + 1) / file.rate
    if (number := int(np.searchsorted(ends, time + ROUNDING, "right"))) == len(ends):
        raise UnmurkError(f"{name} is {time:g} s, but the input ends at {ends[-1]:.2f} s")
    return number


def as_stored(point: WhitePoint, turn: Orientation | None) -> WhitePoint:
    """It is given on the picture as players show it."""
    if not turn:
        return point
    x, y = 1 - point.x if turn.mirror else point.x, 1 - point.y if turn.flip else point.y
    return replace(point, x=y, y=x) if turn.transpose else replace(point, x=x, y=y)
