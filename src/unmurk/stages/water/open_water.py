"""Open water: where there is nothing to see, and which must keep its colour."""

import numpy as np

from unmurk.filters import floats, lerp, ramp, smooth
from unmurk.kernels.compiling import Floats

# Mean detail at which open water ends and things begin. A murky green floor is often nearly as smooth as water.
_BLUE_DETAIL, _GREEN_DETAIL = (0.001, 0.004), (0.0005, 0.0012)
_MURK_DETAIL = 0.003, 0.006  # murk may have a gradient and a codec's blocks
_GREENS = floats([[-0.5, 1, -0.5], [0.0, 1, -1]])  # against pink, and against blue
_SPREADS = 2  # standard deviations of the murk's colour that must stay on its own side of grey
_LEAST_COLOUR = 0.22  # the share of its colour that a small patch of water keeps


def detail_of(picture: Floats) -> Floats:
    """(h, w): the mean size of the fine detail around each place in a (3, h, w) R'G'B' picture."""
    grey = picture[1:].mean(0)
    return smooth(abs(grey - smooth(grey)), 2)


def find_open_water(picture: Floats, detail: Floats) -> Floats:
    """In [0, 1], from (3, ...) R'G'B' and its detail: 1 where the picture has lost red and has no detail.

    Detail fades with the transmission, so this is where the transmission is about 0. A dark channel would not do
    here: it takes pale sand for water.
    """
    red, green, blue = picture
    things = lerp(ramp(detail, *_GREEN_DETAIL), ramp(detail, *_BLUE_DETAIL), ramp(blue / (green + 0.01), 0.75, 0.95))
    return floats((1 - things) * ramp(np.maximum(green, blue) - red, 0.08, 0.2))


def without_overshoot(look: Floats, pixels: Floats, detail: Floats) -> Floats:
    """A (3, 4) look with enough of the input's colour left that no part of a green murk is turned pink or blue.

    It takes (3, P) pixels and their (P,) detail.
    """
    murk = (1 - ramp(detail, *_MURK_DETAIL)) * ramp(np.ptp(pixels, axis=0), 0.05, 0.1) + 1e-6
    weight, colours = murk / murk.sum(), np.r_[pixels, np.ones_like(pixels[:1])]
    had = np.maximum(_GREENS @ (pixels * weight).sum(1), 0)
    left = np.einsum("ac,cp->ap", _GREENS @ look, colours)
    mean = (left * weight).sum(1)
    lack = np.maximum(_SPREADS * np.sqrt((np.square(left - mean[:, None]) * weight).sum(1)) - mean, 0)
    share = (lack / (lack + had + 1e-6)).max() * ramp(had.min(), 0.03, 0.06) * ramp(murk.mean(), 0.15, 0.45)
    change = np.eye(3, 4) - look
    return floats(look + (change - change.mean(0)) * share)


def keep_water(look: Floats, pixels: Floats, openness: Floats) -> Floats:
    """Bend a (3, 4) look until the open water keeps enough of its colour, and the more the more of it there is.

    It takes (3, P) pixels and their (P,) openness. The change goes by each colour's likeness to the water's, and not
    by place, so that fish get no halo.
    """
    share, rows = openness.mean(), np.r_[pixels, np.ones((1, len(openness)), np.float32)]
    water = (rows * openness).sum(1) / (openness.sum() + 1e-6)
    result, colour = look @ water, water[:3] - water[:3].mean()
    kept = lerp(_LEAST_COLOUR, 1, share)
    wanted = result + colour * max(0, kept - result @ colour / (colour @ colour + 1e-6))
    # With less green than this it would be violet or pink.
    wanted[1] = max(wanted[1], wanted[0] + min(0.45 * max(0, wanted[2] - wanted[0]), water[1] - water[0]))
    wanted[0] = min(wanted[0], wanted[1] - kept / 2 * (water[1] - water[0]))
    wanted += lerp(result.mean(), water[:3].mean(), share) - wanted.mean()
    return floats(look + np.outer((wanted - result) * ramp(share, 0.01, 0.08), _likeness(rows, openness, water)))


def _likeness(rows: Floats, wet: Floats, water: Floats) -> Floats:
    """The (4,) linear function of (R', G', B', 1) that is 1 on open water and as near to 0 elsewhere as it can be."""
    weight = wet / (wet.mean() + 1e-6) + (1 - wet) * (1 - wet.mean())
    moments = np.einsum("in,jn->ij", rows * weight, rows) / len(wet)
    line = np.linalg.solve(moments + np.diag([0.01, 0.01, 0.01, 1e-6]), water)
    return floats(line / max(0.5, line @ water))
