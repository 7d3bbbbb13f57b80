"""Footage as a screen shows it, for comparing: upright, with square pixels and BT.709's colours."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unmurk.filters import floats, mix_channels
from unmurk.frames import Frame
from unmurk.media.footage import Footage
from unmurk.media.pixels import BT2020
from unmurk.media.rgb import fill_rgb

_FROM_BT2020 = floats([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
_GAMMA = 2.4


@dataclass(frozen=True)
class View:
    """A `Clip`."""

    footage: Footage
    size: tuple[int, int]

    @classmethod
    def of(cls, footage: Footage) -> Self:
        pixels = footage.pixels
        size = pixels.height, round(pixels.width * (pixels.aspect or 1))
        upright = footage.stored_as(replace(pixels, orientation=None))
        return cls(upright, pixels.orientation.turn_size(size) if pixels.orientation else size)

    @property
    def rate(self) -> float:
        return self.footage.rate

    def __len__(self) -> int:
        return len(self.footage)

    def key_frames(self) -> Sequence[int]:
        return self.footage.key_frames()

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        for frame in self.footage.frames(start, stop):
            if self.footage.pixels.primaries == BT2020:
                light = mix_channels(_FROM_BT2020, frame.rgb(self.size).clip(0) ** _GAMMA)
                yield Frame.from_rgb(light.clip(0, 1) ** (1 / _GAMMA))
            elif frame.size != self.size:
                yield frame.with_planes(frame.luma(self.size), frame.chroma(self.size))
            else:
                yield frame

    def frame(self, number: int) -> Frame:
        return next(self.frames(number, number + 1))


def side_by_side(left: Frame, right: Frame) -> Frame:
    """Two frames of one size as one. An odd last row or column is dropped, since 4:2:0 cannot hold it."""
    height, width = (side // 2 * 2 for side in left.size)
    left, right = left.cropped(0, 0, height, width), right.cropped(0, 0, height, width)
    if (left.matrix, left.stored_chroma.shape) != (right.matrix, right.stored_chroma.shape):
        left, right = Frame.from_rgb(left.rgb()), Frame.from_rgb(right.rgb())
    luma, chroma = (left.stored_luma, right.stored_luma), (left.stored_chroma, right.stored_chroma)
    return replace(left, stored_luma=np.concatenate(luma, 2), stored_chroma=np.concatenate(chroma, 2))


def levels(frame: Frame) -> NDArray[np.uint8]:
    """(H, W, 3) of 8-bit R'G'B'."""
    return fill_rgb(np.empty((*frame.size, 3), np.uint8), frame)
