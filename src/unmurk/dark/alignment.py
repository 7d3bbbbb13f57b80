"""Sub-pixel motion between noisy pictures, one vector to a tile."""

from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import torch
from torch import Tensor

from unmurk.dark.noise import CELLS, PAIRS, PIXELS
from unmurk.dark.planes import GRIDS, Planes
from unmurk.dark.presets import Effort
from unmurk.filters import halve, pad_edges, resize, smooth
from unmurk.motion.flow import dis_flow
from unmurk.motion.tiles import shift_tiles
from unmurk.motion.warp import identity_grid, warp

_GUIDE_TILE = 8  # motion is found on a guide, the luma shrunk until a tile has this side
_SLOPE = 0.6  # a central difference's 1/2, raised for the fine detail that it understates
_CHANCE = (2, 4)  # variances of the noise that each of the two steps below would explain by chance
_POLISH = (0.2, 0.2)  # guide pixels by which a neighbourhood's flow is expected to be off, and then a tile's own


class Moved(NamedTuple):
    planes: Planes
    flow: Tensor  # (2, rows, columns) of tiles, in luma pixels


@dataclass(frozen=True)
class Aligner:
    tile: int
    flow_level: int  # DIS stops at 1 / 2^level of half the guide's size
    stride: int  # between its patches
    effort: Effort

    @classmethod
    def of(cls, size: tuple[int, int], effort: Effort) -> Aligner:
        tile = next((tile for tile in (8, 16) if min(size) <= tile * effort.tile_rows), 32)
        pixels = size[0] * size[1] * (_GUIDE_TILE / 2 / tile) ** 2
        # A finer picture does more for the flow than more patches do.
        level, stride = next(
            (level, stride)
            for level in count()
            for stride in (4, 6, 8)
            if pixels / 4**level / stride**2 <= effort.patches
        )
        return cls(tile, level, stride, effort)

    @property
    def taps(self) -> int:
        return self.effort.taps[self.tile > _GUIDE_TILE]

    def roughly_aligned(self, picture: Planes, other: Planes) -> Planes:
        """`other` moved onto `picture` before the noise is known, so that the flow follows the noise a little."""
        grid = self._grid(picture)
        flow = resize(self._search(halve(self._guides(picture, other))), grid) * (2 * self.tile / _GUIDE_TILE)
        return Planes(shift_tiles(other.luma, flow, self.taps), shift_tiles(other.chroma, flow / 2, 4))

    def candidates(self, picture: Planes, other: Planes, noise: Tensor, known: Tensor | None = None) -> list[Moved]:
        """`other` moved onto `picture` along the likeliest flow and, with enough effort, along the camera's too.

        `noise` is the picture's (8, H / 4, W / 4) variances. A flow that is roughly `known` saves the search.
        """
        guides = self._guides(picture, other)
        # Large frames are shrunk to make the guide, so its noise is that of a coarser band.
        variance = resize(noise[{8: PIXELS, 16: PAIRS}.get(self.tile, CELLS)][:1], self._grid(picture))
        if known is not None:
            return [self._moved(other, known * (_GUIDE_TILE / self.tile), guides, variance, self.effort.tile_grids)]
        small = halve(guides)
        camera, flow = _camera_unless_refuted(self._search(small), smooth(small), variance)
        likeliest = self._moved(other, 2 * flow, guides, variance, self.effort.tile_grids)
        return [likeliest, self._moved(other, 2 * camera, guides, variance, 1)] if self.effort.thorough else [likeliest]

    def inverse(self, flow: Tensor) -> Tensor:
        """The flow that leads back."""
        return -warp(flow[None], flow[None] / -self.tile)[0]

    def _moved(self, other: Planes, flow: Tensor, guides: Tensor, variance: Tensor, grids: int) -> Moved:
        scale, taps = self.tile / _GUIDE_TILE, self.taps
        for number, grid in enumerate(GRIDS[:grids], 1):
            own, (fixed, moving) = grid.between(flow), grid.framed(guides, _GUIDE_TILE).split_with_sizes([1, 1])
            for _ in range(self.effort.polishes):
                own = own + _lucas_kanade(fixed, shift_tiles(moving, own, taps), grid.between(variance))
            moved = grid.unframed(shift_tiles(grid.framed(other.luma, self.tile), own * scale, taps), self.tile)
            if number == 1:
                flow, luma = own, moved
            else:
                luma.lerp_(moved, 1 / number)
        return Moved(Planes(luma, shift_tiles(other.chroma, flow * (scale / 2), 4)), flow * scale)

    def _grid(self, picture: Planes) -> tuple[int, int]:
        return picture.size[0] // self.tile, picture.size[1] // self.tile

    def _guides(self, picture: Planes, other: Planes) -> Tensor:
        rows, columns = self._grid(picture)
        return torch.cat([resize(p.luma, (rows * _GUIDE_TILE, columns * _GUIDE_TILE)) for p in (picture, other)])

    def _search(self, pair: Tensor) -> Tensor:
        lifted = pair.clamp_min(0)
        lifted /= lifted + lifted.mean() + 1e-3
        refinements = 20 // self.stride
        return dis_flow(lifted[0], lifted[1], stride=self.stride, finest_level=self.flow_level, refinements=refinements)


def _camera_unless_refuted(flow: Tensor, pair: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
    """The camera's flow for each tile, and that with the local flow where it matches better than noise can explain."""
    size, grid = (pair.shape[1], pair.shape[2]), (variance.shape[1], variance.shape[2])
    local = resize(flow, grid)
    detail = resize((pair[1:] - smooth(pair[1:], 2)).square(), grid)
    camera = _fit_camera(local, detail / (detail + 0.005 * variance))
    candidates = warp(pair[1:].expand(2, 1, *size), torch.stack([resize(camera, size), flow]))
    errors = smooth(halve((candidates[:, 0] - pair[:1]).square()), 2)
    gain = (errors[:1] - errors[1:]) / resize(0.05 * variance, (size[0] // 2, size[1] // 2))
    share = (2 * smooth((2 * gain - 1).clamp_(0, 1), 2)).clamp_(max=1)
    return camera, torch.lerp(camera, local, resize(share, grid))


def _fit_camera(flow: Tensor, trust: Tensor) -> Tensor:
    """The quadratic field that most of a (2, h, w) flow agrees with, by reweighted least squares."""
    x, y = identity_grid((flow.shape[1], flow.shape[2]), flow.device).flatten(1)
    basis = torch.stack([torch.ones_like(x), x, y, x * y, x * x, y * y])
    vectors = flow.flatten(1)
    field = vectors.median(1, keepdim=True).values
    ridge = 1e-3 * torch.eye(len(basis), device=flow.device)
    for tolerance in (1, 0.5, 0.25, 0.125, 0.125):
        weighted = basis * (trust.flatten() / (1 + (vectors - field).square().sum(0) / tolerance**2).square())
        field = torch.linalg.solve_ex(weighted @ basis.T + ridge, weighted @ vectors.T).result.T @ basis
    return field.view_as(flow)


def _lucas_kanade(guide: Tensor, moved: Tensor, variance: Tensor) -> Tensor:
    """δ = (Σ g gᵀ + σ² / s²)⁻¹ Σ g r, where s is the δ that is expected.

    First over a tile's neighbourhood, which is all that faint detail allows, then over the tile for what is left.
    """
    padded = pad_edges(moved, 1, 1, 1, 1)
    dx, dy = padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2], padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1]
    residual, grid = (guide - moved).div_(_SLOPE), (variance.shape[1], variance.shape[2])
    pairs = ((dx, dx), (dx, dy), (dy, dy), (dx, residual), (dy, residual))
    sums = torch.cat([(a * b).view(grid[0], _GUIDE_TILE, -1).sum(1) for a, b in pairs])
    sums = sums.view(5, *grid, _GUIDE_TILE).sum(-1)
    step = torch.zeros_like(sums[:2])
    for (xx, xy, yy, xr, yr), expected, chance in zip((smooth(sums, 3) * 12, sums), _POLISH, _CHANCE, strict=True):
        xr, yr = xr - xx * step[0] - xy * step[1], yr - xy * step[0] - yy * step[1]
        xx, yy = (energy + variance[0] / (expected * _SLOPE) ** 2 for energy in (xx, yy))
        change = torch.stack([yy * xr - xy * yr, xx * yr - xy * xr]) / (xx * yy - xy * xy + 1e-30)
        # Following the noise would keep it, so a change counts only as far as it explains more than chance does.
        explained = smooth((change[0] * xr + change[1] * yr) * _SLOPE**2 / variance[0])
        step += change * (1 - chance / (explained + 1e-9)).relu_()
    return step.clamp_(-1, 1)
