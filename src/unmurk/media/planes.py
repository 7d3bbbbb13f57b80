"""PyAV's frames to ours, and back. The planes are read and written directly: that is exact, and fastest."""

from functools import lru_cache
from typing import Any

import av
import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from unmurk.filters import resize
from unmurk.frames import Frame, mix_channels
from unmurk.media.pixels import Pixels
from unmurk.media.rgb import fill_rgb, frame_from_rgb

_DITHER_ROWS = 64


def read_planes(picture: av.VideoFrame, pixels: Pixels) -> Frame:
    """`picture` is laid out as `pixels` says."""
    planes = _views(picture, pixels)
    if pixels.layout == "rgb":
        return frame_from_rgb(torch.from_numpy(planes[0]).unflatten(1, (-1, 3)))
    # Torch can do little with unsigned 16-bit numbers.
    dtype = {8: np.uint8, 16: np.float32}.get(pixels.depth, np.int16)
    luma = planes[0].view(np.int16) if dtype is np.int16 else planes[0]
    if pixels.layout == "grey":
        chroma = np.full((2, *pixels.chroma_size), pixels.coding.neutral, dtype)
    else:
        chroma = np.stack(planes[1:3], dtype=dtype, casting="unsafe")
    return Frame(torch.from_numpy(np.ascontiguousarray(luma, dtype))[None], torch.from_numpy(chroma), pixels.coding)


def write_planes(frame: Frame, pixels: Pixels, *, grey: bool) -> av.VideoFrame:
    """A picture laid out and tagged as `pixels` says. With `grey`, its chroma is neutral."""
    picture = av.VideoFrame(pixels.width, pixels.height, pixels.format)
    tag_colours(picture, pixels)
    planes, target = _views(picture, pixels), pixels.coding
    if pixels.layout == "rgb":
        fill_rgb(torch.from_numpy(planes[0]).unflatten(1, (-1, 3)), frame)
        return picture
    if (frame.coding.red, frame.coding.blue) != (target.red, target.blue):
        mixed = mix_channels(target.from_rgb(), frame.rgb())
        frame = Frame(mixed[:1], mixed[1:])
    given, chroma = frame.coding, frame.stored_chroma
    scale = target.luma_span / given.luma_span
    _quantise(frame.stored_luma[0], scale, target.black - scale * given.black, planes[0], pixels.depth)
    if chroma.shape[1:] != pixels.chroma_size:
        chroma = resize(chroma.float(), pixels.chroma_size)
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


def _quantise(values: Tensor, scale: float, offset: float, plane: NDArray[Any], depth: int) -> None:
    """plane = values · scale + offset, dithered, rounded and clipped, in one pass over the memory."""
    if not values.is_floating_point() and (scale, offset) == (1, 0):
        plane[:] = values.cpu().numpy()
        return
    floats, dither = values.detach().float().cpu().numpy(), _dither(plane.shape[1])
    kind = cv2.CV_8U if depth == 8 else cv2.CV_16U
    for top in range(0, len(plane), _DITHER_ROWS):
        strip = plane[top : top + _DITHER_ROWS]
        cv2.addWeighted(floats[top : top + len(strip)], scale, dither[: len(strip)], 1, offset, strip, kind)
        if 8 < depth < 16:
            np.minimum(strip, (1 << depth) - 1, out=strip)


@lru_cache(maxsize=4)
def _dither(width: int) -> NDArray[np.float32]:
    """Against banding: the R2 sequence, which has no coarse pattern. It is too weak to move a whole number."""
    rows, columns = np.ogrid[:_DITHER_ROWS, :width]
    fraction = (0.7548776662 * columns + 0.5698402910 * rows) % 1
    return np.asarray(0.94 * (fraction - 0.5), np.float32)
