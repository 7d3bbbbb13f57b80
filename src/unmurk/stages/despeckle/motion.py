"""The motion of the scene behind the particles."""

import cv2
import numpy as np
from numpy.typing import NDArray

from unmurk.analysis.flow import dis_flow
from unmurk.filters import floats, lerp, ramp, resize, size_of, smooth, weighted_smooth
from unmurk.kernels.compiling import Floats, Plane
from unmurk.sampling import proxy_size

_PIXELS = 180 * 320
_SPOT, _BLOB = 0.012, 0.03  # of the picture's mean side: most particles, and the nearest ones
_CELL = 4  # pixels
_SOLID = 0.003, 0.007  # the detail that is left of dense snow once it is opened, and of a bare floor


def scene_of(grey: NDArray[np.uint8]) -> Floats:
    """A small (h, w) picture in [0, 1] with its bright spots opened away."""
    return resize(opened(grey, _SPOT), proxy_size(size_of(grey), _PIXELS)) / 255


def scene_flow(scene: Floats, other: Floats) -> Floats:
    """The (2, h, w) flow from one such picture to another.

    In open water there is only snow to follow, so the motion of the nearest solid things is carried on there.
    """
    size = size_of(scene)
    cells = max(1, size[0] // _CELL), max(1, size[1] // _CELL)
    flow = resize(dis_flow(scene, other, stride=5, finest_level=0, refinements=3), cells)
    flow = floats([cv2.medianBlur(axis, 5) for axis in flow])
    plain = opened(scene, _BLOB)
    solid = floats(ramp(smooth(resize(abs(plain - smooth(plain, 2, 2)), cells), 4), *_SOLID))
    around = weighted_smooth(flow, solid, 8, 4, prior=0.002)
    return resize(lerp(around, flow, solid), size)


def opened(grey: Plane, share: float) -> Plane:
    """Without bright things narrower than two thirds of this share of the mean side."""
    width = 2 * round(share * grey.size**0.5 / 3) + 1
    return cv2.morphologyEx(grey, cv2.MORPH_OPEN, np.ones((width, width), np.uint8))
