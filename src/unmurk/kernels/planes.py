"""Loops over the float planes on which frames are denoised. A cell is 4×4 luma pixels."""

import numpy as np

from unmurk.kernels.compiling import QUARTER, TWICE, ZERO, Floats, Plane, f32, kernel
from unmurk.kernels.rows import enlarge_row, store_row


@kernel
def _load(row: Plane, out: Floats) -> None:
    """As floats, with the last value repeated to the end."""
    for x in range(len(row)):
        out[x] = row[x]
    for x in range(len(row), len(out)):
        out[x] = out[len(row) - 1]


@kernel
def scale_columns(rows: Plane, read: Floats, gains: Floats, store: Floats, out: Plane) -> None:
    """(rows · scale + offset) · gains, where `read` holds the scale and the offset."""
    values, scale, offset = np.empty(len(gains), f32), read[0], read[1]
    for y in range(len(rows)):
        row = rows[y]
        for x in range(len(values)):
            values[x] = (f32(row[x]) * scale + offset) * gains[x]
        store_row(values, store, out[y])


@kernel
def relight(
    first: int, stop: int, luma: Plane, chroma: Plane, matrix: Floats, new_luma: Floats, new_chroma: Floats
) -> None:
    """Take stored 4:2:0 planes through a (3, 4) matrix into padded ones, over chroma's rows."""
    width = new_chroma.shape[2]
    cb, cr, grey, offset = np.empty(width, f32), np.empty(width, f32), np.empty(width, f32), np.empty(width, f32)
    for y in range(first, stop):
        upper, lower = new_luma[2 * y], new_luma[2 * y + 1]
        _load(luma[min(2 * y, len(luma) - 1)], upper)
        _load(luma[min(2 * y + 1, len(luma) - 1)], lower)
        _load(chroma[0, min(y, chroma.shape[1] - 1)], cb)
        _load(chroma[1, min(y, chroma.shape[1] - 1)], cr)
        for x in range(width):
            grey[x] = QUARTER * (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1])
        for c in range(3):
            out = new_chroma[c - 1, y] if c else offset
            a, b, r, k = matrix[c, 0] * f32(c > 0), matrix[c, 1], matrix[c, 2], matrix[c, 3]
            for x in range(width):
                out[x] = a * grey[x] + b * cb[x] + r * cr[x] + k
        gain = matrix[0, 0]
        for row in (upper, lower):
            for x in range(width):
                row[2 * x], row[2 * x + 1] = gain * row[2 * x] + offset[x], gain * row[2 * x + 1] + offset[x]


@kernel
def differences(
    first: int, stop: int, luma: Floats, chroma: Floats, other_luma: Floats, other_chroma: Floats, out: Floats
) -> None:
    """(6, h, w) by the cell: the mean square of luma's difference and of its 2×2 means; the mean difference of Y, Cb
    and Cr; and the mean of the other luma."""
    width = luma.shape[1]
    sums = np.empty((4, width), f32)
    squares, upper, lower, level = sums[0], sums[1], sums[2], sums[3]
    sixteenth = QUARTER * QUARTER
    for y in range(first, stop):
        for pair in range(2):
            a, b, c, d = (
                luma[4 * y + 2 * pair],
                luma[4 * y + 2 * pair + 1],
                other_luma[4 * y + 2 * pair],
                other_luma[4 * y + 2 * pair + 1],
            )
            if pair:
                for x in range(width):
                    one, two = a[x] - c[x], b[x] - d[x]
                    lower[x] = one + two
                    squares[x] += one * one + two * two
                    level[x] += c[x] + d[x]
            else:
                for x in range(width):
                    one, two = a[x] - c[x], b[x] - d[x]
                    upper[x], squares[x], level[x] = one + two, one * one + two * two, c[x] + d[x]
        pixels, pairs, means, levels = out[0, y], out[1, y], out[2, y], out[5, y]
        for x in range(len(pixels)):
            pixels[x] = sixteenth * (squares[4 * x] + squares[4 * x + 1] + squares[4 * x + 2] + squares[4 * x + 3])
            levels[x] = sixteenth * (level[4 * x] + level[4 * x + 1] + level[4 * x + 2] + level[4 * x + 3])
        for x in range(len(pixels)):
            p, q = upper[4 * x] + upper[4 * x + 1], upper[4 * x + 2] + upper[4 * x + 3]
            r, s = lower[4 * x] + lower[4 * x + 1], lower[4 * x + 2] + lower[4 * x + 3]
            pairs[x], means[x] = QUARTER * sixteenth * (p * p + q * q + r * r + s * s), sixteenth * (p + q + r + s)
        for k in range(2):
            a, b, c, d = chroma[k, 2 * y], chroma[k, 2 * y + 1], other_chroma[k, 2 * y], other_chroma[k, 2 * y + 1]
            means = out[3 + k, y]
            for x in range(len(a)):
                upper[x] = a[x] + b[x] - c[x] - d[x]
            for x in range(len(means)):
                means[x] = QUARTER * (upper[2 * x] + upper[2 * x + 1])


@kernel
def blend(first: int, stop: int, planes: Floats, others: Plane, unit: f32, share: Floats, out: Floats) -> None:
    """Move (C, H, W) planes towards `others` · `unit`, by a share for each cell. The rows are those of chroma."""
    width, side = 2 * share.shape[1], planes.shape[1] // (2 * len(share))
    half, shares = np.empty(width, f32), np.empty(width * side, f32)
    scratch = np.empty(share.shape[1] + 2, f32)
    for y in range(first, stop):
        enlarge_row(share, y, TWICE, scratch, half if side == 2 else shares)
        for x in range(width if side == 2 else 0):
            shares[2 * x], shares[2 * x + 1] = half[x], half[x]
        for c in range(len(planes)):
            for line in range(y * side, (y + 1) * side):
                own, other, mixed = planes[c, line], others[c, line], out[c, line]
                for x in range(len(mixed)):
                    mixed[x] = own[x] + shares[x] * (f32(other[x]) * unit - own[x])


@kernel
def to_fixed_point(values: Floats, scale: f32, out: Plane) -> None:
    """(N,) floats, times `scale`, as int16."""
    for x in range(len(out)):
        out[x] = np.int32(np.floor(min(max(values[x] * scale + f32(0.5), f32(-32768)), f32(32767))))


@kernel
def detail_energy(fine: Floats, coarse: Floats, out: Floats) -> None:
    """The mean square, over 2×2 pixels, of what (C, H, W) planes have beyond `coarse` ones of half their size."""
    width = fine.shape[2]
    scratch, upper, lower = np.empty(width // 2 + 2, f32), np.empty(width, f32), np.empty(width, f32)
    for c in range(len(fine)):
        for y in range(out.shape[1]):
            enlarge_row(coarse[c], 2 * y, TWICE, scratch, upper)
            enlarge_row(coarse[c], 2 * y + 1, TWICE, scratch, lower)
            a, b, energy = fine[c, 2 * y], fine[c, 2 * y + 1], out[c, y]
            for x in range(width):
                upper[x] = (a[x] - upper[x]) * (a[x] - upper[x]) + (b[x] - lower[x]) * (b[x] - lower[x])
            for x in range(len(energy)):
                energy[x] = QUARTER * (upper[2 * x] + upper[2 * x + 1])


@kernel
def shrink_detail(fine: Floats, coarse: Floats, share: Floats, removed: Floats, out: Floats) -> None:
    """fine − share · (fine − coarse) − removed, where the last three have half the size. `share` or `removed` may have
    no planes, and then counts as 0."""
    width = fine.shape[2]
    scratch, base, shares = np.empty(width // 2 + 2, f32), np.zeros(width, f32), np.zeros(width, f32)
    less = np.zeros(width, f32)
    for c in range(len(fine)):
        for y in range(fine.shape[1]):
            if len(share):
                enlarge_row(coarse[c], y, TWICE, scratch, base)
                enlarge_row(share[c], y, TWICE, scratch, shares)
            if len(removed):
                enlarge_row(removed[c], y, TWICE, scratch, less)
            row, result = fine[c, y], out[c, y]
            for x in range(width):
                result[x] = row[x] - shares[x] * (row[x] - base[x]) - less[x]


@kernel
def pack_cells(planes: Floats, base: Floats, scale: Floats, margin: int, place: int, cells: Floats) -> None:
    """Write (planes − base) / scale into (h + 2 margin, w + 2 margin, 24) cells, from their `place`th value on.

    `base` is (C, ...) and `scale` one plane, both of half the planes' size.
    """
    channels, height, width = planes.shape
    side = height // (len(cells) - 2 * margin)
    scratch, bases, scales = np.empty(width // 2 + 2, f32), np.empty(width, f32), np.empty(width, f32)
    for y in range(height):
        enlarge_row(scale, y, TWICE, scratch, scales)
        line = cells[y // side + margin].reshape(-1)
        for c in range(channels):
            enlarge_row(base[c], y, TWICE, scratch, bases)
            row, to = planes[c, y], line[24 * margin + place + (c * side + y % side) * side :]
            for x in range(width):
                bases[x] = (row[x] - bases[x]) / scales[x]
            for k in range(0, side, 2):
                pairs, into = bases[k:], to[k:]
                for x in range(width // side):
                    at = np.uint32(x * side)
                    into[24 * x], into[24 * x + 1] = pairs[at], pairs[at + np.uint32(1)]


@kernel
def subtract_cells(planes: Floats, scale: Floats, margin: int, place: int, cells: Floats, out: Floats) -> None:
    """planes − cells · scale: the way back from `pack_cells`."""
    channels, height, width = planes.shape
    side = height // (len(cells) - 2 * margin)
    scratch, values, scales = np.empty(width // 2 + 2, f32), np.empty(width, f32), np.empty(width, f32)
    for y in range(height):
        enlarge_row(scale, y, TWICE, scratch, scales)
        line = cells[y // side + margin].reshape(-1)
        for c in range(channels):
            start = line[24 * margin + place + (c * side + y % side) * side :]
            for k in range(0, side, 2):
                pairs, into = start[k:], values[k:]
                for x in range(width // side):
                    at = np.uint32(x * side)
                    into[at], into[at + np.uint32(1)] = pairs[24 * x], pairs[24 * x + 1]
            row, result = planes[c, y], out[c, y]
            for x in range(width):
                result[x] = row[x] - values[x] * scales[x]


@kernel
def cell_energies(cells: Floats, out: Floats) -> None:
    """(2, h, w): the mean square of each cell's 16 luma values, and of its 8 chroma values."""
    for y in range(len(cells)):
        line = cells[y].reshape(-1)
        for x in range(cells.shape[1]):
            at, luma, chroma = np.uint32(24 * x), ZERO, ZERO
            for k in range(8):
                a, b, c = line[at + np.uint32(k)], line[at + np.uint32(k + 8)], line[at + np.uint32(k + 16)]
                luma, chroma = luma + a * a + b * b, chroma + c * c
            out[0, y, x], out[1, y, x] = luma / f32(16), chroma / f32(8)


@kernel
def blend_cells(cells: Floats, found: Floats, share: Floats, top: int, left: int, at: int, width: int) -> None:
    """Move `width` columns of cells, from `top` and `left` on, towards those of `found` from column `at` on."""
    for y in range(len(found)):
        own, other, shares = cells[top + y, left:].reshape(-1), found[y, at:].reshape(-1), share[top + y, left:]
        for x in range(width):
            part = shares[x]
            for k in range(24):
                own[24 * x + k] += part * (other[24 * x + k] - own[24 * x + k])
