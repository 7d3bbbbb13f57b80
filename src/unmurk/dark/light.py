"""How the light changes from frame to frame, and which part of that is flicker."""

import torch
from torch import Tensor

from unmurk.filters import smooth
from unmurk.motion.flow import dis_flow
from unmurk.motion.warp import warp
from unmurk.steady.light import brief_frames, lasting

_DIM = 0.004  # one 8-bit level, which keeps ratios of black finite
_CLIPPED = 0.95
_FLASH = 0.3  # a passing change of more than this, in log light, is an event and not flicker
_PART, _MARGIN = 400, 80  # frames: `lasting` compares each with every other


def light_change(before: Tensor, after: Tensor) -> Tensor:
    """The (3,) log gain from one small (3, h, w) R'G'B' picture to the next, over what is seen in both."""
    greys = [smooth(picture.mean(0).clamp_min(0)) for picture in (before, after)]
    flow = dis_flow(*((grey / (grey + grey.mean() + _DIM)) for grey in reversed(greys)), refinements=0)
    before, after = smooth(warp(before[None], flow[None])[0]).clamp_min(0), smooth(after).clamp_min(0)
    usable = torch.maximum(before, after).amax(0) < _CLIPPED
    old, new = before.mean(0) + _DIM, after.mean(0) + _DIM
    ratio = (new / old).log()
    lit = usable & (torch.minimum(old, new) > 2 * _DIM)
    centre = ratio.where(lit, torch.nan).nanmedian().nan_to_num()
    spread = (ratio - centre).abs().where(lit, torch.nan).nanmedian().nan_to_num() + 0.002
    weight = usable / (1 + ((ratio - centre) / (3 * spread)).square()).square() + 1e-6
    old, new = ((picture * weight).sum((1, 2)) / weight.sum() + _DIM / 20 for picture in (before, after))
    return (new / old).log()


def neighbourhoods(series: Tensor, reach: int) -> Tensor:
    """(T, C, 2 · reach + 1): each moment of a (T, C) series with its neighbours, and NaN past the ends."""
    return torch.nn.functional.pad(series, (0, 0, reach, reach), value=torch.nan).unfold(0, 2 * reach + 1, 1)


def slow_mean(series: Tensor, reach: int) -> Tensor:
    """A Gaussian mean over `reach` entries either side, for a (T, C) series."""
    weight = torch.exp(-2 * torch.linspace(-1, 1, 2 * reach + 1).square())[None, None]
    sums = torch.conv1d(torch.cat([series.T, series.new_ones(1, len(series))])[:, None], weight, padding=reach)[:, 0]
    return (sums[:-1] / sums[-1]).T


def lasting_light(light: Tensor, rate: float) -> Tensor:
    """A shot's (T, 3) log light without its flicker and flashes. Steps and fades stay."""
    parts = []
    for start in range(0, len(light), _PART):
        first = max(0, start - _MARGIN)
        parts.append(lasting(light[first : start + _PART + _MARGIN], brief_frames(rate))[start - first :][:_PART])
    return torch.cat(parts)


def with_flashes(steady: Tensor, light: Tensor) -> Tensor:
    """The lasting log light, but the measured one where that is too different to be flicker."""
    return torch.lerp(light, steady, 1 / (1 + ((light - steady).mean(1, keepdim=True) / _FLASH) ** 6))
