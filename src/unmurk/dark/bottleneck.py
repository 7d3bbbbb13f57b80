"""The network that finishes a fused frame. It can only scale what the frame holds, so it cannot invent detail.

A bank of windowed cosines splits each 8×8 neighbourhood into 96 coefficients. Each has a gain, which starts as a
closed-form shrinkage; a narrow embedding of all 96 and their surroundings learns to correct it.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from unmurk.dark.blotches import clean_base
from unmurk.dark.fusion import Estimate, Observation
from unmurk.dark.noise import CELLS, PAIRS, PATCHES, PIXELS
from unmurk.dark.planes import CELL, Planes
from unmurk.filters import pad_edges, resize

LUMA_VALUES, CELL_VALUES = CELL * CELL, CELL * CELL * 3 // 2
COEFFICIENTS = 4 * CELL_VALUES
CONTEXT = 3
REACH = 2  # cells lost on each side
_STRIP = 6000  # cells at a time, which keeps a layer in a core's cache
_STAYS = 0.3  # the share of the noise that the next frame repeats which outlasts the whole mean


def pack(planes: Planes) -> Tensor:
    """(H / 4, W / 4, 24): each cell's 16 luma, 4 Cb and 4 Cr values."""
    rows, columns = (side // CELL for side in planes.size)
    packed = planes.luma.new_empty(rows, columns, CELL_VALUES)
    for part, plane in zip(_parts(packed), _cells(planes), strict=True):
        part.copy_(plane)
    return packed


def _parts(packed: Tensor) -> tuple[Tensor, Tensor]:
    rows, columns, _ = packed.shape
    luma, chroma = packed[..., :LUMA_VALUES], packed[..., LUMA_VALUES:]
    return luma.view(rows, columns, 1, CELL, CELL), chroma.view(rows, columns, 2, CELL // 2, CELL // 2)


def _cells(planes: Planes) -> list[Tensor]:
    rows, columns = (side // CELL for side in planes.size)
    return [
        plane.view(len(plane), rows, plane.shape[1] // rows, columns, -1).permute(1, 3, 0, 2, 4) for plane in planes
    ]


class Problem(NamedTuple):
    """A fused frame as the network sees it."""

    base: Planes  # its smooth part, already clean
    scale: Tensor  # (2, h, w): the standard deviation of the luma's and the chroma's noise in one frame
    context: Tensor  # (3, h, w): the share of that which is left, the log of its count, and the level of light

    @classmethod
    def of(cls, fused: Estimate, seen: Observation, caution: float = 1) -> "Problem":
        persistent = seen.profile.persistent
        left = (_STAYS * persistent + (1 - _STAYS * persistent) / fused.evidence.clamp_min(1)) * caution**2
        cells = fused.planes.cell_means()
        base = clean_base(cells, seen.noise[PATCHES] * left, (4 * persistent).clamp(max=1) * caution**2)
        height, width = fused.planes.size
        planes = Planes(resize(base[:1], (height, width)), resize(base[1:], (height // 2, width // 2)))
        luma = (seen.noise[PIXELS] + 4 * seen.noise[PAIRS]) / 2
        scale = torch.cat([luma, seen.noise[CELLS][1:].sum(0, keepdim=True) * 2]).sqrt_()
        return cls(planes, scale, torch.cat([left.sqrt(), -left.log(), cells[:1].clamp_min(0).sqrt()]))

    def spread(self) -> Tensor:
        """(h, w, 24): `scale` for each value of a cell."""
        luma, chroma = self.scale[..., None]
        return torch.cat([luma.expand(-1, -1, LUMA_VALUES), chroma.expand(-1, -1, CELL_VALUES - LUMA_VALUES)], -1)

    def detail(self, planes: Planes) -> Tensor:
        """(h, w, 24): what a picture has beyond the base, in units of one frame's noise."""
        return pack(planes.minus(self.base)).div_(self.spread())


def cosine_bank() -> Tensor:
    """(96, 24, 2, 2) filters over 2×2 cells. With sine windows half a block apart they form a tight frame."""
    bank = torch.zeros(COEFFICIENTS, CELL_VALUES, 2, 2)
    for side, first in ((CELL, 0), (CELL // 2, LUMA_VALUES), (CELL // 2, LUMA_VALUES + 4)):
        angle = math.pi * (torch.arange(2 * side) + 0.5) / (2 * side)
        waves = functional.normalize(torch.cos(torch.arange(2 * side)[:, None] * angle)) * angle.sin()
        blocks = torch.einsum("ai,bj->abij", waves, waves).reshape(-1, 1, 2 * side, 2 * side)
        bank[4 * first : 4 * (first + side * side), first : first + side * side] = functional.pixel_unshuffle(
            blocks, side
        )
    return bank


class Bottleneck(nn.Module):
    def __init__(self, spectrum: Tensor, width: int) -> None:
        """`spectrum` is the (96,) standard deviation of each coefficient of one frame's scaled noise."""
        super().__init__()
        self.analysis = nn.Parameter(cosine_bank())
        self.synthesis = nn.Parameter(cosine_bank().transpose(0, 1).flip(2, 3).contiguous())
        self.log_spectrum = nn.Parameter(spectrum.log())
        self.steepness = nn.Parameter(torch.ones(COEFFICIENTS, 1, 1))
        self.width = width
        if width:
            self.encode = nn.Conv2d(COEFFICIENTS, width, 1)
            self.inform = nn.Conv2d(CONTEXT, width, 2, bias=False)
            self.surround = nn.Conv2d(width, width, 3)
            self.decode = nn.Conv2d(width, COEFFICIENTS, 1)

    def forward(self, detail: Tensor, context: Tensor) -> Tensor:
        """The noise in (N, 24, h, w) `detail`, given its (N, 3, h, w) context; `REACH` cells smaller on each side.

        For a coefficient c with noise σ, u = 1 / (1 + (0.4 c / σ)²) is near 1 for noise and near 0 for signal, and
        the share removed is 1.25 · S(5 u − 2.5 + what the embedding adds) − 0.25, so a blur can be undone too.
        """
        spectrum = self.log_spectrum.exp()
        scaled = functional.conv2d(detail, self.analysis * (0.4 / spectrum)[:, None, None, None])
        left = functional.avg_pool2d(context[:, :1], 2, 1).square()
        doubt = left / torch.addcmul(left, scaled, scaled)
        inner = (..., slice(1, -1), slice(1, -1))
        if self.width:
            centred = context * context.new_tensor([2, 0.5, 2])[:, None, None] - 1
            weight, bias = self.encode.weight * 4, self.encode.bias - 3 * self.encode.weight.sum((1, 2, 3))  # type: ignore[operator]
            hidden = (functional.conv2d(doubt, weight, bias) + self.inform(centred)).relu_()
            opinion = self.decode(self.surround(hidden).relu_() + hidden[inner])
            share = torch.addcmul(opinion, doubt[inner], 5 * self.steepness).sub_(2.5).sigmoid_()
            share = share * 1.25 - 0.25 * self.sharpening
        else:
            share = doubt[inner].mul(5).sub_(3).sigmoid_().sub_(0.047)
        return functional.conv2d(scaled[inner] * share, self.synthesis * (spectrum / 0.4)[:, None, None])

    sharpening = 1.0


def remove_noise(network: Bottleneck, fused: Estimate, problem: Problem, trust: float = 1) -> Planes:
    """Run the network over a whole frame, and take away `trust` times what it finds."""
    dtype = network.analysis.dtype
    detail = problem.detail(fused.planes).to(dtype)
    rows, columns, _ = detail.shape
    detail = _mirrored(detail)
    context = pad_edges(problem.context.to(dtype), *[REACH] * 4)
    found = detail.new_empty(rows, columns, CELL_VALUES)
    strip = max(16, _STRIP // columns) if detail.is_cpu else rows
    for row in range(0, rows, strip):
        part = slice(row, row + strip + 2 * REACH)
        noise = network(detail[None, part].permute(0, 3, 1, 2), _channels_last(context[None, :, part]))
        found[row : row + strip] = noise[0].permute(1, 2, 0)
    removed = Planes(*(torch.empty_like(plane) for plane in fused.planes))
    for plane, values in zip(_cells(removed), _parts(problem.spread().mul_(found).mul_(trust)), strict=True):
        plane.copy_(values)
    return fused.planes.minus(removed)


def _mirrored(packed: Tensor) -> Tensor:
    """Pad (h, w, 24) by `REACH` cells, repeating the outermost."""
    for axis in (0, 1):
        first, last = packed.narrow(axis, 0, 1), packed.narrow(axis, -1, 1)
        packed = torch.cat([*[first] * REACH, packed, *[last] * REACH], axis)
    return packed


def _channels_last(images: Tensor) -> Tensor:
    return images.contiguous(memory_format=torch.channels_last)
