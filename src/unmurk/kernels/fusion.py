"""What fusion works out for each cell. `stages/denoise/fusion.py` says what the terms mean."""

import numpy as np
from numpy.typing import NDArray

from unmurk.kernels.compiling import ONE, ZERO, Floats, f32, kernel


@kernel
def mismatch(
    first: int, stop: int, found: Floats, patches: Floats, levels: NDArray[np.uint8], weights: Floats, out: Floats
) -> None:
    """out[t] = Σ weights[level, band, t] · energy[band], for four tests over the eight bands of `differences` and of
    their blurred means."""
    for y in range(first, stop):
        for x in range(levels.shape[1]):
            level = levels[y, x]
            a, b, c, d = ZERO, ZERO, ZERO, ZERO
            luma, blue, red = found[2, y, x], found[3, y, x], found[4, y, x]
            p, q, r = patches[0, y, x], patches[1, y, x], patches[2, y, x]
            energies = found[0, y, x], found[1, y, x], luma * luma, blue * blue, red * red, p * p, q * q, r * r
            for band in range(8):
                a += weights[level, band, 0] * energies[band]
                b += weights[level, band, 1] * energies[band]
                c += weights[level, band, 2] * energies[band]
                d += weights[level, band, 3] * energies[band]
            out[0, y, x], out[1, y, x], out[2, y, x], out[3, y, x] = a, b, c, d


@kernel
def added_variance(
    first: int,
    stop: int,
    tests: tuple[Floats, Floats, Floats, Floats],
    carried: tuple[Floats, Floats],
    detail: Floats,
    noise: tuple[Floats, Floats],
    thresholds: Floats,
    penalties: Floats,
    clip: tuple[f32, f32, f32, f32, f32, f32],
    out: Floats,
) -> None:
    """(2, h, w): the variance that the first three tests and slip add to a prediction, and what the fourth adds."""
    copied, surge, textured, lenience, slip, most_slip = clip
    t0, t1, t2, t3 = thresholds[0], thresholds[1], thresholds[2], thresholds[3]
    p0, p1, p2, p3 = penalties[0], penalties[1], penalties[2], penalties[3]
    for y in range(first, stop):
        a, b, c, d = tests[0][y], tests[1][y], tests[2][y], tests[3][y]
        variance, uneven, own = carried[0][y], carried[1][y], detail[y]
        in_pixels, in_cells, wide, single = noise[0][y], noise[1][y], out[0, y], out[1, y]
        for x in range(len(own)):
            busy = own[x] / (own[x] + f32(4) * in_cells[x])
            renewal = max(copied * (ONE - uneven[x]) * (ONE - uneven[x]), surge)
            allowed = (ONE + f32(0.5) * variance[x] + renewal) * (ONE + (textured - ONE) * busy)
            heed = ONE / (ONE + lenience * busy)
            total = max(a[x] - t0 * allowed, ZERO) * p0 + uneven[x] * slip * own[x] / (
                in_pixels[x] + own[x] / most_slip
            )
            wide[x] = total + max(b[x] * heed - t1 * allowed, ZERO) * p1 + max(c[x] * heed - t2 * allowed, ZERO) * p2
            single[x] = max(d[x] * heed - t3 * allowed, ZERO) * p3
