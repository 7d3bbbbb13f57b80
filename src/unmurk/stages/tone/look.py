"""Brighten a frame: X̃ = R ⊗ T(m · I), with a local gain m that evens the light, and one curve T that cannot clip."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unmurk.filters import floats, size_of
from unmurk.frames import ColourMatrix, Frame
from unmurk.kernels import tone as kernels
from unmurk.kernels.compiling import Floats
from unmurk.stages.grade.grade import Grade

DISPLAY_GAMMA = 2.2
# Shadows reach this many times the black, and this many times the tint's blue further, which cameras amplify most.
_SHADOW, _TINTED = 3, 12
_FADING = 0.08  # of the colour, along a long shoulder: colour that keeps its strength there looks painted on
_LEVELS = (np.arange(8192, dtype=np.float32) + 0.5) / 8191.5


class Curve(NamedTuple):
    """T(I) = (k x / (1 + (kᵖ − 1) xᵖ)^(1/p))^γ, with x = ⁴√(I⁴ + b⁴) − b scaled to keep 1 at 1.

    Black stays black and white stays white. It is a plain gain up to a shoulder, since a gamma alone looks milky.
    """

    black: Floats  # b: the level that becomes black, softly
    gain: Floats  # k
    knee: Floats  # p: at 4 the shoulder is short; at 1 it is long, and keeps lamps apart from what they light
    gamma: Floats

    def __call__(self, light: Floats) -> Floats:
        return np.exp(self.before_gamma(self.toe(light) / self.toe(np.ones_like(self.black)))[0] * self.gamma)

    def toe(self, light: Floats) -> Floats:
        return np.sqrt(np.sqrt(np.square(np.square(light)) + self.black**4)) - self.black

    def before_gamma(self, x: Floats) -> tuple[Floats, Floats]:
        """log T / γ, and the factor by which the shoulder has lowered the contrast."""
        lifted = np.log(np.maximum(x * self.gain, 1e-6))
        # A gain below 1 dims white too.
        flattening = 1 + np.exp(lifted * self.knee) * np.maximum(1 - self.gain**-self.knee, 0)
        return lifted - np.log(flattening) / self.knee, flattening


@dataclass(frozen=True)
class Look:
    """How a frame is brightened."""

    curve: Curve  # each (1,)
    local: Floats  # (rows, columns, levels): m, by place and by the fourth root of I
    balance: Floats  # (3,): each channel's gamma is the curve's times 1 + balance
    tint: Floats  # (2,): the chroma to take out of shadows
    purple: float  # the most by which shadows' red and blue are first lowered to their green
    grey: float  # chroma well below this is dropped
    saturation: float
    pedestal: float  # the part of the curve's black that is taken from each channel; the rest scales all three
    floor: float  # the least gain of what is lit
    grey_in_black: float = 0  # added to `grey` where there is hardly any light
    believed: float = 0  # the share of that which a warm colour is spared

    def applied(self, frame: Frame, luma: Floats, chroma: Floats, grade: Grade | None = None) -> Frame:
        """`frame` with the picture of float planes that have its subsampling, and may be padded below and beside."""
        result, black, (rows, columns) = frame.blank(), float(self.curve.black[0]), size_of(chroma)
        assert luma.shape[1] >= frame.size[0] and luma.shape[2] >= frame.size[1]
        assert size_of(luma) == (rows * frame.subsampling[0], columns * frame.subsampling[1])
        edge = _SHADOW * black + _TINTED * abs(float(self.tint[0])) + 1e-4
        terms = kernels.Terms(
            *floats([black, self.pedestal, edge, self.purple, self.grey, self.grey_in_black, self.believed, self.floor])
        )
        for_chroma, for_luma = self._tables(edge, frame.matrix)
        grid, store = floats(self.local / self.curve.toe(floats(1))), result.storing()
        down, across = (
            floats(((np.arange(count) + 0.5) * cells / shown - 0.5).clip(0, cells - 1))
            for count, cells, shown in zip((rows, columns), grid.shape, size_of(frame.stored_chroma), strict=False)
        )
        colours, shared = self._colours(frame.matrix), np.empty((2, rows, columns), np.float32)
        grading = grade.for_kernels(frame.matrix, (rows, columns)) if grade else None
        kernels.brighten_chroma(
            luma[0],
            chroma,
            colours,
            terms,
            grid,
            down,
            across,
            for_chroma,
            store[1],
            result.stored_chroma,
            shared,
            for_luma,
            grading,
        )
        kernels.brighten_luma(luma[0], shared, terms, for_luma, store[0], result.stored_luma[0], grading)
        return result

    def _tables(self, shadow_edge: float, matrix: ColourMatrix) -> tuple[Floats, Floats]:
        """T(x) / x by level of x, for R, G and B, and for luma. As gains, tables leave no steps."""
        curve = self.curve
        lifted, flattening = curve.before_gamma(_LEVELS)
        # Shadows have lost their tint already, and the balance would give them its opposite.
        lit = 1 - 1 / (1 + np.square(np.square((_LEVELS + curve.black) / shadow_edge)))
        gains = np.exp(lifted * curve.gamma * (1 + self.balance[:, None] * lit)) / _LEVELS
        fading = _FADING * (4 / curve.knee - 1) * (1 - 1 / flattening)
        return floats((gains * (self.saturation * (1 - fading))).T), floats(
            (matrix.from_rgb[0, :, None] * gains).sum(0)
        )

    def _colours(self, matrix: ColourMatrix) -> Floats:
        """The kernel's (7, 3) rows. Its tint is the part of the look's that is not purple."""
        from_chroma, to_chroma = matrix.to_rgb[:, 1:], matrix.from_rgb[1:]
        rgb = from_chroma @ self.tint
        rgb[::2] -= min(max(min(rgb[0], rgb[2]) - rgb[1], 0), self.purple)
        left = to_chroma @ rgb
        return floats([*matrix.to_rgb, from_chroma @ left, left @ to_chroma / (left @ left + 1e-12), *to_chroma])
