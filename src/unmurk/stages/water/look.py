"""A look is the correction that is even over the picture: the (3, 4) matrix from (R', G', B', 1) to R'G'B'."""

import numpy as np

from unmurk.filters import floats, lerp, ramp
from unmurk.frames import BT709_FLOATS
from unmurk.kernels.compiling import Floats
from unmurk.stages.water.lamp import lit
from unmurk.stages.water.open_water import find_open_water, keep_water, without_overshoot

_ENDS = 0.0002, 0.9987  # the quantiles that are taken for the veil and for white
_BLUE_IN_RED = 0.35  # of the green that red borrows: so much blue is taken off, or blue things would turn violet
_MOST_GAIN = 3.5  # more would bring out the codec's blocks
_MOST_RED_GAIN = 2.5  # times that of the others
_MOST_OVERSHOOT = 1.2  # how far past white the brightest things may go for the sake of the mid-tones
_TO_MID_GREY = 0.3  # the share of the way that the stretched mean is moved
_KEPT_LEVEL, _USUAL_LEVEL = 0.3, 0.55  # so that a dim scene stays dimmer than a bright one
_TO_NEUTRAL = 0.25  # the share of the mean colour that is taken for a cast even after the stretch
_CALMING = 0.08  # colour is divided by this power of the gain, or a strong stretch would be garish
_PALEST = 0.1  # the quantile of things that is taken to be grey: sediment is olive itself
_UNSURE_CAST = 0.7  # the share of a cast that goes where no pool shows that it is a lamp's, or by borrowing
_MOST_LAMP_CAST = 1.6  # more gain would bring out the weak channel's noise


def fit_look(pixels: Floats, detail: Floats, lamp: float) -> Floats:
    """The look for (3, P) R'G'B' pixels in [0, 1] with their (P,) detail. `lamp` is how surely a lamp lights them.

    Water scatters a veil over the scene and absorbs its light, red first: I = J · T + A · (1 − T). With one
    transmission T for each channel the inverse is a gain and an offset.
    """
    openness = find_open_water(pixels, detail)
    open_share, seen = float(openness.mean()), lit(pixels.max(0))
    solid = (1 - openness) * seen + 0.001
    things = (pixels * solid).sum(1) / solid.sum() + 0.01
    lost_red = max(0, 1 - things[0] / things[1:].max())

    # What is left of red is mostly noise, so it borrows from green (Ancuti et al. 2018).
    borrow = np.eye(3, dtype=np.float32)
    borrow[0, 1:] = lost_red, -_BLUE_IN_RED * lost_red
    mixed = np.einsum("ij,jp->ip", borrow, pixels)
    veil, white = np.maximum(np.quantile(mixed, _ENDS, 1), 0)
    gain, offset = _stretch(pixels, mixed.mean(1), veil, white, open_share)
    look = np.c_[gain[:, None] * borrow, offset]
    look = lerp(look.mean(0), look, gain.mean() ** -_CALMING)

    # Lamps, a red filter or an earlier correction leave the red in and the veil out, and so nothing to stretch.
    murk = min(1, lost_red / 0.2 + ramp(veil[1], 0.05, 0.4))
    murk *= 1 - max(lamp, ramp(1 - seen.mean(), 0.02, 0.15)) * (1 - ramp(lost_red, 0.2, 0.5))
    content = ramp((white - veil)[1:].max(), 0.02, 0.1) * (1 - ramp(open_share, 0.6, 1))
    if murk < 1:
        look = lerp(_without_cast(pixels[:, solid >= solid.max() / 2][:, ::3] + 0.01, lamp), look, murk)
    return keep_water(without_overshoot(lerp(np.eye(3, 4), look, content), pixels, detail), pixels, openness)


def _without_cast(things: Floats, lamp: float) -> Floats:
    """The look that makes the palest of (3, P) things grey at the same luma, if their colour is a lamp's or green.

    Red is never turned down against green: neither water nor a lamp makes things redder than they are.
    """
    mean, luma = things.mean(1), BT709_FLOATS.from_rgb[0]
    lack = np.quantile(things[1] / things, _PALEST, 1, method="inverted_cdf", weights=things[1] ** 2).clip(1)
    gain = np.minimum(lack, _MOST_LAMP_CAST) ** max(lamp, _UNSURE_CAST * ramp(mean[1] / mean[0], 0.9, 1))
    matrix = np.diag(gain)
    matrix[:, 1] += lamp * _UNSURE_CAST * (1 - gain / lack)  # what gain may not give is borrowed from green
    return floats(np.c_[matrix * (luma @ mean) / (luma @ matrix @ mean), np.zeros(3)])


def _stretch(pixels: Floats, mean: Floats, veil: Floats, white: Floats, open_share: float) -> tuple[Floats, Floats]:
    """Each channel's gain and offset that take the veil to black, and the mean part of the way to mid-grey."""
    span = np.maximum(white - veil, 1e-3)
    stretched = ((mean - veil) / span).clip(0.01, 1)
    luma = np.einsum("c,cp->p", BT709_FLOATS.from_rgb[0], pixels)
    target = stretched + _TO_MID_GREY * (0.5 - stretched.mean()) + _KEPT_LEVEL * (luma.mean() - _USUAL_LEVEL)
    target = lerp(target, target.mean(), _TO_NEUTRAL * (1 - ramp(open_share, 0.02, 0.2)))
    gain = np.minimum(np.maximum(target, 0.05) / stretched, _MOST_OVERSHOOT) / span

    # Gain would only bring out noise in black water, and bands in blue.
    most = 1 + (_MOST_GAIN - 1) * ramp(np.median(luma), 0.02, 0.35) * (1 - open_share**2)
    gain = gain * (1 + (gain.mean() / most) ** 4) ** -0.25
    gain = np.maximum(np.minimum(gain, _MOST_RED_GAIN * gain[1:].max()), 1)
    # Where the gain falls short of the target some veil stays, but none is added: black stays black.
    kept_veil = (target - gain * (mean - veil)).clip(0, veil)
    return floats(gain), floats(kept_veil - gain * veil)
