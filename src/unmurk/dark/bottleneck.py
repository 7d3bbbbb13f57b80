"""The network that finishes a fused frame. It can only scale what the frame holds, so it cannot invent detail.

A bank of windowed cosines splits each 8×8 neighbourhood into 96 coefficients. Each has a gain, which starts as a
closed-form shrinkage; a narrow embedding of all 96 and their surroundings learns to correct it.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, normalize, pixel_unshuffle

from unmurk.dark.cells import CELL_VALUES, LUMA_VALUES
from unmurk.dark.planes import CELL

COEFFICIENTS = 4 * CELL_VALUES
REACH = 2  # cells lost on each side
WHITE_SPECTRUM = 0.5  # every coefficient's standard deviation in white noise of 1
_CONTEXT = 3
_KNEE = 2.5  # a coefficient this many times its noise is as likely signal as noise


def cosine_bank() -> tuple[Tensor, Tensor]:
    """Analysis and synthesis filters over 2×2 cells, each (96, 24, 2, 2), which together change nothing.

    Cosines under sine windows half a block apart form a tight frame. A flat block would leak into all of them, and
    shrinking the leak would print a grid, so each is made blind to it and the first synthesis filter makes up for that.
    """
    banks = torch.zeros(2, COEFFICIENTS, CELL_VALUES, 2, 2)
    for side, first in ((CELL, 0), (CELL // 2, LUMA_VALUES), (CELL // 2, LUMA_VALUES + 4)):
        angle = math.pi * (torch.arange(2 * side) + 0.5) / (2 * side)
        waves = normalize(torch.cos(torch.arange(2 * side)[:, None] * angle)) * angle.sin()
        leaks = waves[1:].sum(1, keepdim=True) / waves[0].sum()
        analysis = torch.cat([waves[:1], waves[1:] - leaks * waves[0]])
        synthesis = torch.cat([waves[:1] + leaks.T @ waves[1:], waves[1:]])
        for bank, lines in zip(banks, (analysis, synthesis), strict=True):
            blocks = torch.einsum("ai,bj->abij", lines, lines).reshape(-1, 1, 2 * side, 2 * side)
            bank[4 * first : 4 * (first + side * side), first : first + side * side] = pixel_unshuffle(blocks, side)
    return banks[0], banks[1]


def noise_spectrum(difference: Tensor) -> Tensor:
    """(96,) robust standard deviations of the bank's coefficients, from two frames' (h, w, 24) scaled difference."""
    stride = max(1, round((difference[..., 0].numel() / 6000) ** 0.5))
    sizes = conv2d(difference.permute(2, 0, 1), cosine_bank()[0].to(difference), stride=stride).flatten(1).abs()
    # Noise alone gives a mean of about 0.55. Bars and frozen blocks give none, and what is misaligned gives more.
    usual = sizes.mean(0)
    sizes = sizes.where((usual > 0.02) & (usual < 0.75), torch.nan)
    return (sizes.nanmedian(1).values * (1.4826 / 2**0.5)).nan_to_num(WHITE_SPECTRUM).clamp(0.1, 2)


class Embedding(NamedTuple):
    encode: Tensor
    inform: Tensor
    hidden_bias: Tensor
    surround: Tensor
    surround_bias: Tensor
    decode: Tensor
    offset: Tensor
    steepness: Tensor


class Layers(NamedTuple):
    """A network's weights with its constants folded in, in the precision that it runs at."""

    analysis: Tensor
    synthesis: Tensor
    embedding: Embedding | None

    def __call__(self, detail: Tensor, context: Tensor) -> Tensor:
        """The noise in (N, 24, h, w) `detail`, given its (N, 3, h, w) context; `REACH` cells smaller on each side.

        With c a coefficient over 2.5 times its noise, the closed form removes the share 1 / (1 + c⁴) of it. The fitted
        one removes 1.25 · S(5 u − 2.5 + what the embedding adds) − 0.25, so that it can undo a blur too, where
        u = 1 / (1 + c²) is near 1 for noise and near 0 for signal.
        """
        detail = detail.to(self.analysis.dtype)
        inner, core = (..., slice(1, -1), slice(1, -1)), (..., slice(REACH, -REACH), slice(REACH, -REACH))
        coefficients = conv2d(detail, self.analysis)
        if (embedding := self.embedding) is None:
            square = coefficients * coefficients
            noise = coefficients.div_(torch.addcmul(detail.new_ones(()), square, square, out=square))
            return conv2d(noise, self.synthesis)[inner]
        doubt = torch.addcmul(detail.new_ones(()), coefficients, coefficients).reciprocal_()
        hidden = conv2d(doubt, embedding.encode, embedding.hidden_bias)
        hidden = hidden.add_(conv2d(context.to(detail.dtype), embedding.inform)).relu_()
        hidden = conv2d(hidden, embedding.surround, embedding.surround_bias).relu_() + hidden[inner]
        share = conv2d(hidden, embedding.decode, embedding.offset)
        share = share.addcmul_(doubt[inner], embedding.steepness).sigmoid_()
        return conv2d(share * coefficients[inner], self.synthesis).sub_(detail[core], alpha=0.25)


class Bottleneck(nn.Module):
    def __init__(self, spectrum: Tensor, width: int) -> None:
        """`spectrum` is the (96,) standard deviation of each coefficient of the scaled noise."""
        super().__init__()
        analysis, synthesis = cosine_bank()
        self.analysis = nn.Parameter(analysis.clone())
        self.synthesis = nn.Parameter(synthesis.transpose(0, 1).flip(2, 3).contiguous())
        self.log_spectrum = nn.Parameter(spectrum.log())
        self.width = width
        if width:
            self.steepness = nn.Parameter(torch.ones(COEFFICIENTS, 1, 1))
            self.encode = nn.Conv2d(COEFFICIENTS, width, 1, bias=False)
            self.inform = nn.Conv2d(_CONTEXT, width, 2, bias=False)
            self.hidden_bias = nn.Parameter(torch.zeros(width))
            self.surround = nn.Conv2d(width, width, 3, bias=False)
            self.surround_bias = nn.Parameter(torch.zeros(width))
            self.decode = nn.Conv2d(width, COEFFICIENTS, 1, bias=False)
            self.offset = nn.Parameter(torch.full((COEFFICIENTS,), -2.5))

    def layers(self, dtype: torch.dtype) -> Layers:
        def ready(*weights: Tensor) -> list[Tensor]:
            layouts = (torch.channels_last if weight.dim() == 4 else torch.preserve_format for weight in weights)
            return [weight.to(dtype, memory_format=layout) for weight, layout in zip(weights, layouts, strict=True)]

        knees = _KNEE * self.log_spectrum.exp()[:, None, None]
        analysis, synthesis = self.analysis / knees[:, None], self.synthesis * knees
        if not self.width:
            analysis, synthesis = ready(analysis, synthesis)
            return Layers(analysis, synthesis, None)
        # The embedding sees 4 u − 3, which is centred.
        encode = 4 * self.encode.weight
        bias = self.hidden_bias - 0.75 * encode.sum((1, 2, 3))
        hidden = encode, self.inform.weight, bias, self.surround.weight, self.surround_bias
        embedding = Embedding(*ready(*hidden, self.decode.weight, self.offset, 5 * self.steepness))
        analysis, synthesis = ready(analysis, 1.25 * synthesis)
        return Layers(analysis, synthesis, embedding)
