"""Find ink, which is what is nearly white or nearly a pure colour, and give a frame's overlays back."""

import numpy as np
from numpy.typing import NDArray

from unmurk.kernels.compiling import FIRST, ONE, ZERO, Floats, Plane, f32, kernel
from unmurk.kernels.rows import shrink_row, store_row

INK = f32(0.8)  # the least luma, or the least difference between two channels, that ink has
_WHOLE, _NONE = f32(0.07), f32(0.17)  # a pixel this far below its cell's ink is still wholly ink, and no longer at all


@kernel
def _inkiness(luma: Plane, chroma: Plane, y: int, down: int, matrix: Floats, scratch: Floats, out: Floats) -> None:
    """The greater of luma and of max(R, G, B) − min(R, G, B). `matrix` is (4, 4): to R'G'B', then to luma."""
    cb, cr, row = chroma[0, y // down], chroma[1, y // down], luma[y]
    rr, r0 = matrix[0, 2], matrix[0, 3] - matrix[3, 3]
    gb, gr, g0 = matrix[1, 1], matrix[1, 2], matrix[1, 3] - matrix[3, 3]
    bb, b0 = matrix[2, 1], matrix[2, 3] - matrix[3, 3]
    for x in range(len(cb)):
        red, green, blue = rr * f32(cr[x]) + r0, gb * f32(cb[x]) + gr * f32(cr[x]) + g0, bb * f32(cb[x]) + b0
        scratch[x] = max(red, green, blue) - min(red, green, blue)
    scale, offset = matrix[3, 0], matrix[3, 3]
    for x in range(len(row)):
        out[x] = scale * f32(row[x]) + offset
    if len(cb) == len(row):
        for x in range(len(row)):
            out[x] = max(out[x], scratch[x])
    else:
        for x in range(len(row) // 2):
            out[2 * x], out[2 * x + 1] = max(out[2 * x], scratch[x]), max(out[2 * x + 1], scratch[x])


@kernel
def measure_ink(luma: Plane, chroma: Plane, down: int, step: int, matrix: Floats, sums: Floats) -> None:
    """Fill (6, h, w) zeros with each cell's count of ink, its summed level, x and y; and the most by which a pixel,
    and by which one at the edge of ink, falls short of `INK`. It reads every `step`th row."""
    (height, width), (_, rows, columns) = luma.shape, sums.shape
    scratch, values, totals = np.empty(width, f32), np.empty(width, f32), np.empty((5, width), f32)
    count, level, place, short, edge = totals[0], totals[1], totals[2], totals[3], totals[4]
    for row in range(rows):
        top = -(-row * height // rows)
        totals[:] = ZERO
        for y in range(top, -(-(row + 1) * height // rows), step):
            _inkiness(luma, chroma, y, down, matrix, scratch, values)
            for x in range(width):
                ink = ONE if values[x] >= INK else ZERO
                count[x] += ink
                level[x] += ink * values[x]
                place[x] += ink * f32(y - top)
            for x in range(width - 2):
                short[x] = max(short[x], INK - values[x])
                one, other = values[x], values[x + 2]
                edge[x] = max(edge[x], INK - min(one, other) if max(one, other) >= INK else ZERO)
        for column in range(columns):
            left = -(-column * width // columns)
            for x in range(left, -(-(column + 1) * width // columns)):
                sums[4, row, column] = max(sums[4, row, column], short[x])
                if not count[x] and not edge[x]:
                    continue
                sums[0, row, column] += count[x]
                sums[1, row, column] += level[x]
                sums[2, row, column] += count[x] * f32(x - left)
                sums[3, row, column] += place[x]
                sums[5, row, column] = max(sums[5, row, column], edge[x])


@kernel
def _give_back(given: Plane, read: Floats, kept: Floats, store: Floats, values: Floats, made: Plane) -> None:
    scale, offset = read[0], read[1]
    own_scale, own_offset = ONE / store[0], -np.floor(store[1]) / store[0]
    for x in range(len(made)):
        own = f32(made[x]) * own_scale + own_offset
        values[x] = own + kept[x] * (f32(given[x]) * scale + offset - own)
    store_row(values[: len(made)], store, made)


@kernel
def give_back(
    luma: Plane,
    chroma: Plane,
    down: int,
    matrix: Floats,
    read: Floats,
    ink: Floats,
    bars: NDArray[np.int64],
    least: f32,
    store: Floats,
    new_luma: Plane,
    new_chroma: Plane,
) -> None:
    """Move the new planes to the given ones: by the share `least` everywhere, and wholly in bars and on ink.

    `ink` is (h, w): each cell's level of ink, or 0. `read` is (2, 2): the scale and offset of given luma and chroma.
    """
    (height, width), (rows, columns) = luma.shape, ink.shape
    scratch, values, kept = np.empty(width, f32), np.empty(width, f32), np.empty((2, width), f32)
    small = np.empty(chroma.shape[2], f32)
    inked = np.zeros(rows, np.bool_)
    for row in range(rows):
        for column in range(columns):
            inked[row] |= ink[row, column] > 0
    for line in range(chroma.shape[1]):
        first, last = line * down, min(line * down + down, height) - 1
        barred = first < bars[0] or last >= height - bars[1]
        if not (
            least > 0 or barred or bars[2] or bars[3] or inked[first * rows // height] or inked[last * rows // height]
        ):
            continue
        for y in range(first, last + 1):
            share, cells = kept[y - first], ink[y * rows // height]
            everywhere = ONE if y < bars[0] or y >= height - bars[1] else least
            for x in range(width):
                share[x] = ONE if x < bars[2] or x >= width - bars[3] else everywhere
            if inked[y * rows // height]:
                _inkiness(luma, chroma, y, down, matrix, scratch, values)
                for x in range(width):
                    level = cells[x * columns // width]
                    on_ink = (values[x] - level + _NONE) / (_NONE - _WHOLE) if level > 0 else ZERO
                    share[x] = max(share[x], min(ONE, on_ink))
            _give_back(luma[y], read[0], share, store[0], values, new_luma[y])
        shrink_row(kept, FIRST, last - first + 1, scratch, small)
        # Chroma that is partly ink's would give it a fringe once corrected.
        for x in range(len(small)):
            small[x] = min(least + f32(4) * (small[x] - least), ONE)
        for c in range(2):
            _give_back(chroma[c, line], read[1], small, store[1], values, new_chroma[c, line])
