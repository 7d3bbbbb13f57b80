"""Planes as a grid of cells with 24 values each, which is how the network reads and writes them."""

import torch
from torch import Tensor

from unmurk.dark.planes import CELL, Planes, widened

LUMA_VALUES = CELL * CELL
CELL_VALUES = LUMA_VALUES * 3 // 2


def pack(planes: Planes, factors: Tensor, dtype: torch.dtype) -> Tensor:
    """(h, w, 24): each cell's 16 luma, 4 Cb and 4 Cr values, times its (2, h, w) factors for luma and chroma."""
    packed = planes.luma.new_empty(*factors.shape[1:], CELL_VALUES, dtype=dtype)
    for part, plane, factor in zip(_parts(packed), planes, _spread(factors), strict=True):
        scaled = (_by_cell_row(plane, factor) * factor).to(dtype)
        _words(part).copy_(_words(_like_part(scaled, part)))
    return packed


def subtract_packed(planes: Planes, packed: Tensor, factors: Tensor) -> Planes:
    """`planes` less the picture that `packed` holds, times its factors."""
    results = []
    for part, plane, factor in zip(_parts(packed), planes, _spread(factors), strict=True):
        given = _by_cell_row(plane, factor)
        unpacked = packed.new_empty(given.shape)
        _words(_like_part(unpacked, part)).copy_(_words(part))
        results.append(torch.addcmul(given, unpacked.float(), factor, value=-1).view_as(plane))
    return Planes(*results)


def _parts(packed: Tensor) -> tuple[Tensor, Tensor]:
    """Luma and chroma as (h, w, channels, side, side)."""
    rows, columns, _ = packed.shape
    luma, chroma = packed[..., :LUMA_VALUES], packed[..., LUMA_VALUES:]
    return luma.view(rows, columns, 1, CELL, CELL), chroma.view(rows, columns, 2, CELL // 2, CELL // 2)


def _spread(factors: Tensor) -> tuple[Tensor, Tensor]:
    twice = widened(factors)
    return widened(twice[:1, :, 0]), twice[1:]


def _by_cell_row(plane: Tensor, factor: Tensor) -> Tensor:
    return plane.reshape(len(plane), factor.shape[1], -1, plane.shape[2])


def _like_part(cell_rows: Tensor, part: Tensor) -> Tensor:
    return cell_rows.view(*cell_rows.shape[:3], part.shape[1], -1).permute(1, 3, 0, 2, 4)


def _words(values: Tensor) -> Tensor:
    """A cell's row as one or two integers, which are five times quicker to shuffle than its values."""
    return values.view(torch.int64 if values.shape[-1] * values.element_size() >= 8 else torch.int32)
