"""Brighten a frame: X̃ = R ⊗ T(I), with one curve T for the whole frame, which can neither clip nor leave a halo."""

from typing import NamedTuple

import torch
from torch import Tensor

from unmurk.dark.retinex import brightest_channel
from unmurk.filters import resize, strips
from unmurk.frames import Coding, mix_channels

# Shadows reach this many times the black, and this many times the tint's blue further, which cameras amplify most.
_SHADOW, _TINTED = 3, 12
_FADING = 0.08
_LEVELS = 8192
_STRIP = 90_000  # pixels


class Curve(NamedTuple):
    """T(I) = (k x / (1 + (kᵖ − 1) xᵖ)^(1/p))^γ, with x = ⁴√(I⁴ + b⁴) − b scaled to keep 1 at 1.

    Black stays black and white stays white. It is a plain gain up to a shoulder, since a gamma alone (Eq. 20) looks
    milky.
    """

    black: Tensor  # b: the level that becomes black, softly
    gain: Tensor  # k
    knee: Tensor  # p: at 4 the shoulder is short; at 1 it is long, and keeps lamps apart from what they light
    gamma: Tensor

    def __call__(self, light: Tensor) -> Tensor:
        return self.before_gamma(light)[0].mul_(self.gamma).exp_()

    def toe(self, light: Tensor) -> Tensor:
        return (light**4 + self.black**4) ** 0.25 - self.black

    def before_gamma(self, light: Tensor) -> tuple[Tensor, Tensor]:
        """log T(I) / γ, and the factor by which the shoulder has lowered the contrast."""
        black, gain, knee, _ = self
        lifted = (self.toe(light) * (gain / self.toe(torch.ones_like(black)))).clamp_(min=1e-6).log_()
        # A gain below 1 dims white too.
        flattening = (lifted * knee).exp_().mul_((1 - gain**-knee).clamp_min(0)).add_(1)
        return lifted.addcmul_(flattening.log(), -1 / knee), flattening


class Look(NamedTuple):
    """How a frame is brightened. Each tensor may have a leading axis of frames."""

    curve: Curve  # each (1,)
    balance: Tensor  # (3,): each channel's gamma is the curve's times 1 + balance
    tint: Tensor  # (2,): the chroma to take out of shadows
    purple: Tensor  # (1,): the most by which shadows' red and blue are first lowered to their green
    grey: Tensor  # (1,): chroma well below this is dropped
    saturation: Tensor  # (1,)
    pedestal: Tensor  # (1,): the part of the curve's black that is taken from each channel; the rest scales all three

    def flat(self) -> Tensor:
        return torch.cat([*self.curve, *self[1:]], -1)

    @classmethod
    def from_flat(cls, values: Tensor) -> Look:
        parts = values.split_with_sizes([1, 1, 1, 1, 3, 2, 1, 1, 1, 1], -1)
        return cls(Curve(*parts[:4]), *parts[4:])


def brighten(luma: Tensor, chroma: Tensor, look: Look, coding: Coding) -> tuple[Tensor, Tensor]:
    """Apply a look, which lies on the CPU, to (1, H, W) luma and its (2, h, w) chroma."""
    size, small = (luma.shape[1], luma.shape[2]), (chroma.shape[1], chroma.shape[2])
    luma_gains, luma_offsets, pedestals, *colour_gains = _tables(look, coding).to(luma.device)
    to_rgb, to_chroma = coding.to_rgb().to(luma.device), coding.from_rgb()[1:].to(luma.device)
    grey, tint = resize(luma, small), _Tint.of(look, coding, luma.device)
    bright_chroma, excess = torch.empty_like(chroma), torch.empty_like(grey)
    for rows in strips(*small, _STRIP, luma.device):
        rgb = _true_colour(grey[:, rows], chroma[:, rows], look, tint, to_rgb)
        light = brightest_channel(rgb)
        torch.sub(light, grey[:, rows], out=excess[:, rows])
        places, channels = _places(light), rgb.flatten(1)
        channels -= pedestals.index_select(0, places)
        for channel, table in zip(channels, colour_gains, strict=True):
            channel *= table.index_select(0, places)
        bright_chroma[:, rows] = mix_channels(to_chroma, rgb)

    # Luma takes the curve at its own resolution.
    bright_luma = resize(excess, size)
    for rows in strips(*size, _STRIP, luma.device):
        part = bright_luma[:, rows].add_(luma[:, rows])
        places = _places(part)
        offset, gain = (table.index_select(0, places).view_as(part) for table in (luma_offsets, luma_gains))
        torch.addcmul(offset, gain, luma[:, rows], out=part)
    return bright_luma, bright_chroma


def _tables(look: Look, coding: Coding) -> Tensor:
    """By level of I: luma's gain and offset, the pedestal, and the gains of R, G and B once that is taken from them.

    Tables are four times quicker than the curve, and as gains they leave no steps.
    """
    curve, levels = look.curve, (torch.arange(_LEVELS + 1) + 0.5) / _LEVELS
    lifted, flattening = curve.before_gamma(levels.clamp(max=1))
    # Scaling the pedestal away would drain dark colours. But where the toe flattens, they are mostly noise.
    pedestal = look.pedestal * (levels / (curve.toe(levels) + curve.black)) ** 16
    # Shadows have lost their tint already, and the balance would give them its opposite.
    balance = look.balance[:, None] * (1 - _in_shadow(levels, look))
    gains = (lifted * curve.gamma * (1 + balance)).exp() / (levels - pedestal)
    # Colour that keeps its strength all along a long shoulder looks painted on.
    fading = _FADING * (4 / curve.knee - 1) * (1 - 1 / flattening)
    luma_gains = coding.from_rgb()[0] @ gains
    return torch.stack([luma_gains, -luma_gains * pedestal, pedestal, *(gains * look.saturation * (1 - fading))])


def _in_shadow(light: Tensor, look: Look) -> Tensor:
    """From 1 where the camera's tint outweighs the scene's colour, to 0 in more light."""
    edge = float(_SHADOW * look.curve.black + _TINTED * look.tint[0].abs()) + 1e-4
    return (light / edge).square_().square_().add_(1).reciprocal_()


def _places(light: Tensor) -> Tensor:
    return light.mul_(_LEVELS).clamp_(0, _LEVELS).int().flatten()


class _Tint(NamedTuple):
    """The part of a look's tint that is not purple."""

    rgb: Tensor  # (3, 1, 1), with no luma
    measure: Tensor  # (1, 3): from R'G'B' to how many times it holds that

    @classmethod
    def of(cls, look: Look, coding: Coding, device: torch.device) -> _Tint:
        from_chroma, to_chroma = coding.to_rgb()[:, 1:], coding.from_rgb()[1:]
        rgb = from_chroma @ look.tint
        rgb[::2] -= _purple(rgb, look)
        left = to_chroma @ rgb
        measure = left[None] @ to_chroma / (left.square().sum() + 1e-12)
        return cls((from_chroma @ left).to(device)[:, None, None], measure.to(device))


def _purple(rgb: Tensor, look: Look) -> Tensor:
    return torch.minimum(rgb[0], rgb[2]).sub_(rgb[1]).clamp_(0, float(look.purple))


def _true_colour(luma: Tensor, chroma: Tensor, look: Look, tint: _Tint, to_rgb: Tensor) -> Tensor:
    """R'G'B' without the colour that the camera and the codec have given to shadows and greys."""
    rgb = mix_channels(to_rgb, torch.cat([luma, chroma]))
    if look.curve.black:
        shadow = _in_shadow(brightest_channel(rgb), look)
        rgb[::2].addcmul_(_purple(rgb, look), shadow[0], value=-1)
        # What is left of the tint goes only from shadows that have it, and no further than grey.
        present = mix_channels(tint.measure, rgb).clamp_(0, 1).mul_(shadow)
        rgb.addcmul_(present, tint.rgb, value=-1)
    if look.grey:
        fourth = torch.addcmul(chroma[0].square(), chroma[1], chroma[1]).square_().add_(1e-20)
        rgb = torch.lerp(luma, rgb, fourth.div_(fourth + float(look.grey) ** 4))
    return rgb
