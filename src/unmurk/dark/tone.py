"""Brighten a frame: X̃ = R ⊗ T(I), with one curve T for the whole frame, which can neither clip nor leave a halo."""

from typing import NamedTuple

import torch
from torch import Tensor

from unmurk.dark.retinex import brightest_channel
from unmurk.filters import resize
from unmurk.frames import Coding, mix_channels

_SHADOW = 2.5  # times the pedestal: the luma below which its tint outweighs the scene's colour
_FADING = 0.08
_LEVELS = 8192
_STRIP = 130_000  # pixels at a time, which keeps them in a core's cache


class Curve(NamedTuple):
    """T(I) = (k x / (1 + (kᵖ − 1) xᵖ)^(1/p))^γ, with x = ⁴√(I⁴ + b⁴) − b scaled to keep 1 at 1.

    Black stays black and white stays white. It is a plain gain up to a shoulder, since a gamma alone (Eq. 20) looks
    milky.
    """

    black: Tensor  # b: the pedestal that is taken away, softly
    gain: Tensor  # k
    knee: Tensor  # p: at 4 the shoulder is short; at 1 it is long, and keeps lamps apart from what they light
    gamma: Tensor

    def __call__(self, light: Tensor) -> Tensor:
        return self.before_gamma(light)[0].mul_(self.gamma).exp_()

    def before_gamma(self, light: Tensor) -> tuple[Tensor, Tensor]:
        """log T(I) / γ, and the factor by which the shoulder has lowered the contrast."""
        black, gain, knee, _ = self
        toe, white = ((level**4 + black**4) ** 0.25 - black for level in (light, torch.ones_like(black)))
        lifted = (toe * (gain / white)).clamp_(min=1e-6).log_()
        # A gain below 1 dims white too.
        flattening = (lifted * knee).exp_().mul_((1 - gain**-knee).clamp_min(0)).add_(1)
        return lifted.addcmul_(flattening.log(), -1 / knee), flattening


class Look(NamedTuple):
    """How a frame is brightened. Each tensor may have a leading axis of frames."""

    curve: Curve  # each (1,)
    balance: Tensor  # (3,): each channel's gamma is the curve's times 1 + balance
    tint: Tensor  # (2,): the chroma to take out of shadows
    purple: Tensor  # (1,): the most by which shadows' red and blue are then lowered to their green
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
    # Tables of T(I) / I are four times quicker than the curve, and as a gain they leave no steps.
    levels = (torch.arange(_LEVELS + 1, device=luma.device) + 0.5) / _LEVELS
    lifted, flattening = look.curve.before_gamma(levels.clamp(max=1))
    gains = (lifted * look.curve.gamma * (1 + look.balance[:, None])).exp() / levels
    # Colour that keeps its strength all along a long shoulder looks painted on.
    fading = _FADING * (4 / look.curve.knee - 1) * (1 - 1 / flattening)
    colour_gains = gains * look.saturation * (1 - fading)
    luma_gains = coding.from_rgb()[0].to(gains) @ gains

    grey = resize(luma, small)
    bright_chroma, excess = torch.empty_like(chroma), torch.empty_like(grey)
    for rows in _strips(grey):
        rgb = _true_colour(grey[:, rows], chroma[:, rows], look, coding)
        light = brightest_channel(rgb)
        torch.sub(light, grey[:, rows], out=excess[:, rows])
        places = _places(light)
        for channel, table in zip(rgb, colour_gains, strict=True):
            channel *= table.index_select(0, places).view_as(channel)
        bright_chroma[:, rows] = mix_channels(coding.from_rgb()[1:], rgb)

    # Luma takes the curve at its own resolution.
    bright_luma = resize(excess, size)
    for rows in _strips(luma):
        part = bright_luma[:, rows].add_(luma[:, rows])
        torch.mul(luma_gains.index_select(0, _places(part)).view_as(part), luma[:, rows], out=part)
    return bright_luma, bright_chroma


def _places(light: Tensor) -> Tensor:
    return light.mul_(_LEVELS).clamp_(0, _LEVELS).int().flatten()


def _strips(plane: Tensor) -> list[slice]:
    rows = max(1, _STRIP // plane.shape[2]) if plane.is_cpu else plane.shape[1]
    return [slice(row, row + rows) for row in range(0, plane.shape[1], rows)]


def _true_colour(luma: Tensor, chroma: Tensor, look: Look, coding: Coding) -> Tensor:
    """R'G'B' without the colour that the camera and the codec have given to shadows and greys."""
    shadow = (luma / (_SHADOW * look.curve.black + 1e-4)).square_().square_().add_(1).reciprocal_()
    # The tint goes only from shadows that have it, and no further than grey.
    present = mix_channels(look.tint[None] / (look.tint.square().sum() + 1e-12), chroma).clamp_(0, 1)
    chroma = torch.addcmul(chroma, present.mul_(shadow), look.tint[:, None, None], value=-1)
    fourth = torch.addcmul(chroma[0].square(), chroma[1], chroma[1]).square_().add_(1e-20)
    rgb = mix_channels(coding.to_rgb(), torch.cat([luma, chroma.mul_(fourth.div_(fourth + look.grey**4))]))
    rgb[::2] -= torch.minimum(rgb[0], rgb[2]).sub_(rgb[1]).relu_().clamp_(max=look.purple).mul_(shadow[0])
    return rgb
