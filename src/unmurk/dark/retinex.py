"""Chromatic Retinex: Xᶜ = Iᶜ ⊗ Rᶜ, with the light's colour in the illumination (Eq. 11–16)."""

import torch
from torch import Tensor

from unmurk.dark.planes import Planes, row_pairs, widened
from unmurk.filters import halve
from unmurk.frames import Coding, mix_channels

DISPLAY_GAMMA = 2.2  # σ(x) = x^(1 / 2.2)


def brightest_channel(rgb: Tensor) -> Tensor:
    """I = max(R, G, B), from (..., 3, H, W) to (..., 1, H, W)."""
    red, green, blue = rgb.split(1, -3)
    return torch.maximum(torch.maximum(red, green), blue)


def chromatic_illumination(rgb: Tensor) -> Tensor:
    """Eq. 15: Iᶜ = σ(mean σ⁻¹(Xᶜ) / mean σ⁻¹(Xᵍ)) · I, for (..., 3, H, W) in [0, 1]."""
    means = rgb.pow(DISPLAY_GAMMA).mean((-2, -1), keepdim=True) + 1e-9
    return (means / means[..., 1:2, :, :]).pow(1 / DISPLAY_GAMMA) * brightest_channel(rgb)


def relit(planes: Planes, gains: Tensor, coding: Coding) -> Planes:
    """The same reflectance under an illumination whose three channels are multiplied by `gains`.

    Eq. 15 takes each frame's colour from its means, which also change when something coloured enters. The gains
    that the fitted presets pass here are measured along the motion instead, and cover brightness too.
    """
    matrix = (coding.from_rgb() @ torch.diag(gains) @ coding.to_rgb()).to(planes.luma.device)
    half = mix_channels(matrix[:, 1:], planes.chroma)
    half[1:].addcmul_(matrix[1:, :1, None], halve(planes.luma))
    luma = torch.addcmul(widened(half[:1]), row_pairs(planes.luma), matrix[0, 0])
    return Planes(luma.view_as(planes.luma), half[1:])
