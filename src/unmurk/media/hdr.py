"""HLG and PQ to the light that methods expect, and back.

Methods see gamma 2.4 with the reference white of ITU-R BT.2408 (203 nits) at 1. Where a clip has brighter highlights,
a knee folds them in, so that 1 is the clip's own peak: what a method makes white is no brighter than that.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from unmurk.filters import floats, resize, size_of
from unmurk.frames import Frame
from unmurk.kernels import pixels as kernels
from unmurk.kernels.compiling import Floats
from unmurk.media.pixels import PQ

_WHITE_NITS, _KNEE, _STEPS = 203, 0.75, 1 << 17
_SIGNALS = np.linspace(0, 1, 4097)


@dataclass(frozen=True)
class HdrCurve:
    """Luma goes through the curve and chroma is scaled by its slope, which is exactly invertible on 4:2:0 planes."""

    transfer: int
    peak: float  # the clip's brightest luma

    def to_working(self, frame: Frame) -> Frame:
        luma = self._forward(frame.luma())
        chroma = frame.chroma()
        chroma *= self._slope(resize(luma, size_of(chroma)))
        return frame.with_planes(luma, chroma)

    def to_signal(self, frame: Frame) -> Frame:
        luma, chroma = frame.luma(), frame.chroma()
        chroma /= self._slope(resize(luma, size_of(chroma)))
        return frame.with_planes(self._backward(luma), chroma)

    @cached_property
    def _points(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Signals and their working values, continued straight below black and above the top."""
        gamma = (_nits(_SIGNALS, self.transfer) / _WHITE_NITS) ** (1 / 2.4)
        top = max(1.001, float(np.interp(self.peak, _SIGNALS, gamma)))
        # x / (1 + bx) leaves the knee with slope 1, and this b takes `top` to 1.
        over, bend = gamma.clip(_KNEE, top) - _KNEE, 1 / (1 - _KNEE) - 1 / (top - _KNEE)
        working = np.minimum(gamma, _KNEE) + over / (1 + bend * over) + np.maximum(gamma - top, 0)
        return np.r_[-0.1, _SIGNALS, 1.1], np.r_[-0.1, working, working[-1] + 0.1]

    @cached_property
    def _forward(self) -> _Table:
        return _Table(*self._points)

    @cached_property
    def _backward(self) -> _Table:
        return _Table(*self._points[::-1])

    @cached_property
    def _slope(self) -> _Table:
        """By working value. It is held still where the curve bends sharply: near black, and past the knee."""
        signals, working = self._points
        slopes = np.gradient(working, signals)
        return _Table(working, np.interp(working.clip(0.05, _KNEE), working, slopes))


class _Table:
    def __init__(self, inputs: NDArray[np.float64], outputs: NDArray[np.float64]) -> None:
        scale = (_STEPS - 1) / (inputs[-1] - inputs[0])
        self._placing = floats([scale, 0.5 - scale * inputs[0]])
        self._values = floats(np.interp(np.linspace(inputs[0], inputs[-1], _STEPS), inputs, outputs))

    def __call__(self, image: Floats) -> Floats:
        kernels.look_up(image.ravel(), self._placing, self._values, result := np.empty(image.size, np.float32))
        return result.reshape(image.shape)


def _nits(signal: NDArray[np.float64], transfer: int) -> NDArray[np.float64]:
    """The EOTFs of ITU-R BT.2100 for grey; HLG's on a 1000-nit display."""
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        light = 10000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    else:
        scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        light = 1000 * scene**1.2
    return np.asarray(light, np.float64)
