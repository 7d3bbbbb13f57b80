"""Smooth the steps that rounding and a codec have cut into a sky or a wall, where a gain would make them show."""

import numpy as np

from unmurk.analysis.noise import PIXELS, dithered
from unmurk.analysis.planes import Planes
from unmurk.filters import double, halve, ramp, resize, size_of, smooth
from unmurk.kernels.compiling import Floats
from unmurk.stages.denoise.octaves import detail_energy, shrunk

_STEP = 1 / 219  # one 8-bit level
_FLAT = 0.6 * _STEP  # a place that departs from a smooth surface by less holds nothing but steps
_SHOWS = (1.5, 3)  # gains


def without_steps(planes: Planes, noise: Floats, gain: Floats) -> Planes:
    """`noise` is one frame's (8, H / 4, W / 4) variances, and `gain` a small map of the brightening to come."""
    wanted = resize(1 - dithered(noise[PIXELS, ::4, ::4]), size_of(gain)) * ramp(gain, *_SHOWS)
    if wanted.max() < 0.05:
        return planes
    half, cells = planes.half_luma, planes.cell_luma
    # Steps lie the further apart the larger a frame is.
    uneven = cells - smooth(smooth(cells, 2), 3, 2 + len(cells[0]) // 135)
    energy = np.square(uneven) + detail_energy(half, cells) + halve(detail_energy(planes.luma, half))
    share = resize(wanted, size_of(cells)) / (1 + np.square(np.square(smooth(energy, 2) / _FLAT**2)))
    removed = half - shrunk(half, cells, share, share * uneven)
    return Planes(shrunk(planes.luma, half, double(share), removed), planes.chroma)
