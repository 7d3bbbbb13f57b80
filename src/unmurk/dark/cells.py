"""Planes as a grid of cells with 24 values each, which is how the network reads and writes them."""

import torch
from torch import Tensor

from unmurk.dark.planes import CELL, Planes
from unmurk.filters import double

LUMA_VALUES = CELL * CELL
CELL_VALUES = LUMA_VALUES * 3 // 2


def pack(planes: Planes, dtype: torch.dtype) -> Tensor:
    """(h, w, 24): each cell's 16 luma, 4 Cb and 4 Cr values."""
    packed = planes.luma.new_empty(*(side // CELL for side in planes.size), CELL_VALUES, dtype=dtype)
    for part, plane in zip(_parts(packed), planes, strict=True):
        _words(part).copy_(_words(_like_part(plane.to(dtype), part)))
    return packed


def unpack(packed: Tensor) -> Planes:
    rows, columns, _ = packed.shape
    height, width = rows * CELL, columns * CELL
    planes = Planes(packed.new_empty(1, height, width), packed.new_empty(2, height // 2, width // 2))
    for part, plane in zip(_parts(packed), planes, strict=True):
        _words(_like_part(plane, part)).copy_(_words(part))
    return planes


def spread(values: Tensor) -> Planes:
    """(2, h, w) values for luma and chroma at their sizes. Smoothly, since steps between cells would print a grid."""
    half = double(values)
    return Planes(double(half[:1]), half[1:])


def _parts(packed: Tensor) -> tuple[Tensor, Tensor]:
    """Luma and chroma as (h, w, channels, side, side)."""
    rows, columns, _ = packed.shape
    luma, chroma = packed[..., :LUMA_VALUES], packed[..., LUMA_VALUES:]
    return luma.view(rows, columns, 1, CELL, CELL), chroma.view(rows, columns, 2, CELL // 2, CELL // 2)


def _like_part(plane: Tensor, part: Tensor) -> Tensor:
    rows, columns, channels, side, _ = part.shape
    return plane.view(channels, rows, side, columns, side).permute(1, 3, 0, 2, 4)


def _words(values: Tensor) -> Tensor:
    """A cell's row as one or two integers, which are five times quicker to shuffle than its values."""
    return values.view(torch.int64 if values.shape[-1] * values.element_size() >= 8 else torch.int32)
