"""Between a frame's planes and the pictures of files and arrays."""

import numpy as np

from unmurk.kernels.compiling import Floats, Plane, f32, kernel
from unmurk.kernels.rows import enlarge_row, store_row


@kernel
def quantise(plane: Plane, store: Floats, dither: Floats, out: Plane) -> None:
    """`store_row` for a plane, plus a dither that repeats downwards. Rows of `out` may be longer than the plane's."""
    scale, offset, least, most = store[0], store[1], store[2], store[3]
    for y in range(len(plane)):
        row, noise, stored = plane[y], dither[y % len(dither)], out[y]
        for x in range(len(row)):
            stored[x] = np.int32(min(max(f32(row[x]) * scale + offset + noise[x], least), most))


@kernel
def from_rgb(picture: Plane, matrix: Floats, store: Floats, luma: Plane, chroma: Plane) -> None:
    """From (H, 3 W) interleaved samples, through a (3, 3) matrix."""
    width = luma.shape[1]
    rgb, values = np.empty((3, width), f32), np.empty(width, f32)
    red, green, blue = rgb[0], rgb[1], rgb[2]
    for y in range(len(picture)):
        row = picture[y]
        for x in range(width):
            red[x], green[x], blue[x] = row[3 * x], row[3 * x + 1], row[3 * x + 2]
        for c in range(3):
            r, g, b = matrix[c, 0], matrix[c, 1], matrix[c, 2]
            for x in range(width):
                values[x] = r * red[x] + g * green[x] + b * blue[x]
            store_row(values, store[min(c, 1)], chroma[c - 1, y] if c else luma[y])


@kernel
def to_rgb(luma: Plane, chroma: Floats, down: int, matrix: Floats, store: Floats, picture: Plane) -> None:
    """To (H, 3 W) interleaved samples, through a (3, 4) matrix."""
    width = luma.shape[1]
    scratch, planes, values = np.empty(width + 2, f32), np.empty((5, width), f32), np.empty(3 * width, f32)
    cb, cr, red, green, blue = planes[0], planes[1], planes[2], planes[3], planes[4]
    for y in range(len(luma)):
        enlarge_row(chroma[0], y, down, scratch, cb)
        enlarge_row(chroma[1], y, down, scratch, cr)
        row = luma[y]
        for c in range(3):
            own, by_cb, by_cr, offset, out = matrix[c, 0], matrix[c, 1], matrix[c, 2], matrix[c, 3], planes[2 + c]
            for x in range(width):
                out[x] = own * f32(row[x]) + by_cb * cb[x] + by_cr * cr[x] + offset
        for x in range(width):
            values[3 * x], values[3 * x + 1], values[3 * x + 2] = red[x], green[x], blue[x]
        store_row(values, store, picture[y])


@kernel
def look_up(plane: Plane, store: Floats, table: Floats, out: Floats) -> None:
    """out = table[plane · scale + offset], for (N,) values."""
    for x in range(len(out)):
        out[x] = table[min(max(int(f32(plane[x]) * store[0] + store[1]), 0), len(table) - 1)]
