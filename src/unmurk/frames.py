"""What methods read and write: frames as Y'CbCr planes, and clips of them. Light is gamma-encoded throughout."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Protocol

import torch
from torch import Tensor

from unmurk.filters import resize


@dataclass(frozen=True)
class Coding:
    """What a frame's stored numbers mean. The defaults are BT.709 in floats."""

    red: float = 0.2126  # luma's share of red
    blue: float = 0.0722
    black: float = 0.0  # the stored luma of black
    luma_span: float = 1.0  # from black to white
    neutral: float = 0.0  # the stored chroma of grey
    chroma_span: float = 1.0

    def from_rgb(self) -> Tensor:
        """The (3, 3) matrix from R'G'B' in [0, 1] to luma in [0, 1] and chroma in [-0.5, 0.5]."""
        luma = torch.tensor([self.red, 1 - self.red - self.blue, self.blue])
        red, _, blue = torch.eye(3)
        return torch.stack([luma, (blue - luma) / (2 - 2 * self.blue), (red - luma) / (2 - 2 * self.red)])

    def to_rgb(self) -> Tensor:
        return self.from_rgb().inverse()

    def stored_to_rgb(self) -> Tensor:
        """The (3, 4) matrix from a frame's three stored numbers and 1 to R'G'B'."""
        return self._from_stored(self.to_rgb())

    def stored_to_grey(self) -> Tensor:
        """The (1, 4) matrix from the same to luma."""
        return self._from_stored(torch.eye(1, 3))

    def _from_stored(self, mix: Tensor) -> Tensor:
        matrix = mix / torch.tensor([self.luma_span, self.chroma_span, self.chroma_span])
        return torch.cat([matrix, -matrix @ matrix.new_tensor([[self.black], [self.neutral], [self.neutral]])], 1)


@dataclass(frozen=True)
class Frame:
    """One picture, kept as it was stored so that a window of frames is small. Treat the planes as read-only.

    Along each axis the chroma has the luma's size, or half of it rounded up.
    """

    stored_luma: Tensor  # (1, H, W), integer or float
    stored_chroma: Tensor  # (2, h, w)
    coding: Coding = Coding()
    time: Fraction = Fraction(0)  # seconds
    duration: Fraction = Fraction(0)

    @classmethod
    def from_rgb(cls, rgb: Tensor) -> Frame:
        """A frame with full-size chroma, from (3, H, W) floats in [0, 1]."""
        planes = mix_channels(Coding().from_rgb(), rgb)
        return cls(planes[:1], planes[1:])

    @property
    def size(self) -> tuple[int, int]:
        """(height, width)"""
        return self.stored_luma.shape[1], self.stored_luma.shape[2]

    def luma(self) -> Tensor:
        """A new (1, H, W) float32 tensor: black is 0 and white 1. Noise below black is not clipped."""
        return _decode(self.stored_luma, self.coding.black, self.coding.luma_span)

    def chroma(self) -> Tensor:
        """A new (2, h, w) float32 tensor in [-0.5, 0.5]."""
        return _decode(self.stored_chroma, self.coding.neutral, self.coding.chroma_span)

    def rgb(self, size: tuple[int, int] | None = None) -> Tensor:
        """(3, height, width) R'G'B', nominally in [0, 1] but not clipped, at `size` or else at full size."""
        planes = [resize(plane, size or self.size) for plane in (self.luma(), self.chroma())]
        return mix_channels(self.coding.to_rgb(), torch.cat(planes))

    def with_planes(self, luma: Tensor, chroma: Tensor) -> Frame:
        """This moment with another picture, given as `luma()` and `chroma()` return theirs. Writers clip it."""
        return replace(self, stored_luma=luma, stored_chroma=chroma, coding=Coding(self.coding.red, self.coding.blue))

    def cropped(self, top: int, left: int, height: int, width: int) -> Frame:
        """As much of a rectangle as lies inside the frame. `top` and `left` must be even."""
        down, across = (1 + (have < side) for have, side in zip(self.stored_chroma.shape[1:], self.size, strict=True))
        chroma = self.stored_chroma[:, top // down :, left // across :][:, : -(-height // down), : -(-width // across)]
        return replace(
            self, stored_luma=self.stored_luma[:, top : top + height, left : left + width], stored_chroma=chroma
        )

    def compact(self) -> Frame:
        """For holding many: a decoder's luma is a view, which would keep its whole padded picture alive."""
        return replace(self, stored_luma=self.stored_luma.clone())

    def to(self, device: torch.device) -> Frame:
        return replace(self, stored_luma=self.stored_luma.to(device), stored_chroma=self.stored_chroma.to(device))


class Clip(Protocol):
    """Frames of one size and coding, which can be read from anywhere, any number of times, from several threads."""

    @property
    def rate(self) -> float:
        """Mean frames a second."""

    @property
    def size(self) -> tuple[int, int]:
        """(height, width)"""

    def __len__(self) -> int:
        """The number of frames. A damaged file may yield fewer."""

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        """Frames `start` to `stop` - 1, on whatever device they lie. `stop` may be past the end."""


@dataclass(frozen=True)
class FrameList:
    """A clip in memory."""

    items: list[Frame]
    rate: float = 30.0

    @property
    def size(self) -> tuple[int, int]:
        return self.items[0].size

    def __len__(self) -> int:
        return len(self.items)

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        return iter(self.items[start:stop])


def _decode(stored: Tensor, zero: float, span: float) -> Tensor:
    return stored.to(torch.float32, copy=True).sub_(zero).mul_(1 / span)


def mix_channels(matrix: Tensor, image: Tensor) -> Tensor:
    """Multiply each pixel of (..., C, H, W) by a (C', C) matrix."""
    return torch.unflatten(matrix.to(image) @ image.flatten(-2), -1, image.shape[-2:])
