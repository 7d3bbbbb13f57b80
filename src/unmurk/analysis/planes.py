"""The form in which noise is measured and removed: float Y'CbCr with half-size chroma, padded to whole tiles."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unmurk.filters import Size, floats, halve, pad_edges, resize, size_of
from unmurk.frames import Frame
from unmurk.kernels import planes as kernels
from unmurk.kernels.compiling import Bands, Floats, Plane, one_band

CELL = 4  # luma pixels along a side of the cells that noise and weights are mapped on
_FIXED_POINT = np.float32(1 << 14)  # 75 times finer than 8 bits
_NO_CHANGE = np.ones(3, np.float32)


@dataclass(frozen=True)
class Planes:
    luma: Plane  # (1, H, W)
    chroma: Plane  # (2, H / 2, W / 2)

    @classmethod
    def of(cls, frame: Frame, tile: int, gains: Floats = _NO_CHANGE, bands: Bands = one_band) -> Planes:
        """With R', G' and B' multiplied by `gains`."""
        height, width = (side + -side % tile for side in frame.size)
        luma, chroma = frame.stored_luma[0], frame.stored_chroma
        if frame.subsampling != (2, 2):
            (rows, columns), (down, across) = size_of(chroma), frame.subsampling
            even = pad_edges(chroma, 0, columns * across % 2, 0, rows * down % 2)
            chroma = resize(even, (-(-rows * down // 2), -(-columns * across // 2)))
        matrix = floats(frame.matrix.from_rgb @ (gains[:, None] * frame.matrix.stored_to_rgb))
        result = cls(np.empty((1, height, width), np.float32), np.empty((2, height // 2, width // 2), np.float32))
        bands(kernels.relight, height // 2, luma, chroma, matrix, result.luma[0], result.chroma)
        return result

    @property
    def size(self) -> Size:
        return size_of(self.luma)

    @cached_property
    def half_luma(self) -> Floats:
        return halve(self.luma)

    @cached_property
    def cell_luma(self) -> Floats:
        return halve(self.half_luma)

    def cell_means(self) -> Floats:
        """(3, H / 4, W / 4)"""
        return np.concatenate([self.cell_luma, halve(self.chroma)])

    def compact(self) -> Planes:
        """In half the memory, for holding many. Only `towards` reads such planes."""
        result = Planes(np.empty(self.luma.shape, np.int16), np.empty(self.chroma.shape, np.int16))
        for plane, fixed in (self.luma, result.luma), (self.chroma, result.chroma):
            kernels.to_fixed_point(plane.ravel(), _FIXED_POINT, fixed.ravel())
        return result

    def towards(self, other: Planes, share: Floats, bands: Bands = one_band) -> Planes:
        """This picture moved by a (H / 4, W / 4) share of the way to another."""
        assert other.size == self.size == (CELL * share.shape[0], CELL * share.shape[1])
        unit = 1 / _FIXED_POINT if other.luma.dtype == np.int16 else np.float32(1)
        result = Planes(np.empty_like(self.luma), np.empty_like(self.chroma))
        for own, others, out in (self.luma, other.luma, result.luma), (self.chroma, other.chroma, result.chroma):
            bands(kernels.blend, self.size[0] // 2, own, others, unit, floats(share), out)
        return result

    def differences(self, other: Planes, bands: Bands = one_band) -> Floats:
        """(6, H / 4, W / 4): see the kernel."""
        assert other.size == self.size
        found = np.empty((6, self.size[0] // CELL, self.size[1] // CELL), np.float32)
        bands(kernels.differences, found.shape[1], self.luma[0], self.chroma, other.luma[0], other.chroma, found)
        return found


class Grid(NamedTuple):
    """A placing of tiles or cells. What depends on where their edges lie averages out over several."""

    down: int  # 1 if it is moved by half a side, else 0
    across: int

    def framed(self, plane: Floats, side: int) -> Floats:
        """A plane with a margin that puts this grid's edges at multiples of `side`."""
        top, left = self.down * side // 2, self.across * side // 2
        return pad_edges(plane, left, left, top, top)

    def unframed(self, plane: Floats, side: int) -> Floats:
        top, left = self.down * side // 2, self.across * side // 2
        return floats(plane[..., top : plane.shape[-2] - top, left : plane.shape[-1] - left])

    def between(self, values: Floats) -> Floats:
        """From a value for each tile of the first grid to one for each of this grid's."""
        values = self.framed(values, 2)
        values = (values[..., 1:, :] + values[..., :-1, :]) / 2 if self.down else values
        return (values[..., 1:] + values[..., :-1]) / 2 if self.across else values


GRIDS = [Grid(0, 0), Grid(1, 1), Grid(0, 1), Grid(1, 0)]
