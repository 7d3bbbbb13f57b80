"""A smooth map of colour matrices: found on the proxy, and applied at full size."""

from dataclasses import dataclass

import numpy as np

from unmurk.filters import floats, mix_channels, resize, size_of, taps
from unmurk.frames import Frame
from unmurk.kernels import correction as kernels
from unmurk.kernels.compiling import Floats
from unmurk.stage import Item, Stage
from unmurk.stages.grade.grade import Grade

IDENTITY = np.eye(3, 4, dtype=np.float32)[..., None, None]


@dataclass(frozen=True)
class Correction:
    maps: Floats  # (3, 4, h, w): at each place, the matrix that takes (R', G', B', 1) to R'G'B'
    gains: tuple[Floats, ...] = ()  # (3, h, w), each of any size: they multiply R'G'B' first

    def applied(self, frame: Frame, grade: Grade | None = None) -> Frame:
        """The maps are enlarged bilinearly. Luma's own gain is applied at luma's size, and the rest at chroma's."""
        matrix, result, (down, _) = frame.matrix, frame.blank(), frame.subsampling
        (height, width), (rows, columns) = frame.size, size_of(frame.stored_chroma)
        basis = np.kron(matrix.from_rgb, np.r_[matrix.stored_to_rgb, np.eye(4)[3:]].T)
        maps = self._with_gains()
        maps = mix_channels(basis, maps.reshape(12, *size_of(maps)))
        lines = floats(resize(maps, (min(maps.shape[1], rows), min(maps.shape[2], columns))).transpose(1, 0, 2))
        wide = resize(lines, (12, columns)).reshape(len(lines), 3, 4, columns)
        luma, chroma, store = frame.stored_luma[0], frame.stored_chroma, result.storing()
        offset, gain = np.empty((rows, columns), np.float32), resize(maps[0], (min(maps.shape[1], height), width))
        grading = grade.for_kernels(matrix, (rows, columns)) if grade else None
        kernels.correct_chroma(
            luma, chroma, down, wide, *taps(len(wide), rows), store[1], result.stored_chroma, offset, grading
        )
        kernels.correct_luma(
            luma, down, gain, *taps(len(gain), height), offset, store[0], result.stored_luma[0], grading
        )
        return result

    def _with_gains(self) -> Floats:
        if not self.gains:
            return self.maps
        height, width = map(max, zip(*map(size_of, (self.maps, *self.gains)), strict=True))
        maps = resize(self.maps, (height, width)).copy()
        for gain in self.gains:
            maps[:, :3] *= resize(gain, (height, width))
        return maps


class Correct(Stage):
    reads_pixels = writes_pixels = True

    def each(self, item: Item) -> Item:
        return item.without(Correction).showing(item[Correction].applied(item.frame, item.get(Grade)))


def followed_by(maps: Floats, gain: Floats, offset: Floats) -> Floats:
    """(..., 3, 4, h, w) maps, then gain · x + offset, for (..., 3, h, w)."""
    result: Floats = maps * np.broadcast_arrays(gain, offset)[0][..., None, :, :]
    result[..., 3, :, :] += offset
    return result


def correct(rgb: Floats, maps: Floats) -> Floats:
    """Apply (..., 3, 4, h, w) maps to (..., 3, h, w) pictures of their own size."""
    return floats(sum((maps[..., c, :, :] * rgb[..., c, None, :, :] for c in range(3)), maps[..., 3, :, :]))
