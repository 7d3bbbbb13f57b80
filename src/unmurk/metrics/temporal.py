"""How much a clip changes from frame to frame, beyond what its motion explains."""

import math
from itertools import pairwise
from statistics import fmean

import numpy as np

from unmurk.analysis.cuts import Thumbnail, is_cut
from unmurk.analysis.flow import dis_flow
from unmurk.filters import floats, inside, resize, smooth, warp
from unmurk.frames import Frame
from unmurk.kernels.compiling import Floats
from unmurk.sampling import proxy_size

_PIXELS = 270 * 480
_CELLS = 6  # along each side


class Steadiness:
    """Takes a clip's frames in order, each with the frame that motion is measured on. Cuts do not count."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._size = proxy_size(size, _PIXELS)
        self._last: tuple[Floats, Floats, Thumbnail] | None = None
        self._errors: list[float] = []
        self._wobbles: list[float] = []
        self._levels: list[float] = []
        self._changes: list[Floats] = []  # the last two, within a shot

    def add(self, frame: Frame, guide: Frame) -> None:
        picture, grey = frame.rgb(self._size).clip(0, 1) * 255, guide.rgb(self._size).mean(0)
        last, now = self._last, (picture, _levelled(grey), Thumbnail(grey))
        self._last = now
        self._levels.append(float(picture.mean()))
        if last is None or is_cut(last[2], now[2]):
            self._changes = []
            return
        flow = dis_flow(now[1], last[1])
        seen = _visible(flow, dis_flow(last[1], now[1]))
        change = (picture - warp(last[0], flow)) * seen
        if seen.any():
            self._errors.append(float(np.square(change).mean(0).sum() / seen.sum()))
        total, count = (resize(each, (_CELLS, _CELLS)) for each in (change, seen))
        self._changes = [*self._changes[-1:], total / np.where(count > 0, count, np.nan)]  # NaN where nothing is seen
        for before, after in pairwise(self._changes):
            if (known := np.isfinite(wobble := abs(after - before) / 4)).any():
                self._wobbles.append(float(wobble[known].mean()))

    def warping(self) -> float:
        """The root mean square of I[t] - warp(I[t - 1]) over the pixels seen in both, in 8-bit levels."""
        return math.sqrt(fmean(self._errors)) if self._errors else math.nan

    def flicker(self) -> float:
        """The mean of |d[t] - d[t - 1]| / 4, where d is that difference averaged over each of 6×6 cells.

        It is a percentage of the mean level, so that brightening does not raise it. A steady fade scores 0, and light
        that alternates by ±2% scores 2.
        """
        return 100 * fmean(self._wobbles) / max(1, fmean(self._levels)) if self._wobbles else math.nan


def _levelled(grey: Floats) -> Floats:
    """At a standard level and contrast, so that neither darkness nor flicker is taken for motion."""
    grey = smooth(grey)
    return floats((grey - grey.mean()) / (5 * grey.std() + 1e-4) + 0.5)


def _visible(flow: Floats, back: Floats) -> Floats:
    """Where the flow stays in the picture and the opposite one leads back (Sundaram, Brox and Keutzer 2010)."""
    back = warp(back, flow)
    agree = np.square(flow + back).sum(0) < 0.01 * (flow**2 + back**2).sum(0) + 0.5
    return floats(agree * inside(flow)[0])
