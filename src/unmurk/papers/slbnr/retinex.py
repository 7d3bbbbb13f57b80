"""Chromatic Retinex: Xᶜ = Iᶜ ⊗ Rᶜ, with the light's colour in the illumination (Eq. 11–17)."""

import torch
from torch import Tensor
from torch.nn import functional

from unmurk.papers.images import guided_filter, local_max

DISPLAY_GAMMA = 2.2  # σ(x) = x^(1 / 2.2)
DARKEST = 1 / 255  # the least illumination, which keeps its logarithm and the reflectance finite
_CELLS, _REACH = 24, 8  # along the shorter side, and how many of them count as nearby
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
    """Î of decoded pictures but for its scale: Eq. 15 of the brightest value nearby, smoothed except across edges.

    Eq. 16 sees only means of 32 pixels, so a freely decoded Î holds patterns that R̂ cancels and Eq. 20 uncovers. One
    that is a local mean leaves halos, and one that follows every edge makes Eq. 20 flatten them all.
    """
    level = (brightest_channel(pictures / colour).clamp_min(0) + DARKEST).log()
    cells = functional.max_pool2d(level, max(1, min(level.shape[2:]) // _CELLS), ceil_mode=True)
    return colour * guided_filter(local_max(cells, _REACH), level, _REACH, _EDGE**2).exp()
