"""Resampling and smoothing of stacks of planes, (N, H, W)."""

import numpy as np
from numpy.typing import NDArray

from unmurk.kernels.compiling import TWICE, ZERO, Floats, Plane, f32, kernel
from unmurk.kernels.rows import enlarge_row, shrink_row


@kernel
def mix_rows(planes: Plane, rows: NDArray[np.uint32], weights: Floats, out: Floats) -> None:
    """out[n, y] = Σₖ weights[y, k] · planes[n, rows[y, k]], for an even number of k."""
    for n in range(len(out)):
        for y in range(out.shape[1]):
            total = out[n, y]
            for k in range(0, rows.shape[1], 2):
                one, other = planes[n, rows[y, k]], planes[n, rows[y, k + 1]]
                a, b = weights[y, k], weights[y, k + 1]
                if k:
                    for x in range(len(total)):
                        total[x] += a * f32(one[x]) + b * f32(other[x])
                else:
                    for x in range(len(total)):
                        total[x] = a * f32(one[x]) + b * f32(other[x])


@kernel
def mix_columns(lines: Floats, columns: NDArray[np.uint32], weights: Floats, out: Floats) -> None:
    """The same along (N, W) lines."""
    for n in range(len(out)):
        line, mixed = lines[n], out[n]
        if columns.shape[1] == 2:
            for x in range(len(mixed)):
                mixed[x] = weights[x, 0] * line[columns[x, 0]] + weights[x, 1] * line[columns[x, 1]]
            continue
        for x in range(len(mixed)):
            total = ZERO
            for k in range(columns.shape[1]):
                total += weights[x, k] * line[columns[x, k]]
            mixed[x] = total


@kernel
def halve(planes: Plane, out: Floats) -> None:
    scratch = np.empty(planes.shape[2], f32)
    for n in range(len(out)):
        for y in range(out.shape[1]):
            shrink_row(planes[n], y, TWICE, scratch, out[n, y])


@kernel
def double(planes: Floats, out: Floats) -> None:
    scratch = np.empty(planes.shape[2] + 2, f32)
    for n in range(len(out)):
        for y in range(out.shape[1]):
            enlarge_row(planes[n], y, TWICE, scratch, out[n, y])


@kernel
def _fold(middle: Floats, before: Floats, after: Floats, keep: f32, weight: f32, out: Floats) -> None:
    for x in range(len(out)):
        out[x] = keep * middle[x] + weight * (before[x] + after[x])


@kernel
def _add_pair(before: Floats, after: Floats, weight: f32, out: Floats) -> None:
    for x in range(len(out)):
        out[x] += weight * (before[x] + after[x])


@kernel
def convolve(planes: Floats, taps: Floats, step: int, out: Floats) -> None:
    """A symmetric filter along both axes, given from its middle tap outwards. Past the edge it repeats the edge."""
    _, height, width = planes.shape
    reach = (len(taps) - 1) * step
    padded = np.empty(width + 2 * reach, f32)
    line = padded[reach : reach + width]
    for n in range(len(planes)):
        plane = planes[n]
        for y in range(height):
            _fold(plane[y], plane[max(y - step, 0)], plane[min(y + step, height - 1)], taps[0], taps[1], line)
            for k in range(2, len(taps)):
                _add_pair(plane[max(y - k * step, 0)], plane[min(y + k * step, height - 1)], taps[k], line)
            for x in range(reach):
                padded[x], padded[reach + width + x] = line[0], line[width - 1]
            _fold(line, padded[reach - step :], padded[reach + step :], taps[0], taps[1], out[n, y])
            for k in range(2, len(taps)):
                _add_pair(padded[reach - k * step :], padded[reach + k * step :], taps[k], out[n, y])


@kernel
def warp(images: Floats, flow: Floats, out: Floats) -> None:
    """out[n, c, p] = images[n, c, p + flow[n, :, p]], bilinearly. Past the edge it repeats the edge."""
    count, channels, height, width = images.shape
    corners, shares = np.empty((2, width), np.int32), np.empty((2, width), f32)
    below, beside = np.uint32(width if height > 1 else 0), np.uint32(1 if width > 1 else 0)
    for n in range(count):
        flat = images[n].reshape(channels, -1)
        for y in range(height):
            across, down = flow[n, 0, y], flow[n, 1, y]
            for x in range(width):
                u = min(max(f32(np.int32(x)) + across[x], ZERO), f32(width - 1))
                v = min(max(f32(y) + down[x], ZERO), f32(height - 1))
                # Clamped again as integers, since a NaN would pass through the above.
                left = max(min(np.int32(u), np.int32(width - 2)), np.int32(0))
                top = max(min(np.int32(v), np.int32(height - 2)), np.int32(0))
                corners[0, x], shares[0, x], shares[1, x] = top * np.int32(width) + left, u - f32(left), v - f32(top)
            for c in range(channels):
                plane, moved = flat[c], out[n, c, y]
                for x in range(width):
                    at = np.uint32(corners[0, x])
                    upper = plane[at] + shares[0, x] * (plane[at + beside] - plane[at])
                    lower = plane[at + below] + shares[0, x] * (plane[at + below + beside] - plane[at + below])
                    moved[x] = upper + shares[1, x] * (lower - upper)
