"""A look is the built-in enhancer's colour correction: the (3, 4) matrix from (R', G', B', 1) to R'G'B'."""

import torch
from torch import Tensor

from unmurk.frames import Coding, mix_channels
from unmurk.water.open_water import find_open_water, keep_water_blue, ramp

_MOST_GAIN = 2.7  # more would bring out the codec's blocks
_MOST_OVERSHOOT = 1.2  # how far past white the brightest things may go for the sake of the mid-tones


def fit_look(samples: Tensor) -> Tensor:
    """The look for a few small (N, 3, h, w) R'G'B' frames.

    Water scatters a veil over the scene and absorbs its light, red first: I = J · T + A · (1 − T). With one
    transmission T for each channel the inverse is a gain and an offset. Statistics are medians or quartiles over the
    frames, so that something that passes through a few of them changes nothing.
    """
    samples = samples.clamp(0, 1)
    openness = find_open_water(samples)
    solid = 1.001 - openness
    things = ((samples * solid).sum((2, 3)) / solid.sum((2, 3))).quantile(0.5, 0)
    lost_red = (1 - (things[0] + 0.01) / (things[1:].max() + 0.01)).clamp_min(0)

    # What is left of red is mostly noise, so it borrows from green (Ancuti et al. 2018), but less in blue things.
    borrow = torch.eye(3, device=samples.device)
    borrow[0, 1:] = lost_red * samples.new_tensor([1, -0.45])
    pixels = mix_channels(borrow, samples).flatten(2)
    ends = pixels.quantile(pixels.new_tensor([0.0002, 0.998]), 2)
    veil, white = ends[0].quantile(0.25, 0).clamp_min(0), ends[1].quantile(0.75, 0)

    gain, offset = _stretch(samples, pixels.mean(2).quantile(0.5, 0), veil, white, openness.mean())
    look = torch.cat([gain[:, None] * borrow, offset[:, None]], 1)
    look = torch.lerp(look.mean(0), look, gain.mean() ** -0.15)  # a strong stretch would be garish

    # Lamps, a red filter or an earlier correction leave the red in and the veil out, and so little to do.
    murk = (lost_red / 0.2 + ramp(veil[1], 0.05, 0.4)).clamp_max(1)
    black_water = ramp((samples.amax(1) < 0.05).float().mean(), 0.02, 0.15)
    murk = murk * (1 - black_water * (1 - ramp(lost_red, 0.1, 0.4)))
    content = ramp((white - veil)[1:].max(), 0.02, 0.1) * (1 - ramp(openness.mean(), 0.6, 1))
    look = torch.lerp(torch.eye(3, 4, device=samples.device), look, murk * content)
    return keep_water_blue(look, samples, openness)


def _stretch(samples: Tensor, mean: Tensor, veil: Tensor, white: Tensor, open_share: Tensor) -> tuple[Tensor, Tensor]:
    """Each channel's gain and offset that take the veil to black, and the mean part of the way to mid-grey."""
    span = (white - veil).clamp_min(1e-3)
    stretched = ((mean - veil) / span).clamp(0.01, 1)
    luma = mix_channels(Coding().from_rgb()[:1], samples).flatten(1)
    # A dim scene stays dimmer than a bright one.
    target = stretched + (0.5 - stretched.mean()) / 2 + 0.3 * (luma.mean(1).median() - 0.55)
    gain = (target.clamp_min(0.05) / stretched).clamp_max(_MOST_OVERSHOOT) / span

    # Gain would only bring out noise in black water, and bands in blue.
    lit = ramp(luma.median(1).values.median(), 0.02, 0.35)
    most = 1 + (_MOST_GAIN - 1) * lit * (1 - open_share**2)
    gain = gain * (1 + (gain.mean() / most) ** 4) ** -0.25
    gain = gain.minimum(1.5 * gain[1:].max()).clamp_min(1)
    # Where the gain falls short of the target some veil stays, but none is added: black stays black.
    kept_veil = (target - gain * (mean - veil)).clamp_min(0).minimum(veil)
    return gain, kept_veil - gain * veil
