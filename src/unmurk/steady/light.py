"""The light of the whole frame: how it changes, and which of its changes last."""

import torch
from torch import Tensor

_TOE = 0.01  # keeps ratios finite in the black
_LEAST_LIT = 0.2  # a change in less of the frame than this is a thing that glows, whatever lies in the dark around it
_PLAIN_FLICKER = 0.02
_TREND_FRAMES = 20  # the standard deviation of the mean that averages dense flicker away


def agreement(before: Tensor, after: Tensor, inside: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Compare two aligned (3, h, w) pictures where the (1, h, w) mask `inside` is 1.

    Returns how well each pixel agrees once the whole frame's change is allowed for, (1, h, w) in [0, 1], then the
    logarithms of each channel's change of mean and of standard deviation, taken over the pixels that agree.
    """
    lit = inside * (torch.maximum(before, after).amax(0, keepdim=True) > 3 * _TOE)
    ratio = (after.clamp_min(0) + _TOE) / (before.clamp_min(0) + _TOE)
    expected = before * _median(ratio, lit).nan_to_num(1)
    pair = torch.stack([before, after])
    for _ in range(2):
        weight = _inliers(expected - after, lit) * lit
        weight = weight / (weight.sum() + 1e-6)
        mean = (pair * weight).sum((2, 3), keepdim=True)
        spread = (((pair - mean).square() * weight).sum((2, 3), keepdim=True) + 1e-5).sqrt()
        expected = (before - mean[0]) * (spread[1] / spread[0]) + mean[1]
    moments = torch.stack([mean.clamp_min(0) + _TOE / 10, spread]).log().flatten(2)
    steps = (moments[:, 1] - moments[:, 0]) * (lit.mean() > _LEAST_LIT)
    return _inliers((expected - after) * lit, lit) * inside, steps[0], steps[1]


def _median(image: Tensor, mask: Tensor) -> Tensor:
    """Each channel's (C, 1, 1) median under a mask, from a ninth of the pixels. NaN where the mask is empty."""
    chosen = torch.where(mask[:, ::3, ::3] > 0, image[:, ::3, ::3], torch.nan)
    return chosen.flatten(1).nanmedian(1).values[:, None, None]


def _inliers(error: Tensor, mask: Tensor) -> Tensor:
    size = error.abs().mean(0, keepdim=True)
    return 1 / (1 + (size / (0.02 + 2 * _median(size, mask).nan_to_num(0))).square().square())


def accumulate(steps: Tensor) -> Tensor:
    """(T, C) levels that start at 0, from the (T - 1, C) steps between them."""
    return torch.cat([steps.new_zeros(1, steps.shape[1]), steps]).cumsum(0)


def brief_frames(rate: float) -> int:
    """A change that is undone within this many frames, a quarter of a second, is a passing one."""
    return min(max(round(rate / 4), 5), 15)


def lasting(levels: Tensor, brief: int) -> Tensor:
    """The part of (T, C) levels that lasts: steps and ramps stay, and jumps of up to `brief` frames go.

    A running median m removes the jumps. Where every frame flickers, with spread σ about m, the median is itself
    noisy, so frames are then averaged with the weights exp(−Δt² / 2·20² − Δm² / 2(1.2σ)²), which stop at a step.
    """
    if len(levels) < 3:
        return levels
    median, slow = _running_median(levels, brief), _running_median(levels, 3 * brief)
    # The short median follows slow flicker and so understates it, and the long one takes real changes for flicker.
    near, far = ((levels - one).abs().quantile(0.7, 0) for one in (median, slow))
    spread = far.clamp(near, near * (1 + (near / _PLAIN_FLICKER).square().clamp_max(1))) + 1e-5
    time = torch.arange(len(levels), device=levels.device) / _TREND_FRAMES
    distance = (time[:, None] - time).square() + ((median[:, None] - median) / (1.2 * spread)).square().mean(-1)
    weights, levels = torch.softmax(-distance / 2, 1), levels.clamp(median - 3 * spread, median + 3 * spread)
    # A mean would flatten the ends of a ramp, so it follows the local slope as far as that stands out of the flicker.
    centred = time - (weights @ time)[:, None]
    variance = (weights * centred.square()).sum(1, keepdim=True) + 1e-9
    slope = (weights * centred) @ levels / variance
    doubt = 4 * spread.square() * weights.square().sum(1, keepdim=True) / variance
    return weights @ levels + slope * centred.diagonal()[:, None] / (1 + (doubt / (slope.square() + 1e-12)).square())


def _running_median(levels: Tensor, reach: int) -> Tensor:
    reach = min(reach, (len(levels) - 1) // 2)
    before, after = _run_up(levels, reach), _run_up(levels.flip(0), reach).flip(0)
    return torch.cat([before, levels, after]).unfold(0, 2 * reach + 1, 1).median(-1).values


def _run_up(levels: Tensor, reach: int) -> Tensor:
    """The `reach` levels before the first: a mirror image, but one that carries on a fade instead of undoing it."""
    steps = levels[: 2 * reach + 1].diff(dim=0)
    slope = steps.median(0).values
    slope = slope * (slope.abs() > 2 * (steps - slope).abs().median(0).values)
    back = torch.arange(reach, 0, -1, device=levels.device)[:, None]
    return levels[1 : reach + 1].flip(0) - 2 * back * slope
