"""Run the network over a fused frame."""

from typing import NamedTuple

import torch
from torch import Tensor

from unmurk.dark.blotches import clean_base
from unmurk.dark.bottleneck import REACH, Layers
from unmurk.dark.cells import pack, subtract_packed
from unmurk.dark.fusion import Estimate, Observation
from unmurk.dark.noise import PATCHES, deviations
from unmurk.dark.planes import Planes, half_chroma
from unmurk.filters import resize, smooth
from unmurk.frames import Frame

_STRIP = 12_000  # cells at a time, which keeps a layer in cache
_STAYS = 0.5  # the share of the noise that the next frame repeats which outlasts the whole mean


class Problem(NamedTuple):
    """A fused frame as the network sees it."""

    base: Planes  # its smooth part, already clean
    scale: Tensor  # (2, h, w): the standard deviation of the noise that is left in its luma and its chroma
    context: Tensor  # (3, h, w): two measures of how much was fused, and the level of light, each about -1 to 1

    @classmethod
    def of(cls, fused: Estimate, seen: Observation, caution: float = 1) -> "Problem":
        """`caution` multiplies the noise that is believed to be there."""
        stays = _STAYS * seen.profile.persistent
        left = stays + (1 - stays) / fused.evidence.clamp_min(1)
        cells = fused.planes.cell_means()
        compressed = (4 * seen.profile.persistent).clamp(max=1)
        base = clean_base(cells, seen.noise[PATCHES] * (left * caution**2), compressed * caution**2)
        height, width = fused.planes.size
        planes = Planes(resize(base[:1], (height, width)), resize(base[1:], (height // 2, width // 2)))
        share = left.sqrt()
        context = torch.cat([2 * share, -share.log(), 2 * cells[:1].clamp_min(0).sqrt()]).sub_(1)
        return cls(planes, deviations(seen.noise).mul_(share * caution), context)

    def detail(self, planes: Planes, dtype: torch.dtype) -> Tensor:
        """(h, w, 24): what a picture has beyond the base, in units of the noise."""
        return pack(planes.minus(self.base), 1 / self.scale, dtype)


def remove_noise(layers: Layers, planes: Planes, problem: Problem, trust: float) -> Planes:
    """Take away `trust` times the noise that the network finds."""
    detail = problem.detail(planes, layers.analysis.dtype)
    found = torch.empty_like(detail)
    rows, columns, _ = detail.shape
    inputs = _padded(detail), _padded(problem.context.permute(1, 2, 0).to(detail.dtype))
    strip = max(16, _STRIP // columns) if detail.is_cpu else rows
    for row in range(0, rows, strip):
        noise = layers(*(cells[None, row : row + strip + 2 * REACH].permute(0, 3, 1, 2) for cells in inputs))
        found[row : row + strip] = noise[0].permute(1, 2, 0)
    return subtract_packed(planes, found, problem.scale * trust)


def _padded(cells: Tensor) -> Tensor:
    """(h, w, C) with its outermost cells repeated `REACH` times."""
    cells = cells.contiguous()
    for axis in (1, 0):
        cells = torch.cat([*[cells.narrow(axis, 0, 1)] * REACH, cells, *[cells.narrow(axis, -1, 1)] * REACH], axis)
    return cells


def stored_chroma(clean: Planes, frame: Frame, variance: Tensor) -> Tensor:
    """The clean chroma at the size that the frame stores, with whatever finer colour stands above the noise.

    `variance` is the (2, h, w) noise of the chroma's cell means.
    """
    rows, columns = frame.stored_chroma.shape[1:]
    half = clean.chroma[:, : -(-frame.size[0] // 2), : -(-frame.size[1] // 2)]
    if half.shape[1:] == (rows, columns):
        return half
    height, width = (
        padded // 2 if have < side else padded
        for have, side, padded in zip((rows, columns), frame.size, clean.size, strict=True)
    )

    def enlarged(plane: Tensor) -> Tensor:
        return resize(plane, (height, width))[:, :rows, :columns]

    finer = frame.chroma().sub_(enlarged(half_chroma(frame, clean.size)))
    # White noise is about 14 times stronger in these differences than in a cell's mean; twice that leaves a margin.
    kept = (1 - enlarged(28 * variance) / (smooth(finer.square()) + 1e-12)).relu_()
    return enlarged(clean.chroma).addcmul(finer, kept)
