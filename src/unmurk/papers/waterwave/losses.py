"""The inconsistency mask and the three losses (Eq. 14 to 16)."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from unmurk.papers.images import box_mean
from unmurk.papers.waterwave.wavelet import spatial_bands, temporal_bands


@dataclass(frozen=True)
class Objective:
    """The paper gives the two thresholds. The rest were chosen by measurement."""

    beta_0: float = 0.001
    beta_1: float = 0.01
    temporal: float = 2.0  # the weight of Eq. 15
    detail: float = 4.0  # with less, the field learns fine detail many times more slowly
    pull: float = 4.0  # the weight of the mean over time: it prevails where over a fifth of V is masked
    memory: float = 0.85  # of that mean, from frame to frame
    spread: int = 4  # the radius over which the low band averages M_V, in its own samples

    def mask(self, in_time: Tensor, in_space: Tensor) -> Tensor:
        """Eq. 14: M = [|H_t| > β₀] and [|Conv(Up(H_xy))| < β₁]. 1 marks flicker.

        `in_time` is (N, C, H, W) and `in_space` (3, N, C, H/2, W/2). Conv is a mean over 3×3 pixels and the three
        bands. The paper's prose reverses both conditions, but its formula and its Eq. 7 agree with this.
        """
        detail = box_mean(functional.interpolate(in_space.detach().mean(0), scale_factor=2), 1).abs()
        return ((in_time.detach().abs() > self.beta_0) & (detail < self.beta_1)).float()

    def terms(self, fitted: Tensor, enhanced: Tensor, mean: Tensor, seen: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Eq. 15 and 16, as means, for the output F and the enhanced clip V as aligned (2, N, C, H, W) pairs.

            temporal = |M_F · H_t(F)|
            detail   = |H_xy(F) − H_xy(V)|
            basic    = (1 − M_V) · |L_xy(F) − L_xy(V)| + pull · M_V · |L_xy(F) − L_xy(mean)|

        The last term is not the paper's: strong flicker puts every flat pixel in M_V, and nothing would hold its
        colour but V's `mean` over time. M_V is averaged over its surroundings, since flicker is smooth and the textured
        pixels between masked ones have it too. `seen`, (N, 1, H, W), leaves out what the flow could not follow.
        """
        change, given_change = temporal_bands(fitted)[1], temporal_bands(enhanced)[1]
        (low, high), (given_low, given_high) = spatial_bands(fitted[1]), spatial_bands(enhanced[1])
        masked = box_mean(spatial_bands(seen * self.mask(given_change, given_high))[0], self.spread)
        return (
            (seen * self.mask(change, high) * change.abs()).mean(),
            (high - given_high).abs().mean(),
            torch.lerp((low - given_low).abs(), self.pull * (low - spatial_bands(mean)[0]).abs(), masked).mean(),
        )

    def __call__(self, fitted: Tensor, enhanced: Tensor, mean: Tensor, seen: Tensor) -> Tensor:
        temporal, detail, basic = self.terms(fitted, enhanced, mean, seen)
        return self.temporal * temporal + self.detail * detail + basic
