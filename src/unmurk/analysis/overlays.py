"""Overlays: what stays put and unchanged while the scene's light or content moves.

Bars and strips are told by their shape. Captions, clocks, logos and telemetry are told by their ink, which is nearly
white or nearly a pure colour, and has edges as sharp as a pixel.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from unmurk.filters import Size, floats, median, resize, size_of, weighted_smooth
from unmurk.frames import Frame
from unmurk.kernels import overlays as kernels
from unmurk.kernels.compiling import Floats, Plane

_BLACK, _WHITE = 0.012, 0.97  # of luma: a bar is flat beyond one of these
_ALONG_A_LINE = 96  # samples
_THICKEST = 0.4  # of a side: an upright phone's video in a wide frame leaves a third on each
_CELL_ROWS, _LEAST_CELL = 64, 8  # rows of cells, and pixels along one's side
_LEAST_CONTRAST, _SHARP = 0.08, 0.7  # below ink; and the share of that which its edge falls within two pixels
_SAME_COUNT, _SAME_LEVEL, _SAME_PLACE = 0.2, 0.01, 0.06  # a share, of white, and of a cell's side
_FEWEST_SAMPLES, _ENOUGH_SAMPLES = 3, 6  # in a very short clip, and in any other: flicker may match a few by chance
_SCENE_CHANGE = 0.02  # of its level, in half of the picture


class Bars(NamedTuple):
    """Thicknesses in pixels."""

    top: int = 0
    bottom: int = 0
    left: int = 0
    right: int = 0

    def area(self, size: Size, scaled: Size) -> tuple[slice, slice]:
        """The rows and columns that hold no bar at all, in a copy of size `scaled` of a frame of size `size`."""
        spans = []
        for before, after, full, small in zip(self[::2], self[1::2], size, scaled, strict=True):
            start, stop = -(-before * small // full), (full - after) * small // full
            spans.append(slice(start, stop) if stop > start else slice(0, small))
        return spans[0], spans[1]


def find_bars(frame: Frame) -> Bars:
    """Black or white lines along an edge, with or without lettering, that end on one straight line.

    That tells them from black water, a night sky or a burnt-out one.
    """
    luma, matrix = frame.stored_luma[0], frame.matrix
    black, white = (matrix.black + level * matrix.luma_span for level in (_BLACK, _WHITE))
    rows, columns = (lines[:, :: max(1, lines.shape[1] // _ALONG_A_LINE)] for lines in (luma, luma.T))
    return Bars(*(_thickness(lines, black, white) for lines in (rows, rows[::-1], columns, columns[::-1])))


def _thickness(lines: Plane, black: float, white: float) -> int:
    edge = median(lines[0])
    if black < edge < white:
        return 0  # the usual case, found without reading the rest
    flat = (lines <= black if edge <= black else lines >= white).mean(1)
    scene = median(flat[len(flat) * 2 // 5 : len(flat) * 3 // 5 + 1])
    end = int((flat < scene + (1 - scene) / 4).argmax())
    return end if 0 < end <= _THICKEST * len(flat) and scene < 0.8 and flat[max(0, end - 3)] > 0.95 else 0


@dataclass(frozen=True)
class Ink:
    """One frame's ink, as (h, w) maps of cells."""

    share: Floats
    level: Floats
    centre: Floats  # (2, h, w), in a cell's sides
    sharp: NDArray[np.bool]

    @classmethod
    def of(cls, frame: Frame) -> Ink:
        side = max(_LEAST_CELL, min(frame.size) // _CELL_ROWS)
        sums = np.zeros((6, *(max(1, length // side) for length in frame.size)), np.float32)
        step = side // _LEAST_CELL
        kernels.measure_ink(frame.stored_luma[0], frame.stored_chroma, frame.subsampling[0], step, _matrix(frame), sums)
        sums[:4] *= step
        count, (contrast, edge) = np.maximum(sums[0], 1), sums[4:]
        sharp = (contrast > _LEAST_CONTRAST) & (edge > _SHARP * contrast) & (sums[0] >= side / 2)
        return cls(sums[0] / side**2, sums[1] / count, sums[2:4] / (count * side), sharp)

    def matches(self, other: Ink) -> NDArray[np.bool]:
        same: NDArray[np.bool] = abs(self.share - other.share) <= _SAME_COUNT * self.share
        same &= abs(self.level - other.level) < _SAME_LEVEL
        return same & (abs(self.centre - other.centre).max(0) < _SAME_PLACE)


def lasting_ink(samples: Sequence[tuple[Ink, Floats]], anchor: int) -> Floats | None:
    """(h, w): the level of the overlays' ink in and around their cells, and 0 elsewhere; or None if there is none.

    `samples` are some frames' ink and (3, ...) proxies, in order. Ink counts if it is as in the `anchor`th for a run of
    them during which the scene changes.
    """
    ink, picture = samples[anchor]
    if not ink.sharp.any():
        return None
    run, tested = np.ones(ink.share.shape, int), np.zeros_like(ink.sharp)
    scene = resize(picture, size_of(ink.share))
    for side in samples[anchor + 1 :], samples[:anchor][::-1]:
        lasts = ink.sharp.copy()
        for other, its_picture in side:
            lasts &= ink.matches(other)
            run += lasts
            change = abs(resize(its_picture, size_of(scene)) - scene).mean(0) / (abs(scene.mean(0)) + 0.05)
            tested |= lasts & (median(change) > _SCENE_CHANGE)
    seeds = (tested & (run >= min(max(len(samples), _FEWEST_SAMPLES), _ENOUGH_SAMPLES))).astype(np.uint8)
    seeds &= cv2.boxFilter(seeds, -1, (3, 3), normalize=False) > 1  # one cell alone may match by chance
    if not seeds.any():
        return None
    # A clock's last digits change all the time, and the middle of a logo has no edge.
    near = cv2.dilate(ink.level * seeds, np.ones((5, 9), np.uint8))
    return floats(near * cv2.dilate((ink.share > 0).astype(np.uint8), np.ones((3, 3), np.uint8)))


@dataclass(frozen=True)
class Overlay:
    bars: Bars
    ink: Floats | None  # see `lasting_ink`
    size: Size  # of the frame

    def usable(self, scaled: Size) -> Floats:
        """(1, *scaled): 1 where a proxy shows nothing but the scene, and else 0."""
        mask = np.zeros((1, *scaled), np.float32)
        mask[0, *self.bars.area(self.size, scaled)] = 1
        clear = mask if self.ink is None else mask * (resize(floats(self.ink > 0), scaled) < 0.25)
        return clear if clear.any() else mask

    def painted_out(self, proxy: Floats) -> Floats:
        """A (3, h, w) proxy in which the scene's surroundings take the overlays' place."""
        if self.ink is None and not any(self.bars):
            return proxy
        (rows, columns), (height, width) = self.bars.area(self.size, size_of(proxy)), size_of(proxy)
        if self.ink is not None:
            usable = self.usable((height, width))
            mean = (proxy * usable).sum((1, 2), keepdims=True) / usable.sum()
            proxy = np.where(usable, proxy, mean + weighted_smooth(proxy - mean, usable, 4, 3, prior=1e-4))
        margins = (0, 0), (rows.start, height - rows.stop), (columns.start, width - columns.stop)
        return np.pad(proxy[:, rows, columns], margins, "edge")

    def give_back(self, made: Frame, given: Frame, everywhere: float) -> None:
        """Write `given` into the planes of `made`: wholly in the overlays, and by the share `everywhere` elsewhere."""
        assert made.size == given.size == self.size and made.subsampling == given.subsampling
        if self.ink is None and not any(self.bars) and not everywhere:
            return
        kernels.give_back(
            given.stored_luma[0],
            given.stored_chroma,
            given.subsampling[0],
            _matrix(given),
            given.reading(),
            np.zeros((1, 1), np.float32) if self.ink is None else self.ink,
            np.array(self.bars, np.int64),
            np.float32(everywhere),
            made.storing(),
            made.stored_luma[0],
            made.stored_chroma,
        )


def _matrix(frame: Frame) -> Floats:
    return np.concatenate([frame.matrix.stored_to_rgb, frame.matrix.from_stored[:1]])
