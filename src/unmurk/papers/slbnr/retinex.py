"""Chromatic Retinex: Xᶜ = Iᶜ ⊗ Rᶜ, with the light's colour in the illumination (Eq. 11–17)."""

import torch
from torch import Tensor

from unmurk.papers.images import guided_filter

DISPLAY_GAMMA = 2.2  # σ(x) = x^(1 / 2.2)
DARKEST = 1 / 255  # the least illumination, which keeps its logarithm and the reflectance finite
_RADIUS = 2  # pixels: finer texture belongs to the reflectance
_EDGE = 0.1  # a smaller step in the logarithm of brightness is texture too


def brightest_channel(frames: Tensor) -> Tensor:
    """I = max(R, G, B), from (N, 3, H, W) to (N, 1, H, W)."""
    return frames.amax(1, keepdim=True)


def light_colour(frames: Tensor) -> Tensor:
    """Eq. 15's factor, σ(mean σ⁻¹(Xᶜ) / mean σ⁻¹(Xᵍ)), as (N, 3, 1, 1)."""
    means = frames.clamp_min(0).pow(DISPLAY_GAMMA).mean((2, 3), keepdim=True) + DARKEST**DISPLAY_GAMMA
    return torch.pow(means / means[:, 1:2], 1 / DISPLAY_GAMMA)


def chromatic_illumination(frames: Tensor, colour: Tensor) -> Tensor:
    """Eq. 15: Iᶜ = colourᶜ · I.

    I is the brightest channel once the colour is divided out. Taken before that, it would change with the white
    balance wherever red or blue is brightest, and so would the reflectance, against Eq. 14.
    """
    return colour * brightest_channel(frames / colour)


def smooth_illumination(pictures: Tensor, colour: Tensor) -> Tensor:
    """Î of decoded pictures: Eq. 15, smoothed but for its edges.

    Eq. 16 sees only means of 32 pixels, so a freely decoded Î holds patterns that R̂ cancels and Eq. 20 uncovers. One
    that is merely smooth leaves halos.
    """
    level = (brightest_channel(pictures / colour).clamp_min(0) + DARKEST).log()
    return (colour * guided_filter(level, level, _RADIUS, _EDGE**2).exp()).clamp(DARKEST, 1)
