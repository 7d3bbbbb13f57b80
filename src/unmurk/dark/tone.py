"""Brighten a frame: X̃ = R ⊗ T(I), with one curve T for the whole frame, which can neither clip nor leave a halo."""

from typing import NamedTuple

import torch
from torch import Tensor

from unmurk.dark.retinex import brightest_channel
from unmurk.filters import resize
from unmurk.frames import Coding, mix_channels

_SHADOW = 0.08  # the luma below which a camera's tint outweighs the scene's colour
_STRIP = 130_000  # pixels at a time, which keeps them in a core's cache


class Curve(NamedTuple):
    """T(I) = ((1 − h) · k x / ⁴√(1 + (k⁴ − 1) x⁴) + h · m x / (1 + (m − 1) x))^γ, with x = √(I² + b²) − b.

    It keeps 0 at 0 and 1 at 1. The first term is a plain gain k up to the highlights, since a gamma alone (Eq. 20)
    looks milky. The second, with m = √k, keeps lamps apart from what they light.
    """

    black: Tensor  # b: the pedestal that is taken away, softly
    gain: Tensor  # k
    headroom: Tensor  # h
    gamma: Tensor

    def __call__(self, light: Tensor) -> Tensor:
        return self.linear(light).log_().mul_(self.gamma).exp_()

    def linear(self, light: Tensor) -> Tensor:
        """T(I) before its gamma."""
        black, gain, one = self.black, self.gain, torch.ones_like(self.gain)
        white = (1 + black * black).sqrt() - black
        toe = torch.addcmul(black * black, light, light).sqrt_().sub_(black).mul_(1 / white).clamp_(min=1e-6)
        # A gain below 1 dims white too.
        steep = torch.addcmul(one, toe.square().square_(), (gain**4 - 1).clamp_min(0)).sqrt_().rsqrt_()
        gentle = torch.addcmul(one, toe, (gain.sqrt() - 1).clamp_min(0))
        return steep.mul_(gain * (1 - self.headroom)).addcdiv_(gain.sqrt() * self.headroom, gentle).mul_(toe)


class Look(NamedTuple):
    """How a frame is brightened. Each tensor may have a leading axis of frames."""

    curve: Curve  # each (1,)
    balance: Tensor  # (3,): each channel's gamma is the curve's times 1 + balance
    tint: Tensor  # (2,): the chroma to take out of shadows
    purple: Tensor  # (1,): the most by which red and blue are lowered to green in shadows
    grey: Tensor  # (1,): chroma well below this is dropped
    saturation: Tensor  # (1,)

    def flat(self) -> Tensor:
        return torch.cat([*self.curve, self.balance, self.tint, self.purple, self.grey, self.saturation], -1)

    @classmethod
    def from_flat(cls, values: Tensor) -> "Look":
        parts = values.split_with_sizes([1, 1, 1, 1, 3, 2, 1, 1, 1], -1)
        return cls(Curve(*parts[:4]), *parts[4:])


def brighten(luma: Tensor, chroma: Tensor, look: Look, coding: Coding) -> tuple[Tensor, Tensor]:
    """Apply a look to (1, H, W) luma and its (2, h, w) chroma."""
    size, small = (luma.shape[1], luma.shape[2]), (chroma.shape[1], chroma.shape[2])
    grey, lifted = resize(luma, small), torch.empty_like(chroma)
    excess = torch.empty_like(grey)
    for rows in _strips(grey):
        lifted[:, rows], excess[:, rows] = _bright_chroma(grey[:, rows], chroma[:, rows], look, coding)

    # Luma takes the curve at its own resolution, with the channels' gammas in their mean.
    curve = look.curve._replace(gamma=look.curve.gamma * (1 + look.balance @ coding.from_rgb()[0].to(luma)))
    result = resize(excess, size)
    for rows in _strips(luma):
        light = result[:, rows].add_(luma[:, rows]).clamp_(1e-4, 1)
        torch.mul(curve(light).div_(light), luma[:, rows], out=light)
    return result, lifted


def _strips(plane: Tensor) -> list[slice]:
    rows = max(1, _STRIP // plane.shape[2]) if plane.is_cpu else plane.shape[1]
    return [slice(row, row + rows) for row in range(0, plane.shape[1], rows)]


def _bright_chroma(luma: Tensor, chroma: Tensor, look: Look, coding: Coding) -> tuple[Tensor, Tensor]:
    """The brightened chroma, and how far the illumination lies above the luma."""
    shadow = (luma / _SHADOW).square_().square_().add_(1).reciprocal_()
    # The tint goes only from shadows that have it, and no further than grey.
    present = mix_channels(look.tint[None] / (look.tint.square().sum() + 1e-12), chroma).clamp_(0, 1)
    chroma = torch.addcmul(chroma, present.mul_(shadow), look.tint[:, None, None], value=-1)
    fourth = torch.addcmul(chroma[0].square(), chroma[1], chroma[1]).square_().add_(1e-20)
    chroma *= (fourth * look.saturation).div_(fourth.add_(look.grey**4))
    rgb = mix_channels(coding.to_rgb(), torch.cat([luma, chroma]))
    # White balance amplifies red's and blue's noise, and clipping it at black leaves purple.
    rgb[::2] -= torch.minimum(rgb[0], rgb[2]).sub_(rgb[1]).relu_().clamp_(max=look.purple).mul_(shadow[0])

    light = brightest_channel(rgb).clamp_(1e-4, 1)
    gains = (look.curve.linear(light).log_() * (look.curve.gamma * (1 + look.balance))[:, None, None]).exp_()
    return mix_channels(coding.from_rgb()[1:], gains.mul_(rgb).div_(light)), light.sub_(luma).relu_()
