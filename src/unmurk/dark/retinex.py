"""Chromatic Retinex: Xᶜ = Iᶜ ⊗ Rᶜ, with the light's colour in the illumination (Eq. 11–16)."""

import torch
from torch import Tensor

from unmurk.dark.planes import Planes, row_pairs, widened
from unmurk.filters import halve
from unmurk.frames import Frame

DISPLAY_GAMMA = 2.2  # σ(x) = x^(1 / 2.2)


def brightest_channel(rgb: Tensor) -> Tensor:
    """I = max(R, G, B), from (..., 3, H, W) to (..., 1, H, W)."""
    red, green, blue = rgb.split(1, -3)
    return torch.maximum(torch.maximum(red, green), blue)


def chromatic_illumination(rgb: Tensor) -> Tensor:
    """Eq. 15: Iᶜ = σ(mean σ⁻¹(Xᶜ) / mean σ⁻¹(Xᵍ)) · I, for (..., 3, H, W) in [0, 1]."""
    means = rgb.pow(DISPLAY_GAMMA).mean((-2, -1), keepdim=True) + 1e-9
    return (means / means[..., 1:2, :, :]).pow(1 / DISPLAY_GAMMA) * brightest_channel(rgb)


def relit(frame: Frame, gains: Tensor, tile: int) -> Planes:
    """A frame's reflectance under an illumination whose three channels are multiplied by `gains`.

    Eq. 15 takes each frame's colour from its means, which also change when something coloured enters. The gains
    that the fitted presets pass here are measured along the motion instead, and cover brightness too.
    """
    luma, chroma = Planes.of(frame, tile)
    for_luma, *for_chroma = (frame.coding.from_rgb() @ torch.diag(gains) @ frame.coding.to_rgb()).tolist()
    grey, (blue, red), result = halve(luma)[0], chroma, torch.empty_like(chroma)
    for plane, weights in zip(result, for_chroma, strict=True):
        torch.mul(grey, weights[0], out=plane).add_(blue, alpha=weights[1]).add_(red, alpha=weights[2])
    from_chroma = widened(blue.mul_(for_luma[1]).add_(red, alpha=for_luma[2])[None])
    torch.add(from_chroma, row_pairs(luma), alpha=for_luma[0], out=row_pairs(luma))
    return Planes(luma, result)
