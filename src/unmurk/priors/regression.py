"""Turn a wanted change of a picture into smooth gains and offsets. No pixel is copied, so nothing can ghost."""

import numpy as np

from unmurk.filters import resize, size_of, smooth, weighted_smooth
from unmurk.kernels.compiling import Floats

_WINDOWS = 30  # across a square picture
_FLAT = 3e-4  # in a window with less variance than this, a gain cannot be told from an offset
_FLAT_LIGHT, _GAIN, _DARK = 2e-3, 0.7, 0.1  # the same for light; the share of it that is a gain, above this level


def local_affine(wanted: Floats, picture: Floats, weight: Floats, *, of_light: bool = False) -> tuple[Floats, Floats]:
    """Smooth maps a and b for which a · picture + b is nearest to `wanted`, for (..., C, h, w) and (..., 1, h, w).

    The guided filter (He et al. 2013) with weights: a = cov(picture, wanted) / (var(picture) + ε) in each window.
    A change `of_light` is mostly a gain, so ε then draws a towards that and not towards 0.
    """
    size = size_of(picture)
    step = max(1, round((size[0] * size[1]) ** 0.5 / _WINDOWS))
    coarse = max(1, size[0] // step), max(1, size[1] // step)
    total = smooth(resize(weight, coarse), 2) + 1e-6
    weighted = picture * weight
    mean, mean_wanted, square, product = (
        smooth(resize(term, coarse), 2) / total
        for term in (weighted, wanted * weight, weighted * picture, weighted * wanted)
    )
    flat, prior = (_FLAT_LIGHT, _GAIN * mean * mean_wanted / (mean**2 + _DARK**2)) if of_light else (_FLAT, 0)
    slope = (product - mean * mean_wanted + flat * prior) / (np.maximum(square - mean**2, 0) + flat)
    return resize(smooth(slope, 2), size), resize(smooth(mean_wanted - slope * mean, 2), size)


def gain_and_offset(change: Floats, picture: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """The maps that add `change` to `picture`: `local_affine`, with what that misses in a finer offset."""
    slope, offset = local_affine(change, picture, weight, of_light=True)
    return slope + 1, offset + weighted_smooth(change - offset - slope * picture, weight, 8)
