"""The form in which frames are denoised: float Y'CbCr with half-size chroma, padded to whole tiles."""

from typing import NamedTuple

import torch
from torch import Tensor

from unmurk.filters import halve, pad_edges, resize
from unmurk.frames import Frame

CELL = 4  # luma pixels along a side of the cells that noise and weights are mapped on


def tile_size(size: tuple[int, int]) -> int:
    """The side of the tiles that move as one: 8 pixels in small frames, 16 at 1080p, 32 at 4K."""
    return 8 if min(size) <= 600 else 16 if min(size) <= 1500 else 32


class Planes(NamedTuple):
    luma: Tensor  # (1, H, W)
    chroma: Tensor  # (2, H / 2, W / 2)

    @classmethod
    def of(cls, frame: Frame) -> "Planes":
        tile = tile_size(frame.size)
        height, width = (side + -side % tile for side in frame.size)
        chroma = frame.chroma()
        rows, columns = (
            padded if have == side else padded // 2
            for have, side, padded in zip(chroma.shape[1:], frame.size, (height, width), strict=True)
        )
        chroma = resize(_grown(chroma, rows, columns), (height // 2, width // 2))
        return cls(_grown(frame.luma(), height, width), chroma)

    @property
    def size(self) -> tuple[int, int]:
        return self.luma.shape[1], self.luma.shape[2]

    def cast(self, dtype: torch.dtype) -> "Planes":
        return Planes(self.luma.to(dtype), self.chroma.to(dtype))

    def minus(self, other: "Planes") -> "Planes":
        return Planes(self.luma - other.luma, self.chroma - other.chroma)

    def cell_means(self) -> Tensor:
        """(3, H / 4, W / 4)"""
        return torch.cat([halve(halve(self.luma)), halve(self.chroma)])

    def towards(self, other: "Planes", share: Tensor) -> "Planes":
        """This picture moved by a (1, H / 4, W / 4) share of the way to another."""
        height, width = self.size
        half = resize(share, (height // 2, width // 2))
        pairs = (1, height // 2, 2, width)
        wide = torch.stack([half, half], -1).view(1, height // 2, 1, width)
        luma = torch.lerp(self.luma.reshape(pairs), other.luma.reshape(pairs), wide)
        return Planes(luma.view(1, height, width), torch.lerp(self.chroma, other.chroma, half))


def _grown(plane: Tensor, height: int, width: int) -> Tensor:
    below, beside = height - plane.shape[1], width - plane.shape[2]
    return pad_edges(plane, 0, beside, 0, below) if below or beside else plane
