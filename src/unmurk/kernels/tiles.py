"""Move a plane tile by tile, and measure how far off that leaves each tile."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from unmurk.kernels.compiling import ZERO, Floats, f32, kernel

TAPS, PHASES = 6, 64  # of the interpolation, and the positions between two pixels
GUIDE_TILE = 8


def _filter_of(lanes: int, *, adding: bool = False) -> Callable[..., None]:
    """`out[to + i] = Σₖ weights[k] · values[at + k · step + i]`, or `+=`, for i below `lanes`, as one vector.

    A tile's rows are too short for the compiler to vectorise a loop over them, which is four times slower.
    """

    def typed(context: Any, out: Any, to: Any, values: Any, at: Any, step: Any, weights: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            target, source = (
                context.make_array(signature.args[i])(context, builder, arguments[i]).data for i in (0, 2)
            )
            vector, first = ir.VectorType(ir.FloatType(), lanes), ir.VectorType(ir.IntType(32), lanes)([0] * lanes)
            at, to = arguments[3], builder.bitcast(builder.gep(target, [arguments[1]]), vector.as_pointer())
            total = builder.load(to, align=4) if adding else vector([0.0] * lanes)
            for k in range(TAPS):
                weight = builder.insert_element(vector(None), builder.extract_value(arguments[5], k), ir.IntType(32)(0))
                samples = builder.load(builder.bitcast(builder.gep(source, [at]), vector.as_pointer()), align=4)
                term = builder.fmul(samples, builder.shuffle_vector(weight, weight, first), flags=["fast"])
                at, total = builder.add(at, arguments[4]), builder.fadd(total, term, flags=["fast"])
            builder.store(total, to, align=4)

        return types.void(out, types.intp, values, types.intp, types.intp, weights), generate

    return intrinsic(typed)


_filter_8, _add_4, _add_8 = _filter_of(8), _filter_of(4, adding=True), _filter_of(8, adding=True)


@kernel
def shift_tiles(
    first: int, stop: int, plane: Floats, flow: Floats, tile: int, table: Floats, gain: f32, fresh: bool, out: Floats
) -> None:
    """out[p] += gain · plane[p + flow[tile of p]], from 0 if it is `fresh`, over rows of tiles.

    Where there is one tile more than fits, the first and last are halves. The sides of all are multiples of 4.
    `table` is (PHASES, TAPS). Past the edge it repeats the edge.
    """
    height, width = plane.shape
    above, before = (flow.shape[1] * tile - height) // 2, (flow.shape[2] * tile - width) // 2
    span = (tile + TAPS + 6) // 8 * 8  # whole vectors that cover a tile and the taps' reach
    window, tall = np.empty((tile + TAPS, span), f32), np.empty((tile, span), f32)
    for row in range(first, stop):
        y0 = max(row * tile - above, 0)
        rows = min((row + 1) * tile - above, height) - y0
        if fresh:
            out[y0 : y0 + rows] = ZERO
        for column in range(flow.shape[2]):
            x0 = max(column * tile - before, 0)
            columns = min((column + 1) * tile - before, width) - x0
            across = min(max(int(np.floor(flow[0, row, column] * PHASES + 0.5)), -PHASES << 16), PHASES << 16)
            down = min(max(int(np.floor(flow[1, row, column] * PHASES + 0.5)), -PHASES << 16), PHASES << 16)
            left, top = x0 + across // PHASES - 2, y0 + down // PHASES - 2
            p, q = down % PHASES, across % PHASES
            v = table[p, 0], table[p, 1], table[p, 2], table[p, 3], table[p, 4], table[p, 5]
            h = table[q, 0], table[q, 1], table[q, 2], table[q, 3], table[q, 4], table[q, 5]
            h = h[0] * gain, h[1] * gain, h[2] * gain, h[3] * gain, h[4] * gain, h[5] * gain
            if left >= 0 and top >= 0 and left + span <= width and top + rows + TAPS - 1 <= height:
                for x in range(0, span, 8):
                    for y in range(rows):
                        _filter_8(tall, y * span + x, plane, (top + y) * width + left + x, width, v)
            else:
                for y in range(rows + TAPS - 1):
                    for x in range(span):
                        window[y, x] = plane[min(max(top + y, 0), height - 1), min(max(left + x, 0), width - 1)]
                for x in range(0, rows * span, 8):
                    _filter_8(tall, x, window, x, span, v)
            corner = y0 * width + x0
            for x in range(0, columns - 7, 8):
                for y in range(rows):
                    _add_8(out, corner + y * width + x, tall, y * span + x, 1, h)
            for y in range(rows if columns % 8 else 0):
                _add_4(out, corner + y * width + columns - 4, tall, y * span + columns - 4, 1, h)


@kernel
def gradient_sums(first: int, stop: int, fixed: Floats, moved: Floats, out: Floats) -> None:
    """(5, rows, columns): each tile's Σ gx², gx·gy, gy², gx·r and gy·r. Tiles lie as in `shift_tiles`.

    g is the difference of `moved`'s two neighbours along an axis, and r is `fixed` less `moved`.
    """
    height, width = moved.shape
    over, before = (out.shape[1] * GUIDE_TILE - height) // 2, (out.shape[2] * GUIDE_TILE - width) // 2
    gx, gy, r = np.empty(width, f32), np.empty(width, f32), np.empty(width, f32)
    sums = np.empty((5, out.shape[2] * GUIDE_TILE), f32)
    xx, xy, yy, xr, yr = sums[0][before:], sums[1][before:], sums[2][before:], sums[3][before:], sums[4][before:]
    for row in range(first, stop):
        sums[:] = ZERO
        for y in range(max(row * GUIDE_TILE - over, 0), min((row + 1) * GUIDE_TILE - over, height)):
            above, line, below, wanted = moved[max(y - 1, 0)], moved[y], moved[min(y + 1, height - 1)], fixed[y]
            for x in range(width - 2):
                gx[x + 1] = line[x + 2] - line[x]
            gx[0], gx[width - 1] = line[1] - line[0], line[width - 1] - line[width - 2]
            for x in range(width):
                gy[x], r[x] = below[x] - above[x], wanted[x] - line[x]
            for x in range(width):
                xx[x] += gx[x] * gx[x]
                xy[x] += gx[x] * gy[x]
                yy[x] += gy[x] * gy[x]
            for x in range(width):
                xr[x] += gx[x] * r[x]
                yr[x] += gy[x] * r[x]
        for k in range(5):
            for column in range(out.shape[2]):
                total = ZERO
                for x in range(GUIDE_TILE):
                    total += sums[k, column * GUIDE_TILE + x]
                out[k, row, column] = total
