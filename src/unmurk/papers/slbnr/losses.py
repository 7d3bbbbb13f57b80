"""The terms of Eq. 21 that need no network of their own, and its weights."""

from dataclasses import dataclass

import torch
from skimage.registration import optical_flow_tvl1
from torch import Tensor
from torch.nn import functional

from unmurk.papers.images import lands_inside, warp

_LEVELS = 255


@dataclass(frozen=True)
class Weights:
    """Eq. 21: L = L_illum + λ₁ L_self + λ₂ L_warp + λ₃ L_gmm + λ₄ L_hist + λ₅ L_ce."""

    illumination: float = 1
    self_regression: float = 100
    warping: float = 1e-4
    mixture: float = 1e-3
    histogram: float = 1
    deviation: float = 1

    def total(self, terms: dict[str, Tensor]) -> Tensor:
        return torch.stack([getattr(self, name) * term for name, term in terms.items()]).sum()


def illumination_loss(illumination: Tensor, target: Tensor) -> Tensor:
    """Eq. 16: ‖↓Î − ↓Iᵒ‖², where ↓ is a mean over 32 pixels at stride 16. Norms are means here and below."""
    side = min(32, *illumination.shape[-2:])
    return functional.avg_pool2d(illumination - target, side, max(1, side // 2)).square().mean()


def self_regression_loss(reflectance: Tensor, illumination: Tensor, frames: Tensor) -> Tensor:
    """Eq. 18: ‖R̂ ⊗ Î − X‖²"""
    return (reflectance * illumination - frames).square().mean()


def warping_loss(reflectance: Tensor, previous: Tensor, flow: Tensor, visible: Tensor) -> Tensor:
    """Eq. 19: |R̂_t − warp(R̂_{t−1})|, but only where `visible`, or moving things would leave ghosts.

    The paper names no distance. This one is in 8-bit levels: on a scale of 0 to 1, λ₂ would leave it without effect.
    """
    return _LEVELS * ((reflectance - warp(previous, flow)).abs() * visible).mean()


def tvl1_motion(reflectance: Tensor, previous: Tensor) -> Tensor:
    """(3, H, W): the TV-L1 flow from a (3, H, W) reflectance to the previous one, then 1 where it can be trusted."""
    greys = [layer.mean(0).cpu().numpy() for layer in (reflectance, previous)]
    back, forth = (torch.from_numpy(optical_flow_tvl1(*pair)).flip(0)[None] for pair in (greys, greys[::-1]))
    returns = (back + warp(forth, back)).norm(dim=1, keepdim=True) < 1
    return torch.cat([back, returns & lands_inside(back)], 1)[0].to(reflectance)
