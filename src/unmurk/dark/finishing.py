"""Take the noise that fusion has left out of a frame."""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from unmurk.dark.bottleneck import REACH, Layers
from unmurk.dark.cells import pack, spread, unpack
from unmurk.dark.fusion import Estimate, Observation
from unmurk.dark.noise import deviations
from unmurk.dark.octaves import without_blotches, without_noise
from unmurk.dark.planes import CELL, GRIDS, Grid, Planes, half_chroma
from unmurk.filters import double, pad_edges, resize, smooth
from unmurk.frames import Frame

_STRIP = 12_000  # cells at a time, which keeps a layer in cache
_BAR = 1.5 / 219
_STAYS = 0.5  # the share of the noise that the next frame repeats which outlasts the whole mean


class Denoiser(NamedTuple):
    layers: Layers
    trust: float  # the share of the noise that they find which is taken away
    grids: int  # placings of the cells, whose results are averaged


class Problem(NamedTuple):
    """A fused frame as the network sees it."""

    base: Planes  # its smooth part
    scale: Tensor  # (2, h, w): the standard deviation of the noise that is left in its luma and its chroma
    spread_scale: Planes
    context: Tensor  # (3, h, w): two measures of how much was fused, and the level of light, each about -1 to 1

    @classmethod
    def of(cls, fused: Estimate, seen: Observation, caution: float = 1) -> Problem:
        """`caution` multiplies the noise that is believed to be there."""
        left = _noise_left(fused, seen)
        cells = fused.planes.cell_means()
        size = (cells.shape[1], cells.shape[2])
        half = double(resize(resize(smooth(cells), (size[0] // 2, size[1] // 2)), size))
        share = left.sqrt()
        context = torch.cat([2 * share, -share.log(), 2 * cells[:1].clamp_min(0).sqrt()]).sub_(1)
        scale = deviations(seen.noise).mul_(share * caution)
        return cls(Planes(double(half[:1]), half[1:]), scale, spread(scale), context)

    def detail(self, planes: Planes, dtype: torch.dtype) -> Tensor:
        """(h, w, 24): what a picture has beyond the base, in units of the noise."""
        return pack(planes.minus(self.base).divide(self.spread_scale), dtype)


def _noise_left(fused: Estimate, seen: Observation) -> Tensor:
    """(1, h, w): the share of one frame's noise variance that fusion has left."""
    stays = _STAYS * seen.profile.persistent
    return stays + (1 - stays) / fused.evidence.clamp_min(1)


def finished(denoiser: Denoiser | None, fused: Estimate, seen: Observation, amount: float) -> Planes:
    """The clean frame. An `amount` below 1 keeps some of the noise, and one above 1 assumes that much more of it."""
    caution, variance = max(1, amount), seen.noise * _noise_left(fused, seen)
    if denoiser:
        clean = _on_grid(denoiser, fused, seen, caution, GRIDS[0])
        for count, grid in enumerate(GRIDS[1 : denoiser.grids], 2):
            for mean, plane in zip(clean, _on_grid(denoiser, fused, seen, caution, grid), strict=True):
                mean.lerp_(plane, 1 / count)
        clean = without_blotches(clean, variance, caution)
    else:
        clean = without_noise(fused.planes, variance, caution)
    _keep_bars(clean, seen.planes.luma)
    if amount < 1:
        return Planes(*(torch.lerp(noisy, plane, amount) for noisy, plane in zip(seen.planes, clean, strict=True)))
    return clean


def _keep_bars(clean: Planes, given: Tensor) -> None:
    """Lines whose luma was black from end to end stay black, whatever was smoothed into them."""
    for axis, other in ((1, 2), (2, 1)):
        # Bars lie along the edges, and most frames have none.
        if min(given.select(other, edge).amax() for edge in (0, -1)) <= _BAR:
            lit = (given.amax(axis, keepdim=True) > _BAR).float()
            clean.luma.mul_(lit)
            clean.chroma.mul_(lit.view(-1, 2).amax(1).view(1, *[1 if a == axis else -1 for a in (1, 2)]))


def _on_grid(denoiser: Denoiser, fused: Estimate, seen: Observation, caution: float, grid: Grid) -> Planes:
    luma, chroma = fused.planes
    framed = Estimate(Planes(grid.framed(luma, CELL), grid.framed(chroma, CELL // 2)), grid.between(fused.evidence))
    problem = Problem.of(framed, replace(seen, noise=grid.between(seen.noise)), caution)
    luma, chroma = _remove_noise(denoiser, framed.planes, problem)
    return Planes(grid.unframed(luma, CELL), grid.unframed(chroma, CELL // 2))


def _remove_noise(denoiser: Denoiser, planes: Planes, problem: Problem) -> Planes:
    layers, trust, _ = denoiser
    found = problem.detail(planes, layers.analysis.dtype)  # overwritten, once the network has its padded copy
    rows, columns, _ = found.shape
    context = pad_edges(problem.context.to(found.dtype), *[REACH] * 4).permute(1, 2, 0).contiguous()
    inputs = functional.pad(found, (0, 0, *[REACH] * 4)), context
    strip = max(16, _STRIP // columns) if found.is_cpu else rows
    for row in range(0, rows, strip):
        noise = layers(*(cells[None, row : row + strip + 2 * REACH].permute(0, 3, 1, 2) for cells in inputs))
        found[row : row + strip] = noise[0].permute(1, 2, 0)
    del inputs
    parts = zip(planes, unpack(found).cast(torch.float32), problem.spread_scale, strict=True)
    return Planes(*(torch.addcmul(plane, noise, scale, value=-trust, out=noise) for plane, noise, scale in parts))


def stored_chroma(clean: Planes, frame: Frame, variance: Tensor) -> Tensor:
    """The clean chroma at the size that the frame stores, with whatever finer colour stands above the noise.

    `variance` is the (2, h, w) noise of the chroma's cell means.
    """
    (rows, columns), size = frame.stored_chroma.shape[1:], (clean.size[0] // 2, clean.size[1] // 2)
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
    energy = finer[:1].square().addcmul_(finer[1:], finer[1:])
    energy = resize(pad_edges(energy, 0, width - columns, 0, height - rows), size)
    # White noise is about 14 times stronger in these differences than in a cell's mean; twice that leaves a margin.
    kept = (1 - double(28 * variance.sum(0, keepdim=True)) / smooth(energy).add_(1e-12)).relu_()
    return finer.mul_(enlarged(kept)).add_(enlarged(clean.chroma))
