"""The inconsistency mask and the three losses (Eq. 14 to 16)."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from unmurk.steady.wavelet import spatial_bands, temporal_bands

BETA_0, BETA_1 = 0.001, 0.01
_PULL = 0.5


class Losses(NamedTuple):
    temporal: Tensor
    detail: Tensor
    basic: Tensor


def inconsistency_mask(in_time: Tensor, in_space: Tensor) -> Tensor:
    """Eq. 14: M = [|H_t| > β₀] and [Conv(Up(|H_xy|)) < β₁], where Conv is a 3×3 mean. 1 marks flicker.

    `in_time` is (N, C, H, W) and `in_space` (3, N, C, H/2, W/2). The paper's prose reverses both conditions, but its
    formula and its Eq. 7 agree with this.
    """
    detail = functional.interpolate(in_space.detach().abs().mean(0), scale_factor=2)
    detail = functional.avg_pool2d(detail, 3, 1, 1, count_include_pad=False)
    return ((in_time.detach().abs() > BETA_0) & (detail < BETA_1)).float()


def wave_losses(fitted: Tensor, enhanced: Tensor, seen: Tensor, *, masked: bool = True) -> Losses:
    """Eq. 15 and 16, as means, for the output F and the enhanced clip V as aligned (2, N, C, H, W) pairs.

        temporal = |M_F · H_t(F)|
        detail   = |H_xy(F) − H_xy(V)|
        basic    = (1 − M_V) · |L_xy(F) − L_xy(V)| + 0.5 · M_V · |L_xy(F) − L_xy(L_t(V))|

    The last term is not the paper's: strong flicker puts every flat pixel in M_V, and nothing would hold its colour.
    Nor is `seen`, (N, 1, H, W), which leaves out what the flow could not follow. Without the masks every change
    counts as flicker, and all of V as worth keeping.
    """
    change = temporal_bands(fitted)[1]
    low_error, high_error = spatial_bands(fitted[1] - enhanced[1])  # the transform is linear
    if not masked:
        return Losses((seen * change.abs()).mean(), high_error.abs().mean(), low_error.abs().mean())
    (mean, given_change), (given_low, given_high) = temporal_bands(enhanced), spatial_bands(enhanced[1])
    unsteady = spatial_bands(seen * inconsistency_mask(given_change, given_high))[0]
    from_mean = low_error + given_low - spatial_bands(mean)[0]
    return Losses(
        (seen * inconsistency_mask(change, given_high + high_error) * change.abs()).mean(),
        high_error.abs().mean(),
        torch.lerp(low_error.abs(), _PULL * from_mean.abs(), unsteady).mean(),
    )
