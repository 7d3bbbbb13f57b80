"""Interleaved R'G'B' or grey pictures to frames, and back."""

import cv2
import numpy as np
import torch
from torch import Tensor

from unmurk.filters import resize, strips
from unmurk.frames import Coding, Frame, mix_channels

# 8-bit colour is held in 16-bit planes: exact to 1/128 of a level, in half the memory of floats.
_FINE = Coding(luma_span=255 * 64, neutral=1 << 14, chroma_span=255 * 64)
_STRIP = 1 << 16  # pixels


def white(dtype: torch.dtype) -> float:
    return 1.0 if dtype.is_floating_point else torch.iinfo(dtype).max


def frame_from_rgb(picture: Tensor) -> Frame:
    """From (H, W, 3) or (H, W, 1): uint8, uint16, or floats in [0, 1]."""
    height, width, channels = picture.shape
    if channels == 1:
        luma = picture.permute(2, 0, 1).float().contiguous()
        chroma = luma.new_zeros(2, -(-height // 2), -(-width // 2))
        return Frame(luma, chroma, Coding(luma_span=white(picture.dtype)))
    if picture.is_cpu and picture.dtype == torch.uint8:  # the common case, at which OpenCV is five times faster
        planes = np.empty((3, height, width), np.uint16)
        affine = np.c_[_FINE.from_rgb().numpy() * (_FINE.luma_span / 255), [0, _FINE.neutral, _FINE.neutral]]
        for rows in _strips(picture):
            cv2.split(cv2.transform(picture[rows].numpy().astype(np.uint16), affine), list(planes[:, rows]))
        signed = torch.from_numpy(planes.view(np.int16))
        return Frame(signed[:1], signed[1:], _FINE)
    # The product reads the samples where they lie, whichever way they are interleaved.
    mixed = mix_channels(Coding().from_rgb() / white(picture.dtype), picture.float().permute(2, 0, 1))
    return Frame(mixed[:1], mixed[1:])


def fill_rgb(picture: Tensor, frame: Frame) -> Tensor:
    """Write a frame, clipped, into a picture as `frame_from_rgb` takes them, and return that."""
    coding, top = frame.coding, white(picture.dtype)
    luma, chroma = frame.stored_luma, frame.stored_chroma
    if chroma.shape[1:] != frame.size:
        chroma = resize(chroma.float(), frame.size)
    affine = (coding.stored_to_rgb() if picture.shape[2] == 3 else coding.stored_to_grey()) * top
    affine[:, 3] += 0.0 if picture.is_floating_point() else 0.5  # the copy truncates
    matrix, offset = affine.to(luma.device).split([3, 1], 1)
    for rows in _strips(picture):
        planes = torch.cat([luma[:, rows].float(), chroma[:, rows].float()]).flatten(1)
        for channel, plane in enumerate(torch.addmm(offset, matrix, planes).clamp_(0, top)):
            picture[rows, :, channel] = plane.view(-1, picture.shape[1])
    return picture


def _strips(picture: Tensor) -> list[slice]:
    return strips(picture.shape[0], picture.shape[1], _STRIP, picture.device)
