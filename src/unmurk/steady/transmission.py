"""The scattering model (Eq. 10): F = J · T + A · (1 − T), for a clear picture J and a background light A."""

import torch
from torch import Tensor
from torch.nn import functional

from unmurk.steady.regression import local_affine

_LEAST = 0.1


def estimate_transmission(picture: Tensor) -> tuple[Tensor, Tensor]:
    """T as (1, H, W) and A as (3, 1, 1), for (3, H, W) R'G'B'.

    The paper names no estimator. This is the underwater dark channel (Drews et al. 2013), which leaves red out:
    T = 1 − min over a patch of min(G / A_G, B / A_B), smoothed by a guided filter. A is the haziest 1 %'s mean colour.
    """
    picture = picture.clamp(0, 1)
    haze = _dark_channel(picture[1:])
    haziest = haze.flatten().topk(max(1, haze.numel() // 100)).indices
    background = picture.flatten(1)[:, haziest].mean(1)[:, None, None]
    rough = 1 - _dark_channel(picture[1:] / background[1:].clamp_min(0.01))
    grey = picture.mean(0, keepdim=True)
    slope, offset = local_affine(rough, grey, torch.ones_like(grey))
    return torch.addcmul(offset, slope, grey).clamp(_LEAST, 1), background


def _dark_channel(channels: Tensor) -> Tensor:
    reach = max(2, min(channels.shape[1:]) // 48)
    darkest = -channels.amin(0, keepdim=True)
    for size, padding in ((2 * reach + 1, 1), (reach, 0)), ((1, 2 * reach + 1), (0, reach)):
        darkest = functional.max_pool2d(darkest, size, 1, padding)
    return -darkest
