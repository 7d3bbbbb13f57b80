"""What one frame says of the water."""

from dataclasses import dataclass

import numpy as np

from unmurk.analysis.frame import Scene
from unmurk.filters import floats, mix_channels, resize, size_of
from unmurk.kernels.compiling import Floats
from unmurk.sampling import proxy_size
from unmurk.stages.water.distance import Depth
from unmurk.stages.water.lamp import Lamp, lit
from unmurk.stages.water.look import fit_look
from unmurk.stages.water.open_water import detail_of, find_open_water

_PIXELS = 54 * 96  # the same for every preset, so that they share their colours
_MURKY = 0.06  # the mean change by a look that has found plenty of water


@dataclass(frozen=True)
class Estimate:
    """A correction in the order of its steps."""

    lamp: Lamp
    look: Floats  # (3, 4)
    distance: Floats  # (7, h, w), see `Depth.correction`
    confidence: float = 0  # from 0 to 1: how sure that distance is


def sample_of(scene: Scene, gain: Floats | float = 1) -> Floats:
    """The small (3, h, w) picture that is surveyed."""
    return floats((resize(scene.picture, proxy_size(size_of(scene.picture), _PIXELS)) * gain).clip(0, 1))


def survey(picture: Floats, usable: Floats) -> tuple[Estimate, Depth]:
    """From a (3, h, w) sample, and a (1, ...) mask of any size that is 0 on overlays."""
    detail, counted = detail_of(picture), _counted(usable, picture)
    openness = find_open_water(picture, detail)
    lamp, evened = Lamp.of(picture, openness), picture
    if lamp.presence:
        gain, things = lamp.evening(picture)
        evened, counted = np.minimum(picture * gain, 1), _counted(counted * things[None], picture)
    look = fit_look(evened[:, counted], detail[counted], lamp.presence)
    corrected = mix_channels(look[:, :3], evened) + look[:, 3, None, None]
    depth = Depth.of(picture, (1 - openness) * counted * lit(picture.max(0)))
    # The less water the look has found to take out, the less of it distance can add.
    murk = min(1, abs(corrected - evened).mean() / _MURKY) * (1 - lamp.presence)
    return Estimate(lamp, look, floats(murk * depth.correction(corrected))), depth


def even_look(scene: Scene) -> Floats:
    """A frame's look for use with nothing that varies over the picture."""
    picture = sample_of(scene)
    detail, counted = detail_of(picture), _counted(scene.usable, picture)
    lamp = Lamp.of(picture, find_open_water(picture, detail))
    return fit_look(picture[:, counted], detail[counted], lamp.presence)


def _counted(usable: Floats, picture: Floats) -> np.typing.NDArray[np.bool]:
    share = resize(usable[0], size_of(picture))
    return np.greater_equal(share, 0.7 * share.max())
