"""Grade rows on their way to being stored. `stages/grade/grade.py` says what the terms mean.

Colour is graded at chroma's size. Luma takes the curve of greys at its own size, plus what colour added to that.
"""

from typing import NamedTuple

import numpy as np

from unmurk.kernels.compiling import ONE, ZERO, Floats, Plane, f32, kernel
from unmurk.kernels.rows import enlarge_row, shrink_row, store_row

MID_GREY = f32(0.46)  # 18% of white's light
_LEAST_ROOM = f32(1e-4)


class Grading(NamedTuple):
    gains: Floats  # (4,): of R', G', B', and of luma
    shoulder: f32
    whitening: f32
    contrast: f32
    saturation: f32
    to_rgb: Floats  # (3, 3)
    from_rgb: Floats
    beyond_grey: Floats  # (h, w) at chroma's size: `grade_colour` writes it, and `grade_luma` reads it


@kernel
def _eased(share: f32, gain: f32) -> f32:
    """A factor that is `gain` at first, and falls so that a `share` of 1 is taken no further."""
    return f32(gain / np.sqrt(ONE + max(gain * gain - ONE, ZERO) * min(share * share, ONE)))


@kernel
def _tone(values: Floats, gain: f32, shoulder: f32, contrast: f32) -> None:
    for x in range(len(values)):
        lifted = values[x] * gain
        square = lifted * lifted
        values[x] = lifted / np.sqrt(np.sqrt(ONE + shoulder * square * square))
    if contrast != ONE:
        for x in range(len(values)):
            above = values[x] - MID_GREY
            share = max(above * (ONE / (ONE - MID_GREY)), above * (-ONE / MID_GREY))
            values[x] = MID_GREY + above * _eased(share, contrast)


@kernel
def grade_colour(grey: Floats, cb: Floats, cr: Floats, y: int, grading: Grading, work: Floats) -> None:
    """Row `y` at chroma's size. `cb` and `cr` are graded in place, `grey` is spoilt, and `work` is (4, w)."""
    red, green, blue, blown, beyond = work[0], work[1], work[2], work[3], grading.beyond_grey[y]
    gains, saturation, whitening = grading.gains, grading.saturation, grading.whitening
    for c in range(3):
        by_cb, by_cr, channel = grading.to_rgb[c, 1], grading.to_rgb[c, 2], work[c]
        for x in range(len(grey)):
            channel[x] = grey[x] + by_cb * cb[x] + by_cr * cr[x]
    for x in range(len(grey)):
        least = min(max(min(red[x], green[x], blue[x]), f32(0.5)), ONE)
        blown[x] = whitening * least**32
    for c in range(3):
        _tone(work[c], gains[c], grading.shoulder, grading.contrast)
    _tone(grey, gains[3], grading.shoulder, grading.contrast)
    wr, wg, wb = grading.from_rgb[0, 0], grading.from_rgb[0, 1], grading.from_rgb[0, 2]
    to_cb, to_cr = ONE / grading.to_rgb[2, 1], ONE / grading.to_rgb[0, 2]
    for x in range(len(grey)):
        most = max(red[x], green[x], blue[x])
        red[x] += blown[x] * (most - red[x])
        green[x] += blown[x] * (most - green[x])
        blue[x] += blown[x] * (most - blue[x])
    for x in range(len(grey)):
        r, g, b = red[x], green[x], blue[x]
        luma = wr * r + wg * g + wb * b
        up, down = (max(r, g, b) - luma) / max(ONE - luma, _LEAST_ROOM), (luma - min(r, g, b)) / max(luma, _LEAST_ROOM)
        scale = _eased(max(up, down), saturation)
        red[x], green[x], blue[x] = (r - luma) * scale, luma, (b - luma) * scale
    for x in range(len(grey)):
        cb[x], cr[x] = blue[x] * to_cb, red[x] * to_cr
    for x in range(len(grey)):
        beyond[x] = green[x] - grey[x]


@kernel
def grade_luma(values: Floats, y: int, down: int, grading: Grading, scratch: Floats, beyond: Floats) -> None:
    """Row `y` at luma's size, in place. `scratch` is as for `enlarge_row`, and `beyond` as long as the row."""
    _tone(values, grading.gains[3], grading.shoulder, grading.contrast)
    enlarge_row(grading.beyond_grey, y, down, scratch, beyond)
    for x in range(len(values)):
        values[x] += beyond[x]


@kernel
def _add_row(row: Plane, reading: Floats, out: Floats) -> None:
    scale, offset = reading[0], reading[1]
    for x in range(len(out)):
        out[x] += f32(row[x]) * scale + offset


@kernel
def blend_and_grade(
    made: tuple[Plane, Plane, Floats],
    given: tuple[Plane, Plane, Floats],
    down: int,
    grading: Grading,
    store: Floats,
    new_luma: Plane,
    new_chroma: Plane,
) -> None:
    """Grade the sum of two frames, each its luma, its chroma, and its `Frame.reading()` times its share."""
    width, narrow = new_luma.shape[1], new_chroma.shape[2]
    scratch, wide, work = np.empty(width + 2, f32), np.empty((2, width), f32), np.empty((7, narrow), f32)
    for y in range(new_chroma.shape[1]):
        work[:3] = 0
        shrink_row(made[0], y, down, scratch, work[3])
        _add_row(work[3], made[2][0], work[0])
        shrink_row(given[0], y, down, scratch, work[3])
        _add_row(work[3], given[2][0], work[0])
        for c in range(2):
            _add_row(made[1][c, y], made[2][1], work[1 + c])
            _add_row(given[1][c, y], given[2][1], work[1 + c])
        grade_colour(work[0], work[1], work[2], y, grading, work[3:])
        for c in range(2):
            store_row(work[1 + c], store[1], new_chroma[c, y])
    for y in range(len(new_luma)):
        wide[0] = 0
        _add_row(made[0][y], made[2][0], wide[0])
        _add_row(given[0][y], given[2][0], wide[0])
        grade_luma(wide[0], y, down, grading, scratch, wide[1])
        store_row(wide[0], store[0], new_luma[y])
