"""The soft histogram and its two entropy terms (Eq. 8–10)."""

import torch
from torch import Tensor

_SHARPNESS = 30  # per bin, which is Liang et al.'s 7680 for 256 bins


def soft_histogram(values: Tensor, bins: int = 256, sharpness: float = _SHARPNESS) -> Tensor:
    """Eq. 8: h[j] = mean of S(k(x − j·δ + δ/2)) − S(k(x − j·δ − δ/2)), from (..., N) in [0, 1] to (..., bins).

    δ is 1 / (bins − 1) and k is `sharpness` / δ. As printed the equation has neither k nor the mean, and then every
    picture has the same entropy.
    """
    edges = torch.arange(bins + 1, device=values.device) - 0.5
    above = torch.sigmoid((values[..., None] * (bins - 1) - edges) * sharpness).mean(-2)
    return above[..., :-1] - above[..., 1:]


def cross_entropy(histogram: Tensor, reference: Tensor) -> Tensor:
    """Eq. 10: −Σ h[j] log₂ h̄[j]."""
    return -(histogram * (reference.clamp_min(0) + 1e-8).log2()).sum(-1)


def entropy(histogram: Tensor) -> Tensor:
    """−Σ h[j] log₂ h[j], the negative of Eq. 9's loss."""
    return cross_entropy(histogram, histogram)
