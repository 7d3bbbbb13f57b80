"""A look-up table of R'G'B' colours, and a clip seen through one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unmurk.filters import Size, floats
from unmurk.frames import Clip, Frame
from unmurk.kernels import lut as kernels
from unmurk.kernels.compiling import Floats

_GREYS = np.linspace(-0.125, 1.125, 10 * 1024 + 1)  # studio range has room below black and above white


def identity_table(size: int) -> Floats:
    return floats(np.moveaxis(np.indices((size,) * 3)[::-1], 0, -1) / (size - 1))


@dataclass(frozen=True)
class Lut:
    """Each channel goes through its curve to a place in the table. Beyond its domain a curve is flat."""

    domains: Floats  # (3, 2)
    curves: Floats  # (3, M), in steps of the table
    table: Floats  # (blue, green, red, 3)

    @classmethod
    def of(cls, table: Floats) -> Lut:
        """A table that spans 0 to 1."""
        return cls(floats([[0, 1]] * 3), floats([[0, len(table) - 1]] * 3), floats(table))

    def __call__(self, rgb: Floats) -> Floats:
        """Of (3, ...) colours."""
        result = np.array(rgb, np.float32, order="C")
        kernels.look_up_colours(result.reshape(3, -1), self.domains, self.curves, self.table)
        return result

    def applied(self, frame: Frame) -> Frame:
        matrix, result = frame.matrix, frame.blank()
        kernels.look_up_frame(
            frame.stored_luma[0],
            frame.stored_chroma,
            frame.subsampling[0],
            matrix.stored_to_rgb,
            (self.domains, self.curves, self.table),
            (floats(matrix.black + matrix.luma_span * _GREYS[[0, -1]]), matrix.from_rgb[0] @ self._greys),
            matrix.from_rgb,
            result.storing(),
            result.stored_luma[0],
            result.stored_chroma,
        )
        return result

    @cached_property
    def _greys(self) -> Floats:
        return self(floats([_GREYS] * 3))


@dataclass(frozen=True)
class Converted:
    """A `Clip` whose frames have been through a LUT."""

    clip: Clip
    lut: Lut

    @property
    def rate(self) -> float:
        return self.clip.rate

    @property
    def size(self) -> Size:
        return self.clip.size

    def __len__(self) -> int:
        return len(self.clip)

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        return map(self.lut.applied, self.clip.frames(start, stop))

    def key_frames(self) -> Sequence[int]:
        return self.clip.key_frames()
