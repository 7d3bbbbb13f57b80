"""From an estimate to one frame's maps of colour matrices."""

import cv2
import numpy as np

from unmurk.filters import floats, mix_channels, resize, size_of, smooth
from unmurk.kernels.compiling import Floats
from unmurk.stages.correction import IDENTITY
from unmurk.stages.water.distance import calmed
from unmurk.stages.water.lamp import lit
from unmurk.stages.water.survey import Estimate

_UNSURE_GAIN = 1.2  # fine detail is only a part of a far thing's contrast, so it gets more
_EDGE = 0.065  # a step of this height over two proxy pixels is an outline, and no texture
_BLANK = 0.003  # less detail than this is open water's noise
_KNEE = 0.04  # the width of the roll-off into black and into white


def adapted_maps(estimate: Estimate, picture: Floats) -> Floats:
    """(3, 4, h, w) maps for a (3, h, w) picture.

    As far as distance is unsure, light and shade keep the even correction, and only faint detail gets distance's gain.
    A lamp may swing, so its pool is found in each frame anew.
    """
    distance = resize(estimate.distance, size_of(picture))
    sure, more = estimate.confidence, distance[0]
    fine, around = _UNSURE_GAIN * (1 - sure) * np.maximum(more, 0), picture
    if fine.any():
        faint, around = _faint_detail(calmed(estimate.look), picture)
        fine *= faint
    maps = estimate.look[..., None, None] + calmed(estimate.look)[..., None, None] * (sure * more + fine)
    maps[:, 3] += sure * distance[1:4] + distance[4:] - fine * around
    seen = lit(smooth(picture.max(0), 4, 2))  # black has only noise to show
    if estimate.lamp.presence > 0.01:
        gain, things = estimate.lamp.evening(picture)
        maps[:, :3] *= gain
        seen *= things
    if seen.min() < 1:
        maps = IDENTITY + seen * (maps - IDENTITY)
    return _rolled_off(floats(maps), picture)


def _faint_detail(look: Floats, picture: Floats) -> tuple[Floats, Floats]:
    """An (h, w) weight that is 0 in open water and at edges, which would get a halo; and the look's smooth result."""
    even = mix_channels(look[:, :3], picture) + look[:, 3, None, None]
    around = smooth(even, 2)
    step = cv2.morphologyEx(smooth(around.mean(0)), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    energy = smooth(np.square(even - around).mean(0), 2)
    return smooth(energy / (energy + _BLANK**2) / (1 + np.square(np.square(step / _EDGE)))), around


def fixed_maps(look: Floats, picture: Floats) -> Floats:
    """The same for a (3, 4) look that gives a colour one result everywhere."""
    return _rolled_off(look[..., None, None] * np.ones_like(picture[0]), picture)


def _rolled_off(maps: Floats, picture: Floats) -> Floats:
    """With a smooth offset that brings whole areas back from beyond black or white, so that their detail survives.

    It never lifts a shadow above what it was before, nor dims a highlight below it.
    """
    result, before = smooth(np.einsum("ijyx,jyx->iyx", maps[:, :3], picture) + maps[:, 3]), smooth(picture)
    toe, shoulder = np.maximum(_KNEE - result, 0), np.maximum(result - 1 + _KNEE, 0)
    maps[:, 3] += np.minimum(toe**2 / (toe + _KNEE), np.maximum(before - result, 0))
    maps[:, 3] -= np.minimum(shoulder**2 / (shoulder + _KNEE), np.maximum(result - before, 0))
    return maps
