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

LEVELS = 21  # evenly spaced in the fourth root of I
_CELLS = 10 * 18
_LIGHT = floats(np.linspace(0, 1, LEVELS).clip(0.2) ** 4)
_LOG_LIGHT = np.log(_LIGHT)

# How many times brighter a thing is, as a logarithm, where it stops counting for a pixel's light; and how much darker.
_PALER, _DARKER = (1.2, 1.8), (0.7, 1.5)
_PALENESS = 6  # the power of the mean: pale things show the light better than dark ones
_PASSES = 3  # of smoothing, which makes about an eighth of the picture's height
_SHADOW_SHARE = 0.3  # of what there is to see: the light at this quantile is the one that the curve is chosen for
_EVEN, _UNEVEN = 0.9, 1.5  # ranges of log light: pale and dark things alone give the first, and one lamp the second
_LIT = 0.2  # log light above that of nearly all the picture
_FAINT = 0.04  # below about ten 8-bit levels, a place has too few of them to show anything
_LEAST_SLOPE = 0.2  # of a place's log gain times I against log I, so that no edge is flattened or reversed
_MOST_LIFT = 0.6  # a logarithm: beyond the curve's own gain, which has already brought the shadows up
_DETAIL = 0.02  # a relative contrast on the proxy: with much less, there is nothing to see but noise

_ABOVE = _LOG_LIGHT - _LOG_LIGHT[:, None]
_COUNTS = floats((1 - ramp(_ABOVE, *_PALER)) * (1 - ramp(-_ABOVE, *_DARKER)))


@dataclass(frozen=True)
class Illumination:
    log_gain: Floats  # (rows, columns, levels): what evens the light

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
        total, weight = (np.einsum("kj,jyx->kyx", _COUNTS * power, around) for power in (_LIGHT**_PALENESS, 1))
        own = _LIGHT[:, None, None]
        log_light = np.log((total + 1e-4 * own**_PALENESS) / (weight + 1e-4)) / _PALENESS
        low, middle, high = _quantiles(log_light, seen, [0.1, _SHADOW_SHARE, 0.9])
        # Small things that are lit far above the rest are spared the gain, however even the rest is.
        evening = shadows * ramp(high - low, _EVEN, _UNEVEN)
        log_gain = evening * (middle - log_light) - (shadows - evening) * np.maximum(log_light - high - _LIT, 0)
        worth = np.einsum("kj,jyx->kyx", _COUNTS, seen_around) / (weight + 1e-3)
        lift = _MOST_LIFT * ramp(worth, 0.1, 0.4) + 1e-6
        log_gain = np.where(log_gain > 0, lift * np.tanh(log_gain / lift), log_gain)
        return cls(floats(np.moveaxis(_rising(log_gain), 0, -1)))

    def at(self, picture: Floats) -> Floats:
        """The (h, w) gain of each pixel of a proxy."""
        place = np.sqrt(np.sqrt(picture.max(0).clip(0, 0.9999))) * (LEVELS - 1)
        level, maps = place.astype(np.intp)[None], resize(np.moveaxis(self.log_gain, -1, 0), size_of(picture))
        below, above = (np.take_along_axis(maps, index, 0)[0] for index in (level, level + 1))
        return floats(np.exp(below + (place - level[0]) * (above - below)))


def _without_ramps(light: Floats) -> Floats:
    """A pixel on an edge between two lights has a level between theirs, and would carry the brighter one across it."""
    low, high = (floats(extreme(light, np.ones((5, 5), np.uint8))) for extreme in (cv2.erode, cv2.dilate))
    sharp = np.where(light * light > low * high, high, low)
    return floats(lerp(light, sharp, ramp(np.log(high / low), *_PALER)))


def _quantiles(values: Floats, weights: Floats, shares: list[float]) -> NDArray[np.float64]:
    order = values.argsort(None)
    below = np.cumsum(weights.ravel()[order] + 1e-12, dtype=np.float64)
    return np.interp(shares, below / below[-1], values.ravel()[order])


def _rising(log_gain: Floats) -> Floats:
    """The nearest (levels, ...) log gains under which a brighter pixel stays brighter."""
    beyond = log_gain + (1 - _LEAST_SLOPE) * _LOG_LIGHT[:, None, None]
    both = np.maximum.accumulate(beyond) + np.minimum.accumulate(beyond[::-1])[::-1]
    return floats(log_gain + both / 2 - beyond)
