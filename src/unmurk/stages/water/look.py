"""A look is the built-in enhancer's colour correction: the (3, 4) matrix from (R', G', B', 1) to R'G'B'."""

import numpy as np

from unmurk.filters import floats, lerp, ramp
from unmurk.frames import BT709_FLOATS
from unmurk.kernels.compiling import Floats
from unmurk.stages.water.open_water import find_open_water, keep_water_blue

_MOST_GAIN = 2.7  # more would bring out the codec's blocks
_MOST_OVERSHOOT = 1.2  # how far past white the brightest things may go for the sake of the mid-tones


def fit_look(samples: Floats, usable: Floats) -> Floats:
    """The look for a few small (N, 3, h, w) R'G'B' frames, from where the (h, w) mask `usable` is 1.

    Water scatters a veil over the scene and absorbs its light, red first: I = J · T + A · (1 − T). With one
    transmission T for each channel the inverse is a gain and an offset. Statistics are medians or quartiles over the
    frames, so that something that passes through a few of them changes nothing.
    """
    samples, counted = samples.clip(0, 1), usable >= usable.max()
    openness, given = find_open_water(samples)[:, counted], samples[..., counted]
    solid = 1.001 - openness[:, None]
    things = np.median((given * solid).sum(2) / solid.sum(2), 0)
    lost_red = max(0, 1 - (things[0] + 0.01) / (things[1:].max() + 0.01))

    # What is left of red is mostly noise, so it borrows from green (Ancuti et al. 2018), but less in blue things.
    borrow = np.eye(3, dtype=np.float32)
    borrow[0, 1:] = lost_red, -0.45 * lost_red
    pixels = np.einsum("ij,njp->nip", borrow, given)
    ends = np.quantile(pixels, [0.0002, 0.998], 2)
    veil, white = np.maximum(np.quantile(ends[0], 0.25, 0), 0), np.quantile(ends[1], 0.75, 0)

    gain, offset = _stretch(given, np.median(pixels.mean(2), 0), veil, white, float(openness.mean()))
    look = np.c_[gain[:, None] * borrow, offset]
    look = lerp(look.mean(0), look, gain.mean() ** -0.15)  # a strong stretch would be garish

    # Lamps, a red filter or an earlier correction leave the red in and the veil out, and so little to do.
    murk = min(1, lost_red / 0.2 + ramp(veil[1], 0.05, 0.4))
    black_water = ramp((given.max(1) < 0.05).mean(), 0.02, 0.15)
    murk *= 1 - black_water * (1 - ramp(lost_red, 0.1, 0.4))
    content = ramp((white - veil)[1:].max(), 0.02, 0.1) * (1 - ramp(openness.mean(), 0.6, 1))
    return keep_water_blue(lerp(np.eye(3, 4), look, murk * content), given, openness)


def _stretch(given: Floats, mean: Floats, veil: Floats, white: Floats, open_share: float) -> tuple[Floats, Floats]:
    """Each channel's gain and offset that take the veil to black, and the mean part of the way to mid-grey."""
    span = np.maximum(white - veil, 1e-3)
    stretched = ((mean - veil) / span).clip(0.01, 1)
    luma = np.einsum("c,ncp->np", BT709_FLOATS.from_rgb[0], given)
    # A dim scene stays dimmer than a bright one.
    target = stretched + (0.5 - stretched.mean()) / 2 + 0.3 * (np.median(luma.mean(1)) - 0.55)
    gain = np.minimum(np.maximum(target, 0.05) / stretched, _MOST_OVERSHOOT) / span

    # Gain would only bring out noise in black water, and bands in blue.
    lit = ramp(np.median(np.median(luma, 1)), 0.02, 0.35)
    most = 1 + (_MOST_GAIN - 1) * lit * (1 - open_share**2)
    gain = gain * (1 + (gain.mean() / most) ** 4) ** -0.25
    gain = np.maximum(np.minimum(gain, 1.5 * gain[1:].max()), 1)
    # Where the gain falls short of the target some veil stays, but none is added: black stays black.
    kept_veil = (target - gain * (mean - veil)).clip(0, veil)
    return floats(gain), floats(kept_veil - gain * veil)
