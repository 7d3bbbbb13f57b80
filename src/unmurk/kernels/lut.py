"""Look colours up in a 3D table."""

import numpy as np

from unmurk.kernels.compiling import ZERO, Floats, Plane, f32, kernel
from unmurk.kernels.rows import enlarge_row, shrink_row, store_row


@kernel
def _cell(place: f32, size: int) -> tuple[np.uint32, f32]:
    """The point before a place among `size` points, and the share of the way to the next."""
    place = min(max(place, ZERO), f32(size - 1))
    before = max(min(np.int32(place), np.int32(size - 2)), np.int32(0))
    return np.uint32(before), place - f32(before)


@kernel
def _through_curve(values: Floats, domain: Floats, curve: Floats) -> None:
    """In place, linearly, in a curve of two points or more, which spans `domain` and is flat beyond it."""
    low = domain[0]
    scale = f32(len(curve) - 1) / (domain[1] - low)
    places, following = np.empty(len(values), np.uint32), curve[1:]
    for x in range(len(values)):  # apart, so that this much is vectorised
        places[x], values[x] = _cell((values[x] - low) * scale, len(curve))
    for x in range(len(values)):
        values[x] = curve[places[x]] + values[x] * (following[places[x]] - curve[places[x]])


@kernel
def look_up_colours(rgb: Floats, domains: Floats, curves: Floats, table: Floats) -> None:
    """(3, N) colours, in place: through (3, M) curves to places in a (blue, green, red, 3) table, then through that.

    Interpolation is tetrahedral, which keeps greys on the table's diagonal.
    """
    for c in range(3):
        _through_curve(rgb[c], domains[c], curves[c])
    size, flat, red, green, blue = len(table), table.reshape(-1), rgb[0], rgb[1], rgb[2]
    by_red, by_green, by_blue = np.uint32(3), np.uint32(3 * size), np.uint32(3 * size * size)
    across, one, two = by_red + by_green + by_blue, np.uint32(1), np.uint32(2)
    corners = np.zeros(len(red), np.uint32)
    for channel, step in (red, by_red), (green, by_green), (blue, by_blue):
        for x in range(len(red)):
            before, channel[x] = _cell(channel[x], size)
            corners[x] += before * step
    for x in range(len(red)):
        r, g, b = red[x], green[x], blue[x]
        most, least = max(r, g, b), min(r, g, b)
        middle, p = r + g + b - most - least, corners[x]
        # From the cell's darkest corner to its lightest, along the axes in the order of their shares.
        q = p + (by_red if r == most else by_green if g == most else by_blue)
        s = p + across - (by_blue if b == least else by_green if g == least else by_red)
        t, wp, wq, ws = p + across, f32(1) - most, most - middle, middle - least
        red[x] = wp * flat[p] + wq * flat[q] + ws * flat[s] + least * flat[t]
        green[x] = wp * flat[p + one] + wq * flat[q + one] + ws * flat[s + one] + least * flat[t + one]
        blue[x] = wp * flat[p + two] + wq * flat[q + two] + ws * flat[s + two] + least * flat[t + two]


@kernel
def look_up_frame(
    luma: Plane,
    chroma: Plane,
    down: int,
    to_rgb: Floats,
    lut: tuple[Floats, Floats, Floats],
    greys: tuple[Floats, Floats],
    from_rgb: Floats,
    store: Floats,
    new_luma: Plane,
    new_chroma: Plane,
) -> None:
    """Colours are looked up at chroma's size. Luma takes the curve of `greys`, plus what colour added to that.

    `to_rgb` is (3, 4), from stored numbers. `greys` is a domain of stored luma, and the new luma across it.
    """
    width, narrow = luma.shape[1], chroma.shape[2]
    scratch, wide, beyond = np.empty(width + 2, f32), np.empty((2, width), f32), np.empty(chroma.shape[1:], f32)
    rgb, grey, values = np.empty((3, narrow), f32), np.empty(narrow, f32), np.empty(narrow, f32)
    red, green, blue, own, added = rgb[0], rgb[1], rgb[2], wide[0], wide[1]
    for y in range(len(beyond)):
        shrink_row(luma, y, down, scratch, grey)
        cb, cr = chroma[0, y], chroma[1, y]
        for c in range(3):
            by_luma, by_cb, by_cr, offset, channel = to_rgb[c, 0], to_rgb[c, 1], to_rgb[c, 2], to_rgb[c, 3], rgb[c]
            for x in range(narrow):
                channel[x] = by_luma * grey[x] + by_cb * f32(cb[x]) + by_cr * f32(cr[x]) + offset
        look_up_colours(rgb, *lut)
        _through_curve(grey, greys[0], greys[1])
        for c in range(3):
            r, g, b = from_rgb[c, 0], from_rgb[c, 1], from_rgb[c, 2]
            for x in range(narrow):
                values[x] = r * red[x] + g * green[x] + b * blue[x]
            if c:
                store_row(values, store[1], new_chroma[c - 1, y])
            else:
                np.subtract(values, grey, beyond[y])
    for y in range(len(luma)):
        row = luma[y]
        for x in range(width):
            own[x] = row[x]
        _through_curve(own, greys[0], greys[1])
        enlarge_row(beyond, y, down, scratch, added)
        for x in range(width):
            own[x] += added[x]
        store_row(own, store[0], new_luma[y])
