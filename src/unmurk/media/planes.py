"""PyAV's frames to ours, and back. The planes are read and written directly: that is exact, and fastest."""

from functools import lru_cache
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from unmurk.filters import floats, mix_channels, resize, size_of
from unmurk.frames import Frame
from unmurk.kernels import pixels as kernels
from unmurk.kernels.compiling import Floats, Plane
from unmurk.media.pixels import Pixels
from unmurk.media.rgb import fill_rgb, frame_from_rgb

_DITHER_ROWS = 64


def read_planes(picture: av.VideoFrame, pixels: Pixels) -> Frame:
    """`picture` is laid out as `pixels` says."""
    planes = _views(picture, pixels)
    if pixels.layout == "rgb":
        return frame_from_rgb(planes[0].reshape(pixels.height, -1, 3))
    if pixels.layout == "grey":
        chroma = np.full((2, *pixels.chroma_size), pixels.colour_matrix.neutral, planes[0].dtype)
    else:
        chroma = np.stack(planes[1:3])
    # A copy, since a view would keep the decoder's whole padded picture alive.
    return Frame(planes[0][None].copy(), chroma, pixels.colour_matrix)


def write_planes(frame: Frame, pixels: Pixels, *, grey: bool) -> av.VideoFrame:
    """A picture laid out and tagged as `pixels` says. With `grey`, its chroma is neutral."""
    picture = av.VideoFrame(pixels.width, pixels.height, pixels.format)
    tag_colours(picture, pixels)
    planes, target = _views(picture, pixels), pixels.colour_matrix
    if pixels.layout == "rgb":
        fill_rgb(planes[0].reshape(pixels.height, -1, 3, copy=False), frame)
        return picture
    if (frame.matrix.red, frame.matrix.blue) != (target.red, target.blue):
        mixed = mix_channels(target.from_rgb, frame.rgb())
        frame = Frame(mixed[:1], mixed[1:])
    given, chroma = frame.matrix, frame.stored_chroma
    scale = target.luma_span / given.luma_span
    _quantise(frame.stored_luma[0], scale, target.black - scale * given.black, planes[0], pixels.depth)
    if size_of(chroma) != pixels.chroma_size:
        chroma = resize(chroma, pixels.chroma_size)
    scale = 0 if grey else target.chroma_span / given.chroma_span
    for values, plane in zip(chroma, planes[1:], strict=False):
        _quantise(values, scale, target.neutral - scale * given.neutral, plane, pixels.depth)
    return picture


def tag_colours(target: av.VideoFrame | av.VideoCodecContext, pixels: Pixels) -> None:
    target.colorspace = 0 if pixels.layout == "rgb" else pixels.matrix
    target.color_primaries, target.color_trc, target.color_range = pixels.primaries, pixels.transfer, pixels.range


def _views(picture: av.VideoFrame, pixels: Pixels) -> list[NDArray[Any]]:
    dtype, samples = np.uint8 if pixels.depth == 8 else np.uint16, 3 if pixels.layout == "rgb" else 1
    views = []
    for plane in picture.planes:
        rows = np.frombuffer(memoryview(plane), dtype).reshape(plane.height, -1)[:, : plane.width * samples]
        views.append(rows if plane.line_size > 0 else rows[::-1].copy())  # AVI stores raw rows bottom up
    return views


def _quantise(values: Plane, scale: float, offset: float, plane: NDArray[Any], depth: int) -> None:
    """plane = values · scale + offset, dithered, rounded and clipped, in one pass over the memory."""
    if values.dtype == plane.dtype and (scale, offset) == (1, 0):
        plane[:] = values
        return
    assert values.shape == plane.shape
    # With their padding the rows are contiguous, which the kernel needs to be vectorised.
    rows = np.lib.stride_tricks.as_strided(plane, (len(plane), plane.strides[0] // plane.itemsize))
    kernels.quantise(values, floats([scale, offset + 0.5, 0, (1 << depth) - 1]), _dither(plane.shape[1]), rows)


@lru_cache(maxsize=4)
def _dither(width: int) -> Floats:
    """Against banding: the R2 sequence, which has no coarse pattern. It is too weak to move a whole number."""
    rows, columns = np.ogrid[:_DITHER_ROWS, :width]
    fraction = (0.7548776662 * columns + 0.5698402910 * rows) % 1
    return np.asarray(0.94 * (fraction - 0.5), np.float32)
