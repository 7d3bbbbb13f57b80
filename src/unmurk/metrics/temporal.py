"""How much a clip changes from frame to frame, beyond what its motion explains."""

import math
from itertools import pairwise
from statistics import fmean

import torch
from torch import Tensor
from torch.nn import functional

from unmurk.filters import smooth
from unmurk.frames import Frame
from unmurk.motion.cuts import is_cut, thumbnail
from unmurk.motion.flow import dis_flow
from unmurk.motion.warp import flow_grid, inside, warp
from unmurk.sampling import proxy_size

_PIXELS = 270 * 480
_CELLS = 6  # along each side


class Steadiness:
    """Takes a clip's frames in order, each with the frame that motion is measured on. Cuts do not count."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._size = proxy_size(size, _PIXELS)
        self._last: tuple[Tensor, Tensor, Tensor] | None = None
        self._errors: list[float] = []
        self._wobbles: list[float] = []
        self._levels: list[float] = []
        self._changes: list[Tensor] = []  # the last two, within a shot

    def add(self, frame: Frame, guide: Frame) -> None:
        picture, grey = frame.rgb(self._size).clamp(0, 1) * 255, guide.rgb(self._size).mean(0)
        last, now = self._last, (picture, _levelled(grey), thumbnail(grey[None]))
        self._last = now
        self._levels.append(float(picture.mean()))
        if last is None or is_cut(last[2], now[2]):
            self._changes = []
            return
        flow = dis_flow(now[1], last[1])
        seen = _visible(flow, dis_flow(last[1], now[1]))
        change = (picture - warp(last[0][None], flow[None])[0]) * seen
        if seen.any():
            self._errors.append(float(change.square().mean(0).sum() / seen.sum()))
        total, count = (functional.adaptive_avg_pool2d(each, _CELLS) for each in (change, seen[None].float()))
        self._changes = [*self._changes[-1:], total / count]  # NaN where nothing is seen
        wobbles = (float((after - before).abs().nanmean()) / 4 for before, after in pairwise(self._changes))
        self._wobbles += filter(math.isfinite, wobbles)

    def warping(self) -> float:
        """The root mean square of I[t] - warp(I[t - 1]) over the pixels seen in both, in 8-bit levels."""
        return math.sqrt(fmean(self._errors)) if self._errors else math.nan

    def flicker(self) -> float:
        """The mean of |d[t] - d[t - 1]| / 4, where d is that difference averaged over each of 6×6 cells.

        It is a percentage of the mean level, so that brightening does not raise it. A steady fade scores 0, and light
        that alternates by ±2% scores 2.
        """
        return 100 * fmean(self._wobbles) / max(1, fmean(self._levels)) if self._wobbles else math.nan


def _levelled(grey: Tensor) -> Tensor:
    """At a standard level and contrast, so that neither darkness nor flicker is taken for motion."""
    grey = smooth(grey)
    return (grey - grey.mean()) / (5 * grey.std() + 1e-4) + 0.5


def _visible(flow: Tensor, back: Tensor) -> Tensor:
    """Where the flow stays in the picture and the opposite one leads back (Sundaram, Brox and Keutzer 2010)."""
    back = warp(back[None], flow[None])[0]
    agree = (flow + back).square().sum(0) < 0.01 * (flow.square() + back.square()).sum(0) + 0.5
    return torch.logical_and(agree, inside(flow_grid(flow))[0])
