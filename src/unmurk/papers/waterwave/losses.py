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
    levels: int = 3  # of the spatial wavelet
    temporal: float = 2.0  # the weight of Eq. 15
    detail: float = 1.0
    pull: float = 0.5  # the weight of the mean over time, where V is masked
    memory: float = 0.9  # of that mean, from frame to frame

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
            detail   = |H_xy(F) − H_xy(V)|, summed over the wavelet's levels
            basic    = (1 − M_V) · |L_xy(F) − L_xy(V)| + pull · M_V · |L_xy(F) − L_xy(mean)|

        The last term is not the paper's: strong flicker puts every flat pixel in M_V, and nothing would hold its
        colour but V's `mean` over time. Nor is `seen`, (N, 1, H, W), which leaves out what the flow could not follow.
        """
        change, given_change = temporal_bands(fitted)[1], temporal_bands(enhanced)[1]
        temporal = (seen * self.mask(change, spatial_bands(fitted[1])[1]) * change.abs()).mean()
        # The transform is linear, so the bands of the error are the errors of the bands.
        low, detail = fitted[1] - enhanced[1], fitted.new_zeros(())
        for _ in range(self.levels):
            low, high = spatial_bands(low)
            detail = detail + high.abs().mean()
        masked = functional.avg_pool2d(seen * self.mask(given_change, spatial_bands(enhanced[1])[1]), 2**self.levels)
        from_mean = functional.avg_pool2d(fitted[1] - mean, 2**self.levels)
        return temporal, detail, torch.lerp(low.abs(), self.pull * from_mean.abs(), masked).mean()

    def __call__(self, fitted: Tensor, enhanced: Tensor, mean: Tensor, seen: Tensor) -> Tensor:
        temporal, detail, basic = self.terms(fitted, enhanced, mean, seen)
        return self.temporal * temporal + self.detail * detail + basic
