"""Tell particles from the scene, and from small animals.

A particle is a small bright spot that most of the frames around it lack. It only adds light, whereas noise, a failed
alignment and a moving animal take as much away nearby. A fish is larger or has a colour of its own, an antenna is
longer, and a fin joins something that is as bright or that moves.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from unmurk.filters import floats, resize, size_of, smooth
from unmurk.kernels.compiling import Floats, Plane
from unmurk.stages.despeckle.motion import opened

type Grey = NDArray[np.uint8]

_FAINTEST = 5  # 8-bit levels
_SURE, _PART = 4.0, 1.8  # times the mismatch: somewhere in a particle, and in all of it
_LONGEST, _LARGEST = 0.065, 0.034  # of the picture's mean side: the second is that of a square of the same area
_BODY = 0.04  # of that side too: see `opened`
_STICKS_OUT, _JOINED = 0.6, 0.35  # of a fin's height: how far it is above what is behind it, and above its body
_AS_BRIGHT = 0.2  # of a spot's height
_MOST_PASSING = 0.1  # the share of a spot's surroundings that may be as bright and as new: more is the rest of a fish
_MOST_UNREST = 0.28  # of a spot's height: how much its surroundings may change from frame to frame
_MOST_COLOUR = 0.06  # of chroma


def find_spots(grey: Grey, aligned: Sequence[Grey]) -> tuple[Plane, NDArray[np.bool], Floats]:
    """From a picture and four aligned ones: a map of spots' labels, which N labels may be particles by their size
    and surroundings, and their (N, 2) centres, x then y."""
    darkest, lower, upper = _darkest_three(aligned)
    cells = max(1, grey.shape[0] // 4), max(1, grey.shape[1] // 4)
    darker = resize(np.square(cv2.subtract(lower, grey), dtype=np.uint16), cells)
    mismatch = resize(np.sqrt(2 * smooth(darker, 4)), size_of(grey))
    excess = cv2.subtract(grey, upper)
    spots = excess > _PART * mismatch + _FAINTEST
    count, labels, boxes, centres = cv2.connectedComponentsWithStats(spots.view(np.uint8))
    side = grey.size**0.5
    small = (np.hypot(boxes[:, 2], boxes[:, 3]) <= _LONGEST * side) & (boxes[:, 4] <= (_LARGEST * side) ** 2)

    def means(values: Plane, owners: Plane, weights: Floats | None = None) -> Floats:
        total = np.bincount(owners, values if weights is None else values * weights, count)
        return total / (np.bincount(owners, weights, count) + 1e-6)

    inner = np.flatnonzero(spots)
    owners, heights = labels.take(inner), excess.take(inner).astype(np.float32)
    sure = means(heights > _SURE * mismatch.take(inner) + 2 * _FAINTEST, owners) > 0
    level, height = means(grey.take(inner), owners, heights), means(heights, owners, heights)

    grown = cv2.dilate(labels.astype(np.float32), np.ones((5, 5), np.uint8))
    ring = np.flatnonzero((grown > 0) & ~spots)
    owners, own = grown.take(ring).astype(np.intp), grey.take(ring)
    body = opened(grey, _BODY)
    sticks_out = means(body.take(inner), labels.take(inner)) < level - _STICKS_OUT * height
    attached = sticks_out & (means(body.take(ring) > (level - _JOINED * height)[owners], owners) > 0)
    passing = (own > (level - _AS_BRIGHT * height)[owners]) & (own > lower.take(ring) + (_STICKS_OUT * height)[owners])
    attached |= means(passing, owners) > _MOST_PASSING
    # The brightest of the others is left out: it may be this particle at another time.
    spread = upper.take(ring) - np.minimum(own, darkest.take(ring))
    restless = means(spread, owners) > _MOST_UNREST * height
    return labels, sure & small & ~attached & ~restless, floats(centres)


def is_pale(own: Floats, behind: Floats) -> NDArray[np.bool]:
    """Whether each of (2, N) chroma values lies between grey and that of the scene behind it."""
    share = ((own * behind).sum(0) / (np.square(behind).sum(0) + 1e-6)).clip(0, 1)
    return np.less(floats(np.hypot(*(own - share * behind))), _MOST_COLOUR)


def cover_of(chosen: NDArray[np.bool]) -> Grey:
    """From 0 to 255: how much of each pixel is replaced. A particle's blurred edge reaches beyond what was found."""
    grown = cv2.dilate(chosen.view(np.uint8) * np.uint8(255), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    return np.asarray(cv2.blur(grown, (3, 3)), np.uint8)


def _darkest_three(four: Sequence[Grey]) -> tuple[Grey, Grey, Grey]:
    lows, highs = ([pick(*four[:2]), pick(*four[2:])] for pick in (np.minimum, np.maximum))
    one, other = np.maximum(*lows), np.minimum(*highs)
    return np.minimum(*lows), np.minimum(one, other), np.maximum(one, other)
