"""The soft histogram and its two entropy terms (Eq. 8–10)."""

import torch
from torch import Tensor

_BINS = 256
_SHARPNESS = 0.5  # per bin. With Liang et al.'s 30, only pixels at a bin's very edge have a gradient


def soft_histogram(values: Tensor, sharpness: float = _SHARPNESS) -> Tensor:
    """Eq. 8: h[j] = mean of S(k(x − j·δ + δ/2)) − S(k(x − j·δ − δ/2)), from (..., N) in [0, 1] to (..., 256).

    δ is 1 / 255 and k is `sharpness` / δ. As printed the equation has neither k nor the mean, and then every picture
    has the same entropy. It is worked out for the 256 levels and interpolated between them, and the end bins take
    what lies beyond them.
    """
    places = values.clamp(0, 1) * (_BINS - 1)
    below = places.detach().floor().clamp_max(_BINS - 2)
    past, index = places - below, below.long()
    counts = values.new_zeros(*values.shape[:-1], _BINS)
    counts = counts.scatter_add(-1, index, 1 - past).scatter_add(-1, index + 1, past)
    levels = torch.arange(_BINS, device=values.device, dtype=values.dtype)[:, None]
    under = torch.sigmoid((levels.T[:, 1:] - 0.5 - levels) * sharpness)
    shares = under.diff(prepend=torch.zeros_like(levels), append=torch.ones_like(levels))
    return counts @ shares / values.shape[-1]


def cross_entropy(histogram: Tensor, reference: Tensor) -> Tensor:
    """Eq. 10: −Σ h[j] log₂ h̄[j]."""
    return -(histogram * (reference + 1e-8).log2()).sum(-1)


def histogram_losses(histograms: Tensor) -> tuple[Tensor, Tensor]:
    """Eq. 9 and 10, for several frames' (N, ..., bins) histograms: −H(h), and the cross-entropy against h̄ less H(h).

    As printed, at equal weights, the two add up to the divergence of h from h̄, which a clip left dark satisfies as
    well as any. Taking only the excess for Eq. 10 keeps its meaning, and lets Eq. 9 brighten. h̄ is the mean of the
    histograms, since the mean of moving frames is a blur.
    """
    entropy = cross_entropy(histograms, histograms).mean()
    return -entropy, cross_entropy(histograms, histograms.mean(0)).mean() - entropy
