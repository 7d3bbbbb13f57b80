"""A lamp's pool of light, and the black beyond it."""

from dataclasses import dataclass

import cv2
import numpy as np

from unmurk.filters import floats, ramp, resize, size_of, smooth
from unmurk.kernels.compiling import Floats
from unmurk.sampling import proxy_size

_CELLS = 18 * 32
_BLACK = 0.035, 0.09  # up to the first level there is only noise, and from the second a scene
_FALL_OFF = 2.2, 3.0  # the pool's level over the rim's: daylight and pale sand seldom reach the first
_BELOW_TOP = 0.2, 0.35  # of the height: daylight comes from above
_SMOOTH = 0.66, 0.78  # the share of the picture's contrast that is in the light, and not in its things
_BACKSCATTER = 1.2, 1.5  # times the pool's share of blue
_EVENED = 0.75  # the share of the fall-off that goes, in stops: with all of it gone a scene looks flat
_MOST_GAIN = 2.5
_POOL = 0.9  # the quantile of the light that is the pool's own level
_TOE = 0.004  # one 8-bit level


def lit(level: Floats) -> Floats:
    """0 where a level is black, and 1 where there is enough light to correct."""
    return floats(ramp(level, *_BLACK))


@dataclass(frozen=True)
class Lamp:
    presence: float  # from 0 to 1: how surely the light is a lamp's
    level: float  # in its pool
    blueness: float  # blue over green there

    @classmethod
    def of(cls, picture: Floats, openness: Floats) -> Lamp:
        """From a (3, h, w) picture and its (h, w) open water, which is daylit if it is bright."""
        cells, light, blueness = _light_on(picture)
        rim, level = np.quantile(light, [1 - _POOL, _POOL])
        pool = light >= level
        cues = (
            ramp(level / rim, *_FALL_OFF),
            1 - ramp(resize(openness, size_of(light))[pool].mean(), 0.1, 0.4),
            ramp((np.nonzero(pool)[0].mean() + 0.5) / len(light), *_BELOW_TOP),
            ramp(np.log(light).std() / (np.log(cells).std() + 1e-6), *_SMOOTH),
        )
        return cls(float(np.prod(cues)), float(level), float(np.quantile(blueness[pool], 0.25)))

    def evening(self, picture: Floats) -> tuple[Floats, Floats]:
        """The (h, w) gain that lifts the pool's rim towards its middle, and a map that is 0 in backscatter.

        Backscatter is the lit water itself. It is bluer than the floor, and gain would only make it a fog.
        """
        _, light, blueness = _light_on(picture)
        things = 1 - self.presence * ramp(blueness / self.blueness, *_BACKSCATTER)
        gain = np.minimum(np.maximum(self.level / light, 1) ** (_EVENED * self.presence), _MOST_GAIN)
        gain, things = resize(smooth(floats([1 + (gain - 1) * lit(light), things]), 2), size_of(picture))
        return gain, things


def _light_on(picture: Floats) -> tuple[Floats, Floats, Floats]:
    """In a few hundred cells: the picture's level, the smooth light on it, and that light's blue over green.

    Small dark things and then small bright ones are left out of the light, so that they get no halo.
    """
    colours = resize(picture, proxy_size(size_of(picture), _CELLS)).clip(_TOE)
    light = cells = colours.max(0)
    for operation in cv2.MORPH_CLOSE, cv2.MORPH_OPEN:
        light = cv2.morphologyEx(light, operation, np.ones((3, 3), np.uint8))
    light, green, blue = smooth(floats([light, *colours[1:]]), 4)
    return cells, light, blue / green
