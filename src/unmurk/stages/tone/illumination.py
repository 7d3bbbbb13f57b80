"""The illumination map, as a bilateral grid (Chen et al. 2007): by place, and by a pixel's own level.

A pixel's light is that of the things around it which could be under the same light: those a few times brighter, which
may be paler, but not those far darker or far brighter. So the map follows strong edges, and leaves no halo at them.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from unmurk.filters import floats, lerp, ramp, resize, size_of, smooth
from unmurk.kernels.compiling import Floats
from unmurk.sampling import proxy_size
from unmurk.stages.tone.look import Curve

LEVELS = 21  # evenly spaced in the fourth root of I
_CELLS = 10 * 18
_LIGHT = floats(np.linspace(0, 1, LEVELS).clip(0.2) ** 4)
_LOG_LIGHT = np.log(_LIGHT)

# How many times brighter a thing is, as a logarithm, where it stops counting for a pixel's light; and how much darker.
_PALER, _DARKER = (1.2, 1.8), (0.7, 1.5)
_PALENESS = 6  # the power of the mean: pale things show the light better than dark ones
_PASSES = 3  # of smoothing, which makes about an eighth of the picture's height
_SHADOW_SHARE = 0.3  # of what there is to see: the light at this quantile is the one that the curve is chosen for
# Ranges of log light at which evening begins and is full: where it falls off gently, and where it changes at edges too.
_FALL_OFF, _APART = (0.6, 1.0), (1.6, 2.0)
_STEEPEST = 16  # log light across the picture: anything steeper is an edge
_LIT = 0.2  # log light above that of nearly all the picture
_WELL_LIT, _FULLY_SPARED = 0.6, 0.5  # a level of I, and the `shadows` from which what has it is left as it is
_FAINT = 0.04  # below about ten 8-bit levels, a place has too few of them to show anything
_LEAST_SLOPE = 0.2  # of a place's log gain times I against log I, so that no edge is flattened or reversed
_MOST_LIFT = 0.6  # a logarithm: beyond the curve's own gain, which has already brought the shadows up
_DETAIL = 0.02  # a relative contrast on the proxy: with much less, there is nothing to see but noise

_ABOVE = _LOG_LIGHT - _LOG_LIGHT[:, None]
_COUNTS = floats((1 - ramp(_ABOVE, *_PALER)) * (1 - ramp(-_ABOVE, *_DARKER)))
# Under so high a power a bright thing would outweigh its small count, so it counts as less bright too.
_AS_BRIGHT = floats(_LIGHT[:, None] * np.exp(_ABOVE * (1 - ramp(_ABOVE, *_PALER))))


@dataclass(frozen=True)
class Illumination:
    log_gain: Floats  # (rows, columns, levels): what evens the light
    well_lit: Floats  # (rows, columns): 1 near things that stand apart in full light, and need no gain

    @classmethod
    def of(cls, picture: Floats, usable: Floats, shadows: float) -> Illumination:
        """From a (3, h, w) proxy and its (h, w) mask. `shadows` is the share of the unevenness that goes."""
        light = picture.max(0).clip(1e-3, 1)
        rows, columns = proxy_size(size_of(light), _CELLS)
        size = max(2, rows), max(2, columns)
        place = np.sqrt(np.sqrt(_without_ramps(light))) * (LEVELS - 1)
        bins = np.maximum(1 - abs(place - np.arange(LEVELS, dtype=np.float32)[:, None, None]), 0) * usable
        calm = smooth(light)
        contrast = smooth(abs(calm - smooth(calm, 2, 2)), 2) / (calm + 0.02)
        visible = np.square(contrast / (contrast + _DETAIL)) * calm**4 / (calm**4 + _FAINT**4)
        counts, seen = (resize(each, size) for each in (bins, bins * visible))
        around, seen_around = smooth(counts, _PASSES), smooth(seen, _PASSES)
        total, weight = (np.einsum("kj,jyx->kyx", _COUNTS * power, around) for power in (_AS_BRIGHT**_PALENESS, 1))
        own = _LIGHT[:, None, None]
        log_light = np.log((total + 1e-4 * own**_PALENESS) / (weight + 1e-4)) / _PALENESS
        low, middle, high = _quantiles(log_light, seen, [0.1, _SHADOW_SHARE, 0.9])
        # Small things that are lit far above the rest are spared the gain, however even the rest is.
        evening = shadows * max(ramp(_fall_off(calm, visible * usable), *_FALL_OFF), ramp(high - low, *_APART))
        log_gain = evening * (middle - log_light) - (shadows - evening) * np.maximum(log_light - high - _LIT, 0)
        worth = np.einsum("kj,jyx->kyx", _COUNTS, seen_around) / (weight + 1e-3)
        lift = _MOST_LIFT * ramp(worth, 0.1, 0.4) + 1e-6
        log_gain = np.where(log_gain > 0, lift * np.tanh(log_gain / lift), log_gain)
        lit, half_lit = (smooth(resize(floats(light > level), size), 2) for level in (_WELL_LIT, _WELL_LIT / 2))
        # In a glow, which passes through every level, sparing the brightest would leave a ring around them.
        well_lit = ramp(lit, 0.02, 0.1) * ramp(lit / (half_lit + 1e-6), 0.5, 0.75) * min(1, shadows / _FULLY_SPARED)
        return cls(floats(np.moveaxis(_rising(log_gain), 0, -1)), floats(well_lit))

    def under(self, curve: Curve, share: float) -> Floats:
        """The gains for a `share` of the evening, lowered where `curve` would take the contrast of what is well lit."""
        log_gain, levels = share * self.log_gain, np.linspace(0, 1, 257, dtype=np.float32)[1:] ** 2
        unchanged = np.log(np.interp(_LIGHT, curve(levels), curve.toe(levels)) / (curve.toe(_LIGHT) + 1e-6) + 1e-6)
        spared = np.where(_LIGHT > _WELL_LIT, np.minimum(log_gain, unchanged), log_gain)
        return floats(np.exp(lerp(log_gain, spared, self.well_lit[..., None])))


def sliced(grid: Floats, picture: Floats) -> Floats:
    """A (rows, columns, levels) grid's (h, w) values at the pixels of a proxy."""
    place = np.sqrt(np.sqrt(picture.max(0).clip(0, 0.9999))) * (LEVELS - 1)
    level, maps = place.astype(np.intp)[None], resize(np.moveaxis(grid, -1, 0), size_of(picture))
    below, above = (np.take_along_axis(maps, index, 0)[0] for index in (level, level + 1))
    return floats(lerp(below, above, place - level[0]))


def _without_ramps(light: Floats) -> Floats:
    """A pixel on an edge between two lights has a level between theirs, and would carry the brighter one across it."""
    low, high = (floats(extreme(light, np.ones((7, 7), np.uint8))) for extreme in (cv2.erode, cv2.dilate))
    sharp = np.where(light * light > low * high, high, low)
    return floats(lerp(light, sharp, ramp(np.log(high / low), *_PALER)))


def _fall_off(light: Floats, weight: Floats) -> float:
    """The range of log light that gentle slopes add up to. Edges are the things' own (Land and McCann 1971)."""
    log_light = np.pad(np.log(light + 0.01), [(0, side % 2) for side in light.shape], "edge")
    steepest, inflow = _STEEPEST / light.size**0.5, np.zeros_like(log_light)
    for axis in (0, 1):
        slope = np.diff(log_light, axis=axis)
        inflow += np.diff(slope / (1 + (slope / steepest) ** 4), axis=axis, prepend=0, append=0)
    # Poisson's equation, which cosines solve at once.
    rows, columns = (2 * np.cos(np.pi * np.arange(side) / side) - 2 for side in inflow.shape)
    gentle = cv2.idct(cv2.dct(inflow) / floats(np.minimum(rows[:, None] + columns, -1e-4)))
    return float(
        np.ptp(_quantiles(floats(gentle[: len(light), : light.shape[1]][::2, ::2]), weight[::2, ::2], [0.05, 0.95]))
    )


def _quantiles(values: Floats, weights: Floats, shares: list[float]) -> NDArray[np.float64]:
    order = values.argsort(None)
    below = np.cumsum(weights.ravel()[order] + 1e-12, dtype=np.float64)
    return np.interp(shares, below / below[-1], values.ravel()[order])


def _rising(log_gain: Floats) -> Floats:
    """The nearest (levels, ...) log gains under which a brighter pixel stays brighter."""
    beyond = log_gain + (1 - _LEAST_SLOPE) * _LOG_LIGHT[:, None, None]
    both = np.maximum.accumulate(beyond) + np.minimum.accumulate(beyond[::-1])[::-1]
    return floats(log_gain + both / 2 - beyond)
