"""Resampling and smoothing of (..., H, W) arrays. Results are float32."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from unmurk.kernels import filters as kernels
from unmurk.kernels.compiling import Floats, Plane

type Size = tuple[int, int]  # height, width


def floats(values: ArrayLike) -> Floats:
    """As kernels take them. Any other type, layout or flag would be compiled for apart."""
    return contiguous(values, np.float32)


def contiguous(values: ArrayLike, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """And writable. `np.require` takes ten times as long to find that there is nothing to do."""
    array = np.asarray(values, dtype, order="C")
    return array if array.flags.writeable else array.copy()


def size_of(image: NDArray[Any]) -> Size:
    return image.shape[-2], image.shape[-1]


def resize(image: Plane, size: Size) -> Floats:
    """Shrink to the means of equal areas, or enlarge bilinearly. Floats of that size already are not copied."""
    (height, width), lead = size_of(image), image.shape[:-2]
    if (height, width) == size:
        return floats(image)
    planes = contiguous(image, None if image.dtype.char in "BH" else np.float32)
    planes = planes.reshape(-1, height, width)
    if (height, width) == (2 * size[0], 2 * size[1]):
        kernels.halve(planes, result := np.empty((len(planes), *size), np.float32))
    elif size == (2 * height, 2 * width):
        kernels.double(floats(planes), result := np.empty((len(planes), *size), np.float32))
    elif size[0] < height:  # whole rows are many times cheaper to mix, so columns are mixed where there are fewest
        result = _mix_columns(_mix_rows(planes, size[0]), size[1])
    else:
        result = _mix_rows(_mix_columns(floats(planes), size[1]), size[0])
    return result.reshape(*lead, *size)


def halve(image: Plane) -> Floats:
    return resize(image, (max(1, image.shape[-2] // 2), max(1, image.shape[-1] // 2)))


def double(image: Floats) -> Floats:
    return resize(image, (2 * image.shape[-2], 2 * image.shape[-1]))


def smooth(image: Floats, passes: int = 1, step: int = 1) -> Floats:
    """Binomial blur: `passes` times [1, 2, 1] / 4 along each axis, with taps `step` apart.

    Its standard deviation is step · √(passes / 2).
    """
    planes = floats(image).reshape(-1, *size_of(image))
    kernels.convolve(planes, _binomial(passes), step, result := np.empty_like(planes))
    return result.reshape(image.shape)


def weighted_smooth(image: Floats, weight: Floats, passes: int = 1, step: int = 1, prior: float = 1e-6) -> Floats:
    """`smooth` in which each pixel counts by its weight, and 0 counts everywhere by `prior`."""
    return smooth(image * weight, passes, step) / (smooth(weight, passes, step) + np.float32(prior))


def warp(image: Floats, flow: Floats) -> Floats:
    """result[p] = image[p + flow[p]], for (..., C, H, W) and a (..., 2, H, W) flow, x then y in pixels."""
    images, flows = (floats(one).reshape(-1, *one.shape[-3:]) for one in (image, flow))
    assert flows.shape == (len(images), 2, *size_of(image))
    kernels.warp(images, flows, result := np.empty_like(images))
    return result.reshape(image.shape)


def inside(flow: Floats) -> Floats:
    """(..., 1, H, W): 1 where a (..., 2, H, W) flow points into the picture."""
    height, width = size_of(flow)
    x = abs(flow[..., :1, :, :] + (np.arange(width, dtype=np.float32) - (width - 1) / 2))
    y = abs(flow[..., 1:, :, :] + (np.arange(height, dtype=np.float32) - (height - 1) / 2)[:, None])
    return floats((x < width / 2) & (y < height / 2))


def resize_flow(flow: Floats, size: Size) -> Floats:
    """A (..., 2, h, w) flow at another size, in pixels of that size."""
    return resize(flow, size) * floats([size[1] / flow.shape[-1], size[0] / flow.shape[-2]])[:, None, None]


def pad_edges[A: NDArray[Any]](image: A, left: int, right: int, top: int, bottom: int) -> A:
    """Repeat the outermost pixels."""
    if not (left or right or top or bottom):
        return image
    return np.pad(image, [(0, 0)] * (image.ndim - 2) + [(top, bottom), (left, right)], "edge")  # type: ignore[return-value]


def mix_channels(matrix: ArrayLike, image: Floats) -> Floats:
    """Multiply each pixel of (..., C, H, W) by a (C', C) matrix."""
    # Not a matrix product, since the BLAS library would start threads that spin.
    return floats(np.einsum("ij,...jyx->...iyx", floats(matrix), image))


def lerp(start: Any, end: Any, share: Any) -> Any:
    return start + share * (end - start)


def ramp(value: Any, low: float, high: float) -> Any:
    """0 up to `low`, 1 from `high`, and a line between."""
    return np.clip((value - low) / (high - low), 0, 1)


def median(values: NDArray[Any], default: float = 0) -> float:
    """The lower median, at a fifth of the cost of NumPy's for a small array."""
    middle = (values.size - 1) // 2
    return float(np.partition(values, middle, None)[middle]) if values.size else default


def _mix_rows(planes: Plane, height: int) -> Floats:
    if planes.shape[1] == height:
        return floats(planes)
    result = np.empty((len(planes), height, planes.shape[2]), np.float32)
    kernels.mix_rows(planes, *taps(planes.shape[1], height), result)
    return result


def _mix_columns(planes: Floats, width: int) -> Floats:
    if planes.shape[2] == width:
        return planes
    result = np.empty((*planes.shape[:2], width), np.float32)
    kernels.mix_columns(planes.reshape(-1, planes.shape[2]), *taps(planes.shape[2], width), result.reshape(-1, width))
    return result


@lru_cache(maxsize=256)
def taps(have: int, want: int) -> tuple[NDArray[np.uint32], Floats]:
    """For each of `want` samples along an axis, an even number of places among `have`, and their weights."""
    if want >= have:
        centres = ((np.arange(want) + 0.5) * (have / want) - 0.5).clip(0, have - 1)
        places, weights = np.c_[np.floor(centres), np.ceil(centres)], np.c_[1 - centres % 1, centres % 1]
    else:
        edges = np.arange(want + 1)[:, None] * have  # in 1 / want of a sample
        count = have // want + 2 * bool(have % want)
        places = edges[:-1] // want + np.arange(count + count % 2)
        overlap = np.minimum((places + 1) * want, edges[1:]) - np.maximum(places * want, edges[:-1])
        weights = overlap.clip(0) / have
    return np.ascontiguousarray(places.clip(0, have - 1), np.uint32), floats(weights)


@lru_cache
def _binomial(passes: int) -> Floats:
    return floats([math.comb(2 * passes, passes + k) / 4**passes for k in range(passes + 1)])
