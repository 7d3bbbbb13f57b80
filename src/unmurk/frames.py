"""What stages read and write: frames as Y'CbCr planes, and clips of them. Light is gamma-encoded throughout."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Protocol

import numpy as np

from unmurk.filters import Size, contiguous, floats, mix_channels, resize, size_of
from unmurk.kernels.compiling import Floats, Plane
from unmurk.kernels.rows import store_row


@dataclass(frozen=True)
class ColourMatrix:
    """What a frame's stored numbers mean. The defaults are BT.709 in floats."""

    red: float = 0.2126  # luma's share of red
    blue: float = 0.0722
    black: float = 0.0  # the stored luma of black
    luma_span: float = 1.0  # from black to white
    neutral: float = 0.0  # the stored chroma of grey
    chroma_span: float = 1.0

    @cached_property
    def from_rgb(self) -> Floats:
        """The (3, 3) matrix from R'G'B' in [0, 1] to luma in [0, 1] and chroma in [-0.5, 0.5]."""
        luma = np.array([self.red, 1 - self.red - self.blue, self.blue])
        red, _, blue = np.eye(3)
        return floats([luma, (blue - luma) / (2 - 2 * self.blue), (red - luma) / (2 - 2 * self.red)])

    @cached_property
    def to_rgb(self) -> Floats:
        return floats(np.linalg.inv(self.from_rgb))

    @cached_property
    def from_stored(self) -> Floats:
        """The (3, 4) matrix from a frame's three stored numbers and 1 to luma and chroma."""
        spans = np.array([self.luma_span, self.chroma_span, self.chroma_span])
        return floats(np.c_[np.diag(1 / spans), -np.array([self.black, self.neutral, self.neutral]) / spans])

    @cached_property
    def stored_to_rgb(self) -> Floats:
        """The (3, 4) matrix from the same to R'G'B'."""
        return self.to_rgb @ self.from_stored

    @cached_property
    def in_floats(self) -> ColourMatrix:
        return ColourMatrix(self.red, self.blue)

    @cached_property
    def in_16_bits(self) -> ColourMatrix:
        """Studio range, which leaves room below black and above white."""
        return ColourMatrix(self.red, self.blue, 16 << 8, 219 << 8, 128 << 8, 224 << 8)


BT709_FLOATS = ColourMatrix()


@dataclass(frozen=True)
class Frame:
    """One picture, kept as it was stored so that a window of frames is small. Treat the planes as read-only.

    They are contiguous, and both uint8, uint16 or float32. Along each axis the chroma has the luma's size, or half of
    it rounded up.
    """

    stored_luma: Plane  # (1, H, W)
    stored_chroma: Plane  # (2, h, w)
    matrix: ColourMatrix = BT709_FLOATS
    time: Fraction = Fraction(0)  # seconds
    duration: Fraction = Fraction(0)

    def __post_init__(self) -> None:
        # Kernels rely on both, and check no bounds.
        sides = zip(size_of(self.stored_chroma), self.size, strict=True)
        assert all(chroma in (luma, -(-luma // 2)) for chroma, luma in sides)
        for name in ("stored_luma", "stored_chroma"):
            object.__setattr__(self, name, contiguous(getattr(self, name)))

    @classmethod
    def from_rgb(cls, rgb: Floats) -> Frame:
        """A frame with full-size chroma, from (3, H, W) floats in [0, 1]."""
        planes = mix_channels(BT709_FLOATS.from_rgb, rgb)
        return cls(planes[:1], planes[1:])

    @property
    def size(self) -> Size:
        return size_of(self.stored_luma)

    @property
    def subsampling(self) -> tuple[int, int]:
        """Luma's rows and columns to one of chroma's."""
        (rows, columns), (height, width) = size_of(self.stored_chroma), self.size
        return 1 + (rows < height), 1 + (columns < width)

    @property
    def nbytes(self) -> int:
        return self.stored_luma.nbytes + self.stored_chroma.nbytes

    def luma(self, size: Size | None = None) -> Floats:
        """A new (1, H, W) array: black is 0 and white 1. Noise below black is not clipped."""
        return _decode(self.stored_luma, size, self.matrix.black, self.matrix.luma_span)

    def chroma(self, size: Size | None = None) -> Floats:
        """A new (2, h, w) array in [-0.5, 0.5]."""
        return _decode(self.stored_chroma, size, self.matrix.neutral, self.matrix.chroma_span)

    def rgb(self, size: Size | None = None) -> Floats:
        """(3, height, width) R'G'B', nominally in [0, 1] but not clipped, at `size` or else at full size."""
        return mix_channels(self.matrix.to_rgb, np.concatenate([self.luma(size), self.chroma(size or self.size)]))

    def with_planes(self, luma: Floats, chroma: Floats) -> Frame:
        """This moment with another picture, given as `luma()` and `chroma()` return theirs. Writers clip it."""
        return replace(self, stored_luma=luma, stored_chroma=chroma, matrix=self.matrix.in_floats)

    def with_rgb(self, rgb: Floats) -> Frame:
        """The same, given as (3, H, W) R'G'B'."""
        planes = mix_channels(self.matrix.from_rgb, rgb)
        return self.with_planes(planes[:1], resize(planes[1:], size_of(self.stored_chroma)))

    def like(self, other: Frame) -> Frame:
        """This picture in planes as `other.blank()` has them, which for most is half the memory of floats."""
        result = other.blank()
        planes = (self.luma(), result.stored_luma), (self.chroma(), result.stored_chroma)
        for (values, stored), store in zip(planes, result.storing(), strict=True):
            store_row(values.ravel(), store, stored.ravel())
        return result

    def blank(self) -> Frame:
        """This moment with new planes for a kernel's result: floats if these are, or else 16 bits."""
        exact = self.stored_luma.dtype == np.float32
        dtype, matrix = (np.float32, self.matrix.in_floats) if exact else (np.uint16, self.matrix.in_16_bits)
        luma, chroma = np.empty(self.stored_luma.shape, dtype), np.empty(self.stored_chroma.shape, dtype)
        return replace(self, stored_luma=luma, stored_chroma=chroma, matrix=matrix)

    def reading(self) -> Floats:
        """(2, 2): the scale and the offset that take the stored luma, and chroma, to what `luma` and `chroma` give."""
        return self.matrix.from_stored[[[0], [1]], [[0, 3], [1, 3]]]

    def storing(self) -> Floats:
        """(2, 4): what `store_row` needs to put luma, and chroma, into these planes."""
        matrix, exact = self.matrix, self.stored_luma.dtype == np.float32
        half, limits = (0, (-1e6, 1e6)) if exact else (0.5, (0, np.iinfo(self.stored_luma.dtype).max))
        levels = (matrix.luma_span, matrix.black), (matrix.chroma_span, matrix.neutral)
        return floats([(span, zero + half, *limits) for span, zero in levels])

    def cropped(self, top: int, left: int, height: int, width: int) -> Frame:
        """As much of a rectangle as lies inside the frame. `top` and `left` must be even."""
        down, across = self.subsampling
        chroma = self.stored_chroma[:, top // down :, left // across :][:, : -(-height // down), : -(-width // across)]
        return replace(
            self, stored_luma=self.stored_luma[:, top : top + height, left : left + width], stored_chroma=chroma
        )


class Clip(Protocol):
    """Frames of one size and matrix, which can be read from anywhere, any number of times, from several threads."""

    @property
    def rate(self) -> float:
        """Mean frames a second."""

    @property
    def size(self) -> Size: ...

    def __len__(self) -> int: ...

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        """Frames `start` to `stop` - 1. `stop` may be past the end."""

    def key_frames(self) -> Sequence[int]:
        """The frames at which reading can start at no extra cost."""


def key_frame_before(clip: Clip, number: int) -> int:
    keys = clip.key_frames()
    return keys[place - 1] if (place := bisect_right(keys, number)) else 0


@dataclass(frozen=True)
class FrameList:
    """A clip in memory."""

    items: list[Frame]
    rate: float = 30.0

    @property
    def size(self) -> Size:
        return self.items[0].size

    def __len__(self) -> int:
        return len(self.items)

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        return iter(self.items[start:stop])

    def key_frames(self) -> Sequence[int]:
        return range(len(self))


def _decode(stored: Plane, size: Size | None, zero: float, span: float) -> Floats:
    values = np.subtract(stored if size is None else resize(stored, size), zero, dtype=np.float32)
    values *= 1 / span
    return values
