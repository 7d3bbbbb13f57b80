"""Apply a small map of colour matrices to a frame's planes. No full-size R'G'B' is ever made."""

import numpy as np
from numpy.typing import NDArray

from unmurk.kernels.compiling import Floats, Plane, f32, kernel
from unmurk.kernels.grade import Grading, grade_colour, grade_luma
from unmurk.kernels.rows import enlarge_row, shrink_row, store_row


@kernel
def _mix(upper: Floats, lower: Floats, share: f32, y: Floats, cb: Plane, cr: Plane, out: Floats) -> None:
    """One row of a matrix, which lies `share` of the way from its (4, w) `upper` terms to the `lower` ones."""
    a0, a1, a2, a3 = upper[0], upper[1], upper[2], upper[3]
    b0, b1, b2, b3 = lower[0], lower[1], lower[2], lower[3]
    for x in range(len(out)):
        blue, red = f32(cb[x]), f32(cr[x])
        above = a0[x] * y[x] + a1[x] * blue + a2[x] * red + a3[x]
        out[x] = above + share * (b0[x] * y[x] + b1[x] * blue + b2[x] * red + b3[x] - above)


@kernel
def correct_chroma(
    luma: Plane,
    chroma: Plane,
    down: int,
    maps: Floats,
    rows: NDArray[np.uint32],
    weights: Floats,
    store: Floats,
    new_chroma: Plane,
    offset: Floats,
    grading: Grading | None,
) -> None:
    """`maps` is (h, 3, 4, w) at chroma's width, from stored numbers to luma and chroma.

    `offset` gets what the corrected luma has beyond luma times its own gain.
    """
    width = chroma.shape[2]
    scratch, small, work = np.empty(luma.shape[1], f32), np.empty(width, f32), np.empty((7, width), f32)
    nothing = np.zeros(width, f32)
    for y in range(chroma.shape[1]):
        shrink_row(luma, y, down, scratch, small)
        upper, lower, share = maps[rows[y, 0]], maps[rows[y, 1]], weights[y, 1]
        _mix(upper[0], lower[0], share, nothing, chroma[0, y], chroma[1, y], offset[y])
        for c in range(2):
            _mix(upper[c + 1], lower[c + 1], share, small, chroma[0, y], chroma[1, y], work[c + 1])
        if grading is not None:
            _mix(upper[0], lower[0], share, small, chroma[0, y], chroma[1, y], work[0])
            grade_colour(work[0], work[1], work[2], y, grading, work[3:])
        for c in range(2):
            store_row(work[c + 1], store, new_chroma[c, y])


@kernel
def correct_luma(
    luma: Plane,
    down: int,
    gain: Floats,
    rows: NDArray[np.uint32],
    weights: Floats,
    offset: Floats,
    store: Floats,
    new_luma: Plane,
    grading: Grading | None,
) -> None:
    """`gain` is (h, W), and `offset` has chroma's size."""
    width = luma.shape[1]
    scratch, values, spare = np.empty(width + 2, f32), np.empty(width, f32), np.empty(width, f32)
    for y in range(len(luma)):
        enlarge_row(offset, y, down, scratch, values)
        upper, lower, share, row = gain[rows[y, 0]], gain[rows[y, 1]], weights[y, 1], luma[y]
        for x in range(width):
            values[x] += (upper[x] + share * (lower[x] - upper[x])) * f32(row[x])
        if grading is not None:
            grade_luma(values, y, down, grading, scratch, spare)
        store_row(values, store, new_luma[y])
