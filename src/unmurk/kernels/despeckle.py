"""Replace a few pixels with the median of four other frames along the motion."""

import numpy as np

from unmurk.kernels.compiling import HALF, ONE, ZERO, Floats, Plane, f32, kernel


@kernel
def _between(plane: Plane, x: f32, y: f32) -> f32:
    """Bilinearly, with the edges repeated."""
    height, width = plane.shape
    x, y = min(max(x, ZERO), f32(width - 1)), min(max(y, ZERO), f32(height - 1))
    left, top = min(max(int(x), 0), width - 1), min(max(int(y), 0), height - 1)
    right, bottom, across, down = min(left + 1, width - 1), min(top + 1, height - 1), x - f32(left), y - f32(top)
    upper = f32(plane[top, left]) * (ONE - across) + f32(plane[top, right]) * across
    lower = f32(plane[bottom, left]) * (ONE - across) + f32(plane[bottom, right]) * across
    return f32(upper + down * (lower - upper))


@kernel
def fill(plane: Plane, cover: Plane, others: tuple[Plane, ...], flows: Floats, most_added: f32, rounding: f32) -> None:
    """Move each pixel of an (H, W) `plane` towards the median of four `others`, by its `cover` out of 255.

    `flows` is (4, 2, h, w), in its own pixels, and so smooth that the nearest will do. No pixel gains more than
    `most_added`.
    """
    (height, width), (rows, columns) = plane.shape, flows.shape[2:]
    across, down, seen = f32(width / columns), f32(height / rows), np.empty(4, f32)
    for y in range(height):
        shares, row = cover[y], (2 * y + 1) * rows // (2 * height)
        for x in range(width):
            if shares[x]:
                column, own = min(int((f32(x) + HALF) / across), columns - 1), f32(plane[y, x])
                for n in range(4):
                    to_x, to_y = f32(x) + flows[n, 0, row, column] * across, f32(y) + flows[n, 1, row, column] * down
                    seen[n] = _between(others[n], to_x, to_y)
                a, b, c, d = seen[0], seen[1], seen[2], seen[3]
                middle = HALF * (max(min(a, b), min(c, d)) + min(max(a, b), max(c, d)))
                plane[y, x] = own + min(middle - own, most_added) * f32(shares[x]) / f32(255) + rounding
