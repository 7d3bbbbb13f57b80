"""Interleaved R'G'B' or grey pictures to frames, and back."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from unmurk.filters import contiguous, floats
from unmurk.frames import BT709_FLOATS, ColourMatrix, Frame
from unmurk.kernels import pixels as kernels

_KERNEL_TYPES = np.uint8, np.uint16, np.float32


def white(dtype: DTypeLike) -> float:
    return 1.0 if np.issubdtype(dtype, np.floating) else np.iinfo(np.dtype(dtype).name).max


def frame_from_rgb(picture: NDArray[Any]) -> Frame:
    """From (H, W, 3) or (H, W, 1): uint8, uint16, or floats in [0, 1]."""
    (height, width, channels), top = picture.shape, white(picture.dtype)
    if channels == 1:
        chroma = np.zeros((2, -(-height // 2), -(-width // 2)), np.float32)
        return Frame(floats(picture[None, ..., 0]), chroma, ColourMatrix(luma_span=top))
    # 8-bit colour is held in 16-bit planes: exact to 1/200 of a level, in half the memory of floats.
    dtype, matrix = (np.uint16, BT709_FLOATS.in_16_bits) if picture.dtype == np.uint8 else (np.float32, BT709_FLOATS)
    frame = Frame(np.empty((1, height, width), dtype), np.empty((2, height, width), dtype), matrix)
    rows = contiguous(picture, None if picture.dtype in _KERNEL_TYPES else np.float32).reshape(height, -1)
    kernels.from_rgb(rows, matrix.from_rgb / top, frame.storing(), frame.stored_luma[0], frame.stored_chroma)
    return frame


def fill_rgb[Picture: NDArray[Any]](picture: Picture, frame: Frame) -> Picture:
    """Write a frame, clipped, into a picture as `frame_from_rgb` takes them, and return that."""
    assert picture.shape[:2] == frame.size
    top, half = white(picture.dtype), 0 if np.issubdtype(picture.dtype, np.floating) else 0.5  # storing truncates
    if picture.shape[2] == 1:
        picture[..., 0] = (frame.luma()[0] * top + half).clip(0, top)
        return picture
    direct = picture.dtype in _KERNEL_TYPES and picture.flags.c_contiguous
    target = picture if direct else np.empty(picture.shape, np.float32)
    luma, chroma, store = frame.stored_luma[0], floats(frame.stored_chroma), floats([top, half, 0, top])
    kernels.to_rgb(luma, chroma, frame.subsampling[0], frame.matrix.stored_to_rgb, store, target.reshape(len(luma), -1))
    if not direct:
        picture[:] = target
    return picture
