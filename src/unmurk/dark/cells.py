"""Planes as a grid of cells with 24 values each, which is how the network reads and writes them."""

import torch
from torch import Tensor

from unmurk.dark.planes import CELL, Planes
from unmurk.filters import resize

LUMA_VALUES = CELL * CELL
CELL_VALUES = LUMA_VALUES * 3 // 2


def pack(planes: Planes, factors: Tensor, dtype: torch.dtype) -> Tensor:
    """(h, w, 24): each cell's 16 luma, 4 Cb and 4 Cr values, times its (2, h, w) factors for luma and chroma."""
    packed = planes.luma.new_empty(*factors.shape[1:], CELL_VALUES, dtype=dtype)
    for part, plane, factor in zip(_parts(packed), planes, factors, strict=True):
        _words(part).copy_(_words(_like_part((plane * _spread(factor, plane)).to(dtype), part)))
    return packed


def subtract_packed(planes: Planes, packed: Tensor, factors: Tensor) -> Planes:
    """`planes` less the picture that `packed` holds, times its factors."""
    results = []
    for part, plane, factor in zip(_parts(packed), planes, factors, strict=True):
        unpacked = packed.new_empty(plane.shape)
        _words(_like_part(unpacked, part)).copy_(_words(part))
        results.append(torch.addcmul(plane, unpacked.float(), _spread(factor, plane), value=-1))
    return Planes(*results)


def _parts(packed: Tensor) -> tuple[Tensor, Tensor]:
    """Luma and chroma as (h, w, channels, side, side)."""
    rows, columns, _ = packed.shape
    luma, chroma = packed[..., :LUMA_VALUES], packed[..., LUMA_VALUES:]
    return luma.view(rows, columns, 1, CELL, CELL), chroma.view(rows, columns, 2, CELL // 2, CELL // 2)


def _spread(factor: Tensor, plane: Tensor) -> Tensor:
    """Smoothly, since a step between cells would print their grid on the picture."""
    return resize(factor, (plane.shape[1], plane.shape[2]))


def _like_part(plane: Tensor, part: Tensor) -> Tensor:
    rows, columns, channels, side, _ = part.shape
    return plane.view(channels, rows, side, columns, side).permute(1, 3, 0, 2, 4)


def _words(values: Tensor) -> Tensor:
    """A cell's row as one or two integers, which are five times quicker to shuffle than its values."""
    return values.view(torch.int64 if values.shape[-1] * values.element_size() >= 8 else torch.int32)
