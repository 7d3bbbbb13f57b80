"""Planes as cells of 24 values, and the bank of windowed cosines that splits 2×2 cells into 96 coefficients."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unmurk.analysis.planes import CELL, Planes
from unmurk.filters import double, floats
from unmurk.kernels import planes as kernels
from unmurk.kernels.compiling import Floats

LUMA_VALUES = CELL * CELL
CELL_VALUES = LUMA_VALUES * 3 // 2
COEFFICIENTS = 4 * CELL_VALUES
WHITE_SPECTRUM = np.full(COEFFICIENTS, 0.5, np.float32)  # each coefficient's standard deviation in white noise of 1
_BLOCKS = 2500  # that a spectrum is measured on


def pack(planes: Planes, base: Floats, scale: Floats, margin: int = 0) -> Floats:
    """(h, w, 24) with a margin of zeros: each cell's 16 luma, 4 Cb and 4 Cr values of (planes − base) / scale.

    `base` is (3, h, w), and `scale` (2, h, w) for luma and chroma. They are enlarged smoothly, or would print a grid.
    """
    cells = np.zeros((base.shape[1] + 2 * margin, base.shape[2] + 2 * margin, CELL_VALUES), np.float32)
    kernels.pack_cells(planes.luma, double(base[:1]), double(scale[0]), margin, 0, cells)
    kernels.pack_cells(planes.chroma, floats(base[1:]), floats(scale[1]), margin, LUMA_VALUES, cells)
    return cells


def less_cells(planes: Planes, cells: Floats, scale: Floats, margin: int) -> Planes:
    """planes − cells · scale, for cells as `pack` lays them out."""
    assert cells.shape == (*(side + 2 * margin for side in scale.shape[1:]), CELL_VALUES)
    result = Planes(np.empty_like(planes.luma), np.empty_like(planes.chroma))
    kernels.subtract_cells(planes.luma, double(scale[0]), margin, 0, floats(cells), result.luma)
    kernels.subtract_cells(planes.chroma, floats(scale[1]), margin, LUMA_VALUES, floats(cells), result.chroma)
    return result


@cache
def cosine_bank() -> tuple[Floats, Floats]:
    """Analysis and synthesis filters over 2×2 cells, each (96, 24, 2, 2), which together change nothing.

    Cosines under sine windows half a block apart form a tight frame. A flat block would leak into all of them, and
    shrinking the leak would print a grid, so each is made blind to it and the first synthesis filter makes up for that.
    """
    banks = np.zeros((2, COEFFICIENTS, CELL_VALUES, 2, 2), np.float32)
    for side, first in ((CELL, 0), (CELL // 2, LUMA_VALUES), (CELL // 2, LUMA_VALUES + 4)):
        angle = np.pi * (np.arange(2 * side) + 0.5) / (2 * side)
        waves = np.cos(np.arange(2 * side)[:, None] * angle)
        waves = waves / np.linalg.norm(waves, axis=1, keepdims=True) * np.sin(angle)
        leaks = waves[1:].sum(1, keepdims=True) / waves[0].sum()
        analysis, synthesis = (
            np.r_[waves[:1], waves[1:] - leaks * waves[0]],
            np.r_[waves[:1] + leaks.T @ waves[1:], waves[1:]],
        )
        for bank, lines in zip(banks, (analysis, synthesis), strict=True):
            halves = lines.reshape(-1, 2, side)
            blocks = np.einsum("aui,bvj->abijuv", halves, halves).reshape(-1, side * side, 2, 2)
            bank[4 * first : 4 * (first + side * side), first : first + side * side] = blocks
    return banks[0], banks[1]


def noise_spectrum(difference: Floats) -> Floats:
    """(96,) robust standard deviations of the bank's coefficients, from two frames' packed and scaled difference."""
    if min(difference.shape[:2]) < 2:
        return WHITE_SPECTRUM
    stride = max(1, round((difference[..., 0].size / _BLOCKS) ** 0.5))
    blocks = sliding_window_view(difference, (2, 2), (0, 1))[::stride, ::stride].reshape(-1, COEFFICIENTS)
    sizes = abs(np.einsum("ck,nk->cn", cosine_bank()[0].reshape(COEFFICIENTS, -1), blocks))
    # Noise alone gives a mean of about 0.55. Bars and frozen blocks give none, and what is misaligned gives more.
    usual = sizes.mean(0)
    sizes = sizes[:, (usual > 0.02) & (usual < 0.75)]
    return floats((np.median(sizes, 1) * (1.4826 / 2**0.5)).clip(0.1, 2)) if sizes.size else WHITE_SPECTRUM
