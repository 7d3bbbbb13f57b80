"""Interleaved R'G'B' or grey pictures to frames, and back."""

import torch
from torch import Tensor

from unmurk.filters import resize
from unmurk.frames import Coding, Frame

# 8-bit colour is held in 16-bit planes: exact to 1/128 of a level, in half the memory of floats.
_FINE = Coding(luma_span=255 * 64, chroma_span=255 * 64)
_STRIP = 1 << 15  # pixels at a time, to stay in the cache


def white(dtype: torch.dtype) -> float:
    return 1.0 if dtype.is_floating_point else torch.iinfo(dtype).max


def frame_from_rgb(picture: Tensor) -> Frame:
    """From (H, W, 3) or (H, W, 1): uint8, uint16, or floats in [0, 1]."""
    height, width, channels = picture.shape
    if channels == 1:
        luma = picture.permute(2, 0, 1).float().contiguous()
        chroma = luma.new_zeros(2, -(-height // 2), -(-width // 2))
        return Frame(luma, chroma, Coding(luma_span=white(picture.dtype)))
    coding, dtype = (_FINE, torch.int16) if picture.dtype == torch.uint8 else (Coding(), torch.float32)
    matrix = (coding.from_rgb() * (coding.luma_span / white(picture.dtype))).to(picture.device)
    planes = picture.new_empty((3, height, width), dtype=dtype)
    for rows in _strips(picture):
        mixed = matrix @ picture[rows].flatten(0, 1).float().T
        planes[:, rows] = (mixed if dtype.is_floating_point else mixed.round_()).view(3, -1, width)
    return Frame(planes[:1], planes[1:], coding)


def fill_rgb(picture: Tensor, frame: Frame) -> Tensor:
    """Write a frame, clipped, into a picture as `frame_from_rgb` takes them, and return that."""
    coding, top, device = frame.coding, white(picture.dtype), frame.stored_luma.device
    luma, chroma = frame.stored_luma, frame.stored_chroma
    if chroma.shape[1:] != frame.size:
        chroma = resize(chroma.float(), frame.size)
    mix = coding.to_rgb() if picture.shape[2] == 3 else torch.eye(1, 3)
    matrix = mix * top / torch.tensor([coding.luma_span, coding.chroma_span, coding.chroma_span])
    offset = -matrix @ torch.tensor([coding.black, coding.neutral, coding.neutral], dtype=torch.float32)
    offset += 0.0 if picture.dtype.is_floating_point else 0.5  # the copy truncates
    matrix, offset = matrix.to(device), offset[:, None].to(device)
    for rows in _strips(picture):
        planes = torch.cat([luma[:, rows].float(), chroma[:, rows].float()]).flatten(1)
        mixed = torch.addmm(offset, matrix, planes).clamp_(0, top)
        for channel, plane in enumerate(mixed):
            picture[rows, :, channel] = plane.view(-1, picture.shape[1])
    return picture


def _strips(picture: Tensor) -> list[slice]:
    height, width, _ = picture.shape
    rows = max(1, _STRIP // width) if picture.is_cpu else height
    return [slice(top, top + rows) for top in range(0, height, rows)]
