"""The scattering model (Eq. 10): F = J · T + A · (1 − T), for a clear picture J and a background light A."""

import torch
from torch import Tensor
from torch.nn import functional

from unmurk.steady.regression import local_affine

_LEAST = 0.1


def estimate_transmission(picture: Tensor) -> tuple[Tensor, Tensor]:
    """T as (1, H, W) and A as (3, 1, 1), for (3, H, W) R'G'B'.

    The paper names no estimator. A is the mean of the 1 % of pixels where red is weakest against green and blue. T is
    the generalised dark channel, max |F − A| / max(A, 1 − A) over the channels and a patch, under a guided filter.
    The plain dark channel would take anything pale for water.
    """
    picture = picture.clamp(0, 1)
    haze = -_patch_max(picture[:1] - picture[1:].amin(0, keepdim=True))
    haziest = haze.flatten().topk(max(1, haze.numel() // 100)).indices
    background = picture.flatten(1)[:, haziest].mean(1)[:, None, None]
    distance = ((picture - background).abs() / background.maximum(1 - background)).amax(0, keepdim=True)
    slope, offset = local_affine(_patch_max(distance), distance, torch.ones_like(distance))
    return torch.addcmul(offset, slope, distance).clamp(_LEAST, 1), background


def _patch_max(plane: Tensor) -> Tensor:
    reach = max(1, min(plane.shape[1:]) // 64)
    for size, padding in ((2 * reach + 1, 1), (reach, 0)), ((1, 2 * reach + 1), (0, reach)):
        plane = functional.max_pool2d(plane, size, 1, padding)
    return plane
