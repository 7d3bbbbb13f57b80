"""Brighten denoised planes. `stages/tone/look.py` says what the terms mean."""

from typing import NamedTuple

import numpy as np

from unmurk.kernels.compiling import ONE, TINY, ZERO, Floats, Plane, f32, kernel
from unmurk.kernels.grade import Grading, grade_colour, grade_luma
from unmurk.kernels.rows import enlarge_row, lerp_rows, shrink_row, store_row

_NEARLY_BLACK = f32(0.022)  # five 8-bit levels of luma


class Terms(NamedTuple):
    black: f32
    pedestal: f32
    shadow_edge: f32
    purple: f32
    grey: f32
    grey_in_black: f32
    believed: f32
    floor: f32  # the least gain


@kernel
def _toe(light: f32, terms: Terms) -> tuple[f32, f32]:
    """I less its black, and the pedestal that each channel loses."""
    square, black = light * light, terms.black * terms.black
    root = np.sqrt(np.sqrt(square * square + black * black + TINY))
    # Scaling the pedestal away would drain dark colours. But where the toe flattens, they are mostly noise.
    share = light / root
    share *= share
    share *= share
    share *= share
    return max(root - terms.black, ZERO), terms.pedestal * share * share


@kernel
def _true_colour(grey: Floats, cb: Floats, cr: Floats, colours: Floats, terms: Terms, rgb: Floats) -> None:
    """R'G'B' without the colour that the camera and the codec have given to shadows and greys.

    The rows of `colours` are R, G and B from chroma, the tint in R'G'B', and how to measure it.
    """
    red, green, blue = rgb[0], rgb[1], rgb[2]
    rr, gb, gr, bb = colours[0, 2], colours[1, 1], colours[1, 2], colours[2, 1]
    tr, tg, tb, mr, mg, mb = colours[3, 0], colours[3, 1], colours[3, 2], colours[4, 0], colours[4, 1], colours[4, 2]
    for x in range(len(grey)):
        r, g, b = rr * cr[x], gb * cb[x] + gr * cr[x], bb * cb[x]
        depth = (grey[x] + max(r, g, b)) / terms.shadow_edge
        shadow = ONE / (ONE + depth * depth * depth * depth)
        purple = min(max(min(r, b) - g, ZERO), terms.purple) * shadow
        r, b = r - purple, b - purple
        # What is left of the tint goes only from shadows that have it, and no further than grey.
        present = min(max(mr * r + mg * g + mb * b, ZERO), ONE) * shadow
        size = cb[x] * cb[x] + cr[x] * cr[x]
        level = grey[x] / _NEARLY_BLACK
        # Cameras' errors are purple, blue or green, so a warm colour may be believed sooner.
        warm = min(max((r - max(g, b)) / (abs(r) + abs(b) + TINY), ZERO), ONE)
        faint = terms.grey + terms.grey_in_black * (ONE - terms.believed * warm) / (ONE + level * level * level * level)
        kept = (size * size + TINY) / (size * size + TINY + faint * faint * faint * faint)
        red[x] = grey[x] + kept * (r - present * tr)
        green[x] = grey[x] + kept * (g - present * tg)
        blue[x] = grey[x] + kept * (b - present * tb)


@kernel
def _slice(grid: Floats, place: f32, light: Floats, columns: Floats, line: Floats, out: Floats) -> None:
    """Read a (rows, columns, levels) grid at the row `place`, each pixel's column and the fourth root of its light."""
    rows, count, levels = grid.shape
    row = min(int(place), rows - 2)
    lerp_rows(grid[row].reshape(-1), grid[row + 1].reshape(-1), place - f32(row), line)
    for x in range(len(out)):
        out[x] = np.sqrt(np.sqrt(min(max(light[x], ZERO), ONE))) * f32(levels - 1)
    step = np.uint32(levels)
    for x in range(len(out)):
        level, column = max(min(np.int32(out[x]), levels - 2), 0), min(np.int32(columns[x]), count - 2)
        at, up = np.uint32(column * levels + level), out[x] - f32(level)
        left = line[at] + up * (line[at + np.uint32(1)] - line[at])
        right = line[at + step] + up * (line[at + step + np.uint32(1)] - line[at + step])
        out[x] = left + (columns[x] - f32(column)) * (right - left)


@kernel
def brighten_chroma(
    luma: Floats,
    chroma: Floats,
    colours: Floats,
    terms: Terms,
    grid: Floats,
    rows: Floats,
    columns: Floats,
    tables: Floats,
    store: Floats,
    new_chroma: Plane,
    for_luma: Floats,
    luma_table: Floats,
    grading: Grading | None,
) -> None:
    """`colours` has two more rows, from R'G'B' to Cb and Cr. `tables` is (levels, 3): the gains of R, G and B.

    `for_luma` gets, at chroma's size, what I has beyond luma, and the local gain.
    """
    width, down, top = chroma.shape[2], len(luma) // chroma.shape[1], f32(len(tables) - 1)
    scratch, line, work = np.empty(luma.shape[1], f32), np.empty(grid[0].size, f32), np.empty((13, width), f32)
    rgb, gains, grey, light, pedestal, scale, pair = work[:3], work[3:6], work[6], work[7], work[8], work[9], work[11:]
    red, green, blue, least, places = rgb[0], rgb[1], rgb[2], work[10], np.empty(width, np.uint32)
    for y in range(chroma.shape[1]):
        shrink_row(luma, y, down, scratch, grey)
        _true_colour(grey, chroma[0, y], chroma[1, y], colours, terms, rgb)
        excess, local = for_luma[0, y], for_luma[1, y]
        for x in range(width):
            light[x] = max(red[x], green[x], blue[x], ZERO)
            excess[x] = light[x] - grey[x]
        _slice(grid, rows[y], light, columns, line, local)
        for x in range(width):
            toe, pedestal[x] = _toe(light[x], terms)
            level, per_light = min(toe * local[x], ONE), ONE / (light[x] - pedestal[x] + f32(1e-6))
            places[x] = max(min(np.int32(level * top), np.int32(top)), np.int32(0))
            scale[x], least[x] = level * per_light, _floor(light[x], terms) * per_light
        for x in range(width):
            gains[0, x], gains[1, x], gains[2, x] = tables[places[x], 0], tables[places[x], 1], tables[places[x], 2]
        for c in range(3):
            channel, gain = rgb[c], gains[c]
            for x in range(width):
                channel[x] = (channel[x] - pedestal[x]) * max(gain[x] * scale[x], least[x])
        for c in range(2):
            r, g, b, values = colours[5 + c, 0], colours[5 + c, 1], colours[5 + c, 2], pair[c]
            for x in range(width):
                values[x] = r * red[x] + g * green[x] + b * blue[x]
        if grading is not None:
            for x in range(width):
                light[x] = luma_table[places[x]]
            for x in range(width):
                grey[x] = (grey[x] - pedestal[x]) * max(light[x] * scale[x], least[x])
            grade_colour(grey, pair[0], pair[1], y, grading, work[:4])
        if y < new_chroma.shape[1]:
            for c in range(2):
                store_row(pair[c], store, new_chroma[c, y])


@kernel
def _floor(light: f32, terms: Terms) -> f32:
    """Nothing that is lit gets dimmer than it was, though shadows may."""
    return terms.floor * light * min(light * f32(4), ONE)


@kernel
def brighten_luma(
    luma: Floats, for_luma: Floats, terms: Terms, table: Floats, store: Floats, new_luma: Plane, grading: Grading | None
) -> None:
    """Luma takes the curve at its own resolution."""
    width, down, top = luma.shape[1], len(luma) // for_luma.shape[1], f32(len(table) - 1)
    scratch, work, places = np.empty(width + 2, f32), np.empty((4, width), f32), np.empty(width, np.uint32)
    light, scale, lifted, gains = work[0], work[1], work[2], work[3]
    for y in range(len(new_luma)):
        enlarge_row(for_luma[0], y, down, scratch, light)
        enlarge_row(for_luma[1], y, down, scratch, scale)
        row = luma[y]
        for x in range(width):
            light[x] = max(light[x] + row[x], ZERO)
            toe, pedestal = _toe(light[x], terms)
            level = min(toe * scale[x], ONE)
            places[x] = max(min(np.int32(level * top), np.int32(top)), np.int32(0))
            scale[x], lifted[x] = level, (row[x] - pedestal) / (light[x] - pedestal + f32(1e-6))
        for x in range(width):
            gains[x] = table[places[x]]
        for x in range(width):
            lifted[x] *= max(gains[x] * scale[x], _floor(light[x], terms))
        if grading is not None:
            grade_luma(lifted, y, down, grading, scratch, gains)
        store_row(lifted, store, new_luma[y])
