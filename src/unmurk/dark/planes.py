"""The form in which frames are denoised: float Y'CbCr with half-size chroma, padded to whole tiles."""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from unmurk.filters import double, halve, interleave, pad_edges, resize
from unmurk.frames import Frame

CELL = 4  # luma pixels along a side of the cells that noise and weights are mapped on


class Planes(NamedTuple):
    luma: Tensor  # (1, H, W)
    chroma: Tensor  # (2, H / 2, W / 2)

    @classmethod
    def of(cls, frame: Frame, tile: int) -> Planes:
        height, width = (side + -side % tile for side in frame.size)
        # Padding is cheapest while the values are bytes.
        luma = replace(frame, stored_luma=_grown(frame.stored_luma, height, width)).luma()
        return cls(luma, half_chroma(frame, (height, width)))

    @property
    def size(self) -> tuple[int, int]:
        return self.luma.shape[1], self.luma.shape[2]

    def cast(self, dtype: torch.dtype) -> Planes:
        return Planes(self.luma.to(dtype), self.chroma.to(dtype))

    def minus(self, other: Planes) -> Planes:
        return Planes(self.luma - other.luma, self.chroma - other.chroma)

    def divide(self, other: Planes) -> Planes:
        """In place."""
        return Planes(self.luma.div_(other.luma), self.chroma.div_(other.chroma))

    def cell_means(self) -> Tensor:
        """(3, H / 4, W / 4)"""
        return torch.cat([halve(halve(self.luma)), halve(self.chroma)])

    def towards(self, other: Planes, share: Tensor) -> Planes:
        """This picture moved by a (1, H / 4, W / 4) share of the way to another."""
        half = double(share)
        luma = torch.lerp(row_pairs(self.luma), row_pairs(other.luma), widened(half))
        return Planes(luma.view(self.luma.shape), torch.lerp(self.chroma, other.chroma, half))


class Grid(NamedTuple):
    """A placing of tiles or cells. What depends on where their edges lie averages out over several."""

    down: int  # 1 if it is moved by half a side, else 0
    across: int

    def framed(self, plane: Tensor, side: int) -> Tensor:
        """A plane with a margin that puts this grid's edges at multiples of `side`."""
        top, left = self.down * side // 2, self.across * side // 2
        return pad_edges(plane, left, left, top, top) if top or left else plane

    def unframed(self, plane: Tensor, side: int) -> Tensor:
        top, left = self.down * side // 2, self.across * side // 2
        return plane[:, top : plane.shape[1] - top, left : plane.shape[2] - left]

    def between(self, values: Tensor) -> Tensor:
        """From a value for each tile of the first grid to one for each of this grid's."""
        values = self.framed(values, 2)
        values = (values[:, 1:] + values[:, :-1]) / 2 if self.down else values
        return (values[:, :, 1:] + values[:, :, :-1]) / 2 if self.across else values


GRIDS = [Grid(0, 0), Grid(1, 1), Grid(0, 1), Grid(1, 0)]


def half_chroma(frame: Frame, size: tuple[int, int]) -> Tensor:
    """The chroma that goes with the frame's luma once that is padded to `size`."""
    rows, columns = (
        padded if have == side else padded // 2
        for have, side, padded in zip(frame.stored_chroma.shape[1:], frame.size, size, strict=True)
    )
    grown = replace(frame, stored_chroma=_grown(frame.stored_chroma, rows, columns))
    return resize(grown.chroma(), (size[0] // 2, size[1] // 2))


def row_pairs(luma: Tensor) -> Tensor:
    """(1, H / 2, 2, W), so that a `widened` map can be broadcast over it."""
    return luma.reshape(1, -1, 2, luma.shape[2])


def widened(half: Tensor) -> Tensor:
    """A (C, h, w) map as (C, h, 1, 2 w), each pixel twice."""
    return interleave(half, half)[:, :, None]


def _grown(plane: Tensor, height: int, width: int) -> Tensor:
    below, beside = height - plane.shape[1], width - plane.shape[2]
    return pad_edges(plane, 0, beside, 0, below) if below or beside else plane
