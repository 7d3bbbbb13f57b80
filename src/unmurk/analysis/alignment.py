"""Move one picture onto another, a tile at a time and to a fraction of a pixel, through heavy noise."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np

from unmurk.analysis.flow import dis_flow
from unmurk.analysis.planes import GRIDS, Planes
from unmurk.filters import Size, floats, halve, lerp, median, resize, size_of, smooth, warp
from unmurk.kernels import tiles as kernels
from unmurk.kernels.compiling import Bands, Floats, one_band
from unmurk.kernels.tiles import GUIDE_TILE, PHASES, TAPS

_SLOPE = 0.6  # a central difference's 1/2, raised for the fine detail that it understates
_CHANCE = (2, 4)  # variances of the noise that each of the two Lucas-Kanade steps would explain by chance
_POLISH = (0.2, 0.2)  # guide pixels by which a neighbourhood's flow is expected to be off, and then a tile's own
_CAMERA_TILES = 2500  # the most that the camera's motion is fitted to


@dataclass(frozen=True)
class Search:
    """How hard motion is looked for."""

    tile_rows: int = 90  # tiles have a side of 8, 16 or 32 pixels: the least that makes no more rows than this
    patches: int = 3600  # the most that DIS searches for
    polishes: int = 1  # Lucas-Kanade steps after it
    thorough: bool = False  # whether each direction has its own search, and tries the camera's motion too
    grids: int = 1  # 1 to 4 placings of the tiles, whose results are averaged


class Moved(NamedTuple):
    planes: Planes
    flow: Floats  # (2, rows, columns) of tiles, in luma pixels


@dataclass(frozen=True)
class Aligner:
    """Motion is found on a guide: the luma, shrunk until a tile has a side of 8."""

    tile: int
    flow_level: int  # DIS stops at 1 / 2^level of half the guide's size
    stride: int  # between its patches
    search: Search
    bands: Bands = one_band

    @classmethod
    def of(cls, size: Size, search: Search, bands: Bands = one_band) -> Aligner:
        tile = next((tile for tile in (8, 16) if min(size) <= tile * search.tile_rows), 32)
        pixels = size[0] * size[1] * (GUIDE_TILE / 2 / tile) ** 2
        # A finer picture does more for the flow than more patches do.
        level, stride = next(
            (level, stride)
            for level in count()
            for stride in (4, 6, 8)
            if pixels / 4**level / stride**2 <= search.patches
        )
        return cls(tile, level, stride, search, bands)

    def roughly_aligned(self, picture: Planes, other: Planes) -> Planes:
        """`other` moved onto `picture` before the noise is known, so that the flow follows the noise a little."""
        found = self._search(np.concatenate([halve(self._guide(planes)) for planes in (picture, other)]))
        flow = resize(found, self.grid(picture)) * (2 * self.tile / GUIDE_TILE)
        return Planes(shift_tiles(other.luma, flow, self.tile), shift_tiles(other.chroma, flow / 2, self.tile // 2))

    def candidates(
        self, picture: Planes, other: Planes, variance: Floats, known: Floats | None = None, gain: float = 1
    ) -> list[Moved]:
        """`other` times `gain`, moved onto `picture` along the likeliest flow and, if thorough, the camera's too.

        `variance` is the guide's noise in each tile. A flow that is roughly `known` saves the search.
        """
        if known is not None:
            return [self._moved(picture, other, gain, known * (GUIDE_TILE / self.tile), variance, self.search.grids)]
        small = np.concatenate([halve(self._guide(picture)), halve(self._guide(other)) * gain])
        camera, flow = _camera_unless_refuted(self._search(small), smooth(small), variance)
        flows = [(flow, self.search.grids), (camera, 1)][: 1 + self.search.thorough]
        return [self._moved(picture, other, gain, 2 * each, variance, grids) for each, grids in flows]

    def inverse(self, flow: Floats) -> Floats:
        """The flow that leads back."""
        return -warp(flow, flow / -self.tile)

    def grid(self, picture: Planes) -> Size:
        return picture.size[0] // self.tile, picture.size[1] // self.tile

    def _moved(self, picture: Planes, other: Planes, gain: float, flow: Floats, variance: Floats, grids: int) -> Moved:
        """Each grid polishes the first one's flow for its own tiles, and adds its share of the luma."""
        scale, fixed, moving = self.tile / GUIDE_TILE, self._guide(picture), self._guide(other)

        def polished(own: Floats, variance: Floats) -> Floats:
            for _ in range(self.search.polishes):
                sums, moved = (
                    np.empty((5, *size_of(own)), np.float32),
                    shift_tiles(moving, own, GUIDE_TILE, gain, self.bands),
                )
                self.bands(kernels.gradient_sums, sums.shape[1], fixed[0], moved[0], sums)
                own = own + _lucas_kanade(sums, variance)
            return own

        flow = polished(flow, variance)
        luma = shift_tiles(other.luma, flow * scale, self.tile, gain / grids, self.bands)
        for grid in GRIDS[1:grids]:
            own = polished(grid.between(flow), grid.between(variance))
            shift_tiles(other.luma, own * scale, self.tile, gain / grids, self.bands, onto=luma)
        chroma = shift_tiles(other.chroma, flow * (scale / 2), self.tile // 2, gain, self.bands, taps=4)
        return Moved(Planes(luma, chroma), flow * scale)

    def _guide(self, planes: Planes) -> Floats:
        return planes.luma if self.tile == GUIDE_TILE else planes.half_luma if self.tile == 16 else planes.cell_luma

    def _search(self, pair: Floats) -> Floats:
        lifted = np.maximum(pair, 0)
        lifted /= lifted + (lifted.mean() + 1e-3)
        # Refining takes most of the time, and the polish makes up for it where tiles are large.
        refinements = 20 // self.stride if self.tile == GUIDE_TILE or self.search.thorough else 0
        return dis_flow(*lifted, stride=self.stride, finest_level=self.flow_level, refinements=refinements)


def shift_tiles(
    image: Floats,
    flow: Floats,
    tile: int,
    gain: float = 1,
    bands: Bands = one_band,
    *,
    taps: int = TAPS,
    onto: Floats | None = None,
) -> Floats:
    """gain · image[p + flow[tile of p]], for (C, H, W) and a (2, rows, columns) flow in pixels; added `onto`, if given.

    With one tile more than fits along a side, the first and last are halves. It costs a fraction of a bicubic warp,
    and is sharper when repeated.
    """
    spare = {tiles * tile - side for tiles, side in zip(size_of(flow), size_of(image), strict=True)}
    assert spare <= {0, tile} and tile % (8 if any(spare) else 4) == 0
    result, table = np.empty(image.shape, np.float32) if onto is None else onto, _interpolation(taps)
    for plane, moved in zip(floats(image), result, strict=True):
        bands(
            kernels.shift_tiles, flow.shape[1], plane, floats(flow), tile, table, np.float32(gain), onto is None, moved
        )
    return result


@lru_cache
def _interpolation(taps: int) -> Floats:
    """(PHASES, TAPS) weights: half Lagrange's, which blurs, and half Lanczos's, which rings."""
    nodes = np.arange(taps) - (taps // 2 - 1)
    distance = np.arange(PHASES) / PHASES - nodes[:, None]
    lanczos = np.sinc(distance) * np.sinc(distance * 2 / taps)
    lagrange = np.array([(distance[nodes != n] / (n - nodes[nodes != n, None])).prod(0) for n in nodes])
    return floats(np.pad((lagrange + lanczos / lanczos.sum(0)).T / 2, [(0, 0), ((TAPS - taps) // 2,) * 2]))


def _camera_unless_refuted(flow: Floats, pair: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """The camera's flow for each tile, and that with the local flow where it matches better than noise can explain."""
    size, grid = size_of(pair), size_of(variance)
    local = resize(flow, grid)
    detail = resize(np.square(pair[1] - smooth(pair[1], 2)), grid)
    camera = _fit_camera(local, detail / (detail + 0.005 * variance))
    by_camera, by_flow = (np.square(warp(pair[1:], each)[0] - pair[0]) for each in (resize(camera, size), flow))
    gain = smooth(halve(by_camera - by_flow), 2) / resize(0.05 * variance, (size[0] // 2, size[1] // 2))
    share = np.minimum(2 * smooth((2 * gain - 1).clip(0, 1), 2), 1)
    return camera, lerp(camera, local, resize(share, grid))


def _fit_camera(flow: Floats, trust: Floats) -> Floats:
    """The quadratic field that most of a (2, h, w) flow agrees with, by reweighted least squares."""
    step = 1 + trust.size // _CAMERA_TILES
    whole = _quadratics(size_of(flow))
    basis, vectors, trust = floats(whole[:, ::step]), floats(flow.reshape(2, -1)[:, ::step]), trust.ravel()[::step]
    field, ridge = floats([[median(axis)] for axis in vectors]), 1e-3 * np.eye(len(basis), dtype=np.float32)
    for tolerance in (1, 0.5, 0.25, 0.125, 0.125):
        weighted = basis * (trust / np.square(1 + np.square(vectors - field).sum(0) / tolerance**2))
        terms = np.linalg.solve(weighted @ basis.T + ridge, weighted @ vectors.T).T
        field = terms @ basis
    return floats((terms @ whole).reshape(flow.shape))


@lru_cache(maxsize=8)
def _quadratics(size: Size) -> Floats:
    y, x = (axis.ravel() for axis in np.meshgrid(*((np.arange(n) * 2 + 1) / n - 1 for n in size), indexing="ij"))
    return floats([np.ones_like(x), x, y, x * y, x * x, y * y])


def _lucas_kanade(sums: Floats, variance: Floats) -> Floats:
    """δ = (Σ g gᵀ + σ² / s²)⁻¹ Σ g r, where s is the δ that is expected.

    First over a tile's neighbourhood, which is all that faint detail allows, then over the tile for what is left.
    """
    sums[3:] /= _SLOPE
    step = np.zeros_like(sums[:2])
    for (xx, xy, yy, xr, yr), expected, chance in zip((smooth(sums, 3) * 12, sums), _POLISH, _CHANCE, strict=True):
        xr, yr = xr - xx * step[0] - xy * step[1], yr - xy * step[0] - yy * step[1]
        xx, yy = (energy + variance / (expected * _SLOPE) ** 2 for energy in (xx, yy))
        change = np.stack([yy * xr - xy * yr, xx * yr - xy * xr]) / (np.maximum(xx * yy - xy * xy, 0) + 1e-20)
        # Following the noise would keep it, so a change counts only as far as it explains more than chance does.
        explained = smooth((change[0] * xr + change[1] * yr) * _SLOPE**2 / variance)
        step += change * (1 - chance / np.maximum(explained, chance))
    return step.clip(-1, 1)
