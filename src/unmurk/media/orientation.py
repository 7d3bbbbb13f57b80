"""The eight ways in which a stored picture can be turned or mirrored for display."""

from dataclasses import dataclass, replace

import numpy as np

from unmurk.frames import Frame
from unmurk.kernels.compiling import Plane

_ONE = 1 << 16


@dataclass(frozen=True)
class Orientation:
    """Applied in this order."""

    transpose: bool = False
    mirror: bool = False  # left to right
    flip: bool = False  # top to bottom

    @classmethod
    def from_matrix(cls, matrix: tuple[int, ...]) -> Orientation | None:
        """From a display matrix, which takes (x, y) to (ax + cy, bx + dy). None if it is upright."""
        a, b, _, c, d = matrix[:5]
        turn = cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)
        return None if turn == cls() else turn

    @classmethod
    def from_exif(cls, code: object) -> Orientation | None:
        if not isinstance(code, int) or not 2 <= code <= 8:
            return None
        return cls(code >= 5, code in (2, 3, 6, 7), code in (3, 4, 7, 8))

    @property
    def matrix(self) -> tuple[int, ...]:
        x, y = -_ONE if self.mirror else _ONE, -_ONE if self.flip else _ONE
        a, b, c, d = (0, y, x, 0) if self.transpose else (x, 0, 0, y)
        return a, b, 0, c, d, 0, 0, 0, 1 << 30

    @property
    def inverse(self) -> Orientation:
        return Orientation(True, self.flip, self.mirror) if self.transpose else self

    def turn_size(self, size: tuple[int, int]) -> tuple[int, int]:
        return (size[1], size[0]) if self.transpose else size

    def turn_planes(self, planes: Plane) -> Plane:
        axes = [-1] * self.mirror + [-2] * self.flip
        return np.flip(planes.mT if self.transpose else planes, tuple(axes))

    def turn(self, frame: Frame) -> Frame:
        luma, chroma = self.turn_planes(frame.stored_luma), self.turn_planes(frame.stored_chroma)
        return replace(frame, stored_luma=luma, stored_chroma=chroma)
