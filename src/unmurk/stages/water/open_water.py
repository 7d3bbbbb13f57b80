"""Open water: where there is nothing to see, and which must stay blue."""

import numpy as np

from unmurk.filters import floats, lerp, ramp, smooth
from unmurk.kernels.compiling import Floats


def find_open_water(samples: Floats) -> Floats:
    """(N, h, w) in [0, 1], from (N, 3, h, w) R'G'B': 1 where the picture is blue or cyan and has no detail.

    Detail fades with the transmission, so this is where the transmission is about 0. A dark channel would not do
    here: it takes pale sand for water.
    """
    red, green, blue = samples.swapaxes(0, 1)
    grey = (green + blue) / 2
    detail = smooth(abs(grey - smooth(grey)), 2)
    blueness = ramp(blue / (green + 0.01), 0.75, 0.95) * ramp(blue - red, 0.08, 0.2)
    return floats((1 - ramp(detail, 0.0015, 0.005)) * blueness)


def keep_water_blue(look: Floats, pixels: Floats, openness: Floats) -> Floats:
    """Bend a (3, 4) look until the open water keeps enough of its blue, and the more the more of it there is.

    It takes (N, 3, P) pixels and their (N, P) openness. The change goes by each colour's likeness to the water's, and
    not by place, so that fish get no halo.
    """
    share, wet = openness.mean(), openness.ravel()
    rows = np.r_[pixels.swapaxes(0, 1).reshape(3, -1), np.ones((1, len(wet)), np.float32)]
    water = (rows * wet).sum(1) / (wet.sum() + 1e-6)
    result = look[:, :3] @ water[:3] + look[:, 3]
    lack = max(0, (0.3 + 0.7 * share) * (water[2] - water[0]) - (result[2] - result[0]))
    red, blue = result[0] - lack / 2, result[2] + lack / 2
    wanted = np.array([red, max(result[1], lerp(red, blue, 0.45)), blue])  # less green would be violet
    wanted += lerp(result.mean(), water[:3].mean(), share) - wanted.mean()
    return floats(look + np.outer((wanted - result) * ramp(share, 0.01, 0.08), _likeness(rows, wet, water)))


def _likeness(rows: Floats, wet: Floats, water: Floats) -> Floats:
    """The (4,) linear function of (R', G', B', 1) that is 1 on open water and as near to 0 elsewhere as it can be."""
    weight = wet / (wet.mean() + 1e-6) + (1 - wet) * (1 - wet.mean())
    moments = np.einsum("in,jn->ij", rows * weight, rows) / len(wet)
    line = np.linalg.solve(moments + np.diag([0.01, 0.01, 0.01, 1e-6]), water)
    return floats(line / max(0.5, line @ water))
