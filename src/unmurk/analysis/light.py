"""The light of the whole frame: how it changes, and which of its changes last."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unmurk.filters import floats, median
from unmurk.kernels.compiling import Floats

_TOE = 0.004  # one 8-bit level, which keeps ratios finite in the black
_CLIPPED = 0.97
_LEAST_LIT = 0.1  # a change in less of the frame than this is a thing that glows, whatever lies in the dark around it
_TOLERATED = 0.04  # of the mean level: a pixel that is off by less agrees, however well the rest do
_PLAIN_FLICKER = 0.02
_TREND_FRAMES = 20  # the standard deviation of the mean that averages dense flicker away


def agreement(before: Floats, after: Floats, usable: Floats) -> tuple[Floats, Floats, Floats]:
    """Compare two aligned (3, h, w) pictures where the (1, h, w) mask `usable` is 1.

    Returns how well each pixel agrees once the whole frame's change is allowed for, (1, h, w) in [0, 1], then the
    logarithms of each channel's change of mean and of standard deviation, taken over the pixels that agree.
    """
    pair = np.stack([before, after]).reshape(2, 3, -1)
    brightest = pair.max((0, 1))
    lit = (usable.ravel() > 0) & (brightest > 2 * _TOE)
    if lit.sum() <= _LEAST_LIT * usable.sum():
        return floats(usable * ~lit.reshape(usable.shape)), np.zeros(3, np.float32), np.zeros(3, np.float32)
    few = np.flatnonzero(lit)[:: 1 + len(lit) // 1500]
    lifted = np.maximum(pair[..., few], 0) + _TOE
    expected = pair[0] * floats([[median(ratios)] for ratios in lifted[1] / lifted[0]])
    tolerated, counted = _TOLERATED * float(lifted[1].mean()), lit * np.where(brightest < _CLIPPED, *floats([1, 0.05]))

    def inliers(expected: Floats) -> Floats:
        error = abs(expected - pair[1]).sum(0)
        error *= 1 / (3 * tolerated + 2 * median(error[few]))
        return floats(1 / (1 + np.square(np.square(error))))

    for _ in range(2):
        weight = inliers(expected) * counted
        weight /= weight.sum() + 1e-6
        mean = np.einsum("tcn,n->tc", pair, weight)[..., None]
        centred = pair - mean
        spread = np.sqrt(np.einsum("tcn,n->tc", centred * centred, weight)[..., None] + (tolerated / 6) ** 2)
        expected = centred[0] * (spread[1] / spread[0]) + mean[1]
    light, contrast = (np.log(one[1, :, 0] / one[0, :, 0]) for one in (np.maximum(mean, 0) + _TOE / 20, spread))
    return floats(np.where(lit, inliers(expected), 1).reshape(usable.shape) * usable), light, contrast


def accumulate(steps: Floats) -> Floats:
    """(T, C) levels that start at 0, from the (T - 1, C) steps between them.

    Small errors add up along it, so only differences between frames that are near each other mean anything.
    """
    return np.cumulative_sum(steps, axis=0, include_initial=True)


def anchored(moved: Floats, shown: Floats) -> Floats:
    """A change of log light, from the change along the motion and that of the picture's own level.

    The first changes when the camera carries a lamp, or moves closer; the second when something crosses the picture.
    Only what both agree on is a change of the light itself, and that cannot drift from the frames.
    """
    return np.maximum(np.minimum(moved, shown), 0) + np.minimum(np.maximum(moved, shown), 0)


def brief_frames(rate: float) -> int:
    """A change that is undone within this many frames, a quarter of a second, is a passing one."""
    return min(max(round(rate / 4), 5), 15)


def lasting(levels: Floats, brief: int) -> Floats:
    """The part of (T, C) levels that lasts: steps and ramps stay, and jumps of up to `brief` frames go.

    A running median m removes the jumps. Where every frame flickers, with spread σ about m, the median is itself
    noisy, so frames are then averaged with the weights exp(−Δt² / 2·20² − Δm² / 2(1.2σ)²), which stop at a step.
    """
    if len(levels) < 3:
        return levels
    middle, slow = _running_median(levels, brief), _running_median(levels, 3 * brief)
    # The short median follows slow flicker and so understates it, and the long one takes real changes for flicker.
    near, far = (np.quantile(abs(levels - one), 0.7, 0) for one in (middle, slow))
    spread = far.clip(near, near * (1 + np.minimum((near / _PLAIN_FLICKER) ** 2, 1))) + 1e-5
    time = np.arange(len(levels)) / _TREND_FRAMES
    distance = (time[:, None] - time) ** 2 + (((middle[:, None] - middle) / (1.2 * spread)) ** 2).mean(-1)
    weights, levels = np.exp(-distance / 2), levels.clip(middle - 3 * spread, middle + 3 * spread)
    weights /= weights.sum(1, keepdims=True)
    # A mean would flatten the ends of a ramp, so it follows the local slope as far as that stands out of the flicker.
    centred = time - (weights * time).sum(1, keepdims=True)
    variance = (weights * centred**2).sum(1, keepdims=True) + 1e-9
    mean, slope = (np.einsum("ts,sc->tc", one, levels) for one in (weights, weights * centred / variance))
    doubt = 4 * spread**2 * (weights**2).sum(1, keepdims=True) / variance
    return floats(mean + slope * centred.diagonal()[:, None] / (1 + (doubt / (slope**2 + 1e-12)) ** 2))


def _running_median(levels: Floats, reach: int) -> Floats:
    reach = min(reach, (len(levels) - 1) // 2)
    padded = np.concatenate([_run_up(levels, reach), levels, _run_up(levels[::-1], reach)[::-1]])
    return floats(np.partition(sliding_window_view(padded, 2 * reach + 1, 0), reach)[..., reach])


def _run_up(levels: Floats, reach: int) -> Floats:
    """The `reach` levels before the first: a mirror image, but one that carries on a fade instead of undoing it."""
    steps = np.diff(levels[: 2 * reach + 1], axis=0)
    slope = np.median(steps, 0)
    slope = slope * (abs(slope) > 2 * np.median(abs(steps - slope), 0))
    return floats(levels[1 : reach + 1][::-1] - 2 * np.arange(reach, 0, -1)[:, None] * slope)
