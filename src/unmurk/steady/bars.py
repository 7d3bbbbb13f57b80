"""Black bars around a picture, which must neither be measured nor changed."""

import torch
from torch import Tensor

from unmurk.frames import Frame

_BLACK = 0.02
_STRIDE = 16


def find_bars(frame: Frame) -> Tensor:
    """The (4,) thicknesses in pixels of the top, bottom, left and right bars.

    Bars come in pairs and end sharply, which tells them from black water or a night sky.
    """
    luma, black = frame.stored_luma[0], frame.coding.black + _BLACK * frame.coding.luma_span
    stride = max(1, min(_STRIDE, min(frame.size) // _STRIDE))
    if min((edge[::stride].float() > black).float().mean().item() for edge in (luma[0], luma[:, 0])) > 0.5:
        return torch.zeros(4, dtype=torch.long, device=luma.device)  # the usual case, found without reading the rest
    rows, columns = (luma[:, ::stride].float() > black), (luma[::stride].float() > black)
    return torch.cat([_pair(rows.float().mean(1)), _pair(columns.float().mean(0))])


def _pair(lit: Tensor) -> Tensor:
    """The bars at both ends, from the share of each line that is not black."""
    shares = torch.stack([lit, lit.flip(0)]) / (lit.max() + 1e-6)
    first = (shares > 0.5).float().argmax(1)
    just_outside = shares.gather(1, (first[:, None] - 3).clamp_min(0))
    return first * (just_outside < 0.1).all()


def picture_area(bars: list[int], size: tuple[int, int], scaled: tuple[int, int]) -> tuple[slice, slice]:
    """The rows and columns that hold no bar at all, in a copy of size `scaled` of a frame of size `size`."""
    spans = []
    for before, after, full, small in zip(bars[::2], bars[1::2], size, scaled, strict=True):
        start, stop = -(-before * small // full), (full - after) * small // full
        spans.append(slice(start, stop) if stop > start else slice(0, small))
    return spans[0], spans[1]


def keep_bars(restored: Frame, original: Frame, bars: list[int]) -> Frame:
    """`restored`, whose planes are floats of its own, with the bars of `original` written back into them."""
    if any(bars):
        for plane, old in (restored.stored_luma, original.luma()), (restored.stored_chroma, original.chroma()):
            rows, columns = picture_area(bars, original.size, (plane.shape[1], plane.shape[2]))
            old[:, rows, columns] = plane[:, rows, columns]
            plane.copy_(old)
    return restored
