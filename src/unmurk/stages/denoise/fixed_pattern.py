"""What a sensor adds to every frame alike, which fusion would keep: hot pixels, and columns of uneven gain."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from unmurk.filters import floats, median, smooth
from unmurk.frames import Frame
from unmurk.kernels import planes as kernels
from unmurk.kernels.compiling import Floats
from unmurk.stage import Item, Stage
from unmurk.stages.denoise.conditions import Conditions

_AROUND = (np.indices((7, 7)) - 3).reshape(2, -1)  # the 7×7 pixels around a spot
_DISTANCE = abs(_AROUND).max(0)
_SPOT, _RING, _BEYOND = _DISTANCE < 2, _DISTANCE == 2, _DISTANCE > 1
_SIDES = abs(_AROUND).sum(0) == 1
_LOWEST = 0.015  # a hot pixel's height, of white
_SURE = 4  # times the deviation of what is around it
_SHARP = 0.15  # of its height: no lens puts so little of a star's light into the pixels beside it
_SPREAD = 0.6  # the same, for one that demosaicing or a codec has spread
_MOVED = 3  # times its noise and its lasting detail, by which a place changes when the scene moves over it
_SEVERAL, _LEEWAY = 5, 1.7  # a sensor with so many sure hot pixels has more, so doubtful ones then count too
_MOST_SPOTS = 0.002  # of the pixels
_STRIPS = 6  # of rows, which must agree on a column's gain
_WELL_LIT = 1.1  # a frame that gets no more gain than this is left alone
_FAINTEST_COLUMNS = 0.003  # their deviation: less shows in no result


@dataclass(frozen=True)
class FixedPattern:
    spots: NDArray[np.int64]  # (2, N): the rows and columns of hot pixels
    shapes: Floats  # (N, 9): what each adds to its 3×3 pixels, since a codec spreads it
    columns: Floats  # (W,): the gain that evens each

    @classmethod
    def of(cls, frames: Sequence[Frame]) -> FixedPattern | None:
        """From a few frames, the further apart the better."""
        if min(frames[0].size) < _STRIPS:
            return None
        spots, shapes = _hot_pixels(frames)
        columns = _column_gains(frames)
        return cls(spots, shapes, columns) if len(shapes) or (columns != 1).any() else None

    def removed(self, frame: Frame) -> Frame:
        result = frame.blank()
        for given, read, gains, store, made in zip(
            (frame.stored_luma, frame.stored_chroma),
            frame.reading(),
            (self.columns, np.ones(frame.stored_chroma.shape[2], np.float32)),
            result.storing(),
            (result.stored_luma, result.stored_chroma),
            strict=True,
        ):
            assert len(gains) == given.shape[2]
            kernels.scale_columns(given.reshape(-1, len(gains)), read, gains, store, made.reshape(-1, len(gains)))
        # A codec keeps more of a hot pixel in some frames than in others, so each frame's own share goes.
        luma, (rows, columns) = result.stored_luma[0], self.spots[..., None] + _AROUND[:, None]
        patches = floats(luma[rows, columns])
        excess = patches[:, _SPOT] - np.median(patches[:, _RING], 1, keepdims=True)
        shapes = self.shapes * result.matrix.luma_span
        share = ((excess * shapes).sum(1) / np.square(shapes).sum(1)).clip(0, 2)[:, None]
        luma[rows[:, _SPOT], columns[:, _SPOT]] = (patches[:, _SPOT] - share * shapes).clip(*result.storing()[0, 2:])
        return result


@dataclass(frozen=True)
class RemoveFixedPattern(Stage):
    pattern: FixedPattern | None  # without one, that which is noted on each frame
    reads_pixels = writes_pixels = True

    def each(self, item: Item) -> Item:
        pattern, gain = self.pattern or item.get(FixedPattern), item[Conditions].gain
        shows = gain is None or gain.max() > _WELL_LIT
        return item.showing(pattern.removed(item.frame)) if pattern and shows else item


def _hot_pixels(frames: Sequence[Frame]) -> tuple[NDArray[np.int64], Floats]:
    """Points that stand out in nearly every frame, and are sharper than any lens or stay while the scene moves."""
    mean = np.zeros(frames[0].size, np.float32)
    for frame in frames:
        luma = frame.luma()[0]
        mean += (luma - smooth(luma)) / len(frames)
    peaks = (mean > max(_LOWEST / 2, _SURE * median(abs(mean[::5, ::5])))) & (mean == cv2.dilate(mean, np.ones((5, 5))))
    spots = np.array(np.nonzero(peaks[3:-3, 3:-3]), np.int64) + 3
    spots = spots[:, np.argsort(-mean[*spots])[: int(_MOST_SPOTS * mean.size) + 1]]
    rows, columns = spots[..., None] + _AROUND[:, None]
    patches = floats([frame.stored_luma[0, rows, columns] / frame.matrix.luma_span for frame in frames])
    patches -= np.median(patches[..., _RING], 2, keepdims=True)
    lasting, heights = np.median(patches, 0), patches[..., _DISTANCE == 0][..., 0]
    height, beside = np.quantile(heights, 0.25, 0), lasting[:, _SIDES]
    still_detail = np.sqrt(np.square(lasting[:, _BEYOND]).mean(1))
    # Noise hardly shows in the differences between a patch's sides, but a scene that passes does.
    slopes = np.einsum("tnp,ap->tna", patches * _BEYOND, np.sign(_AROUND)) / _BEYOND.sum() ** 0.5
    passing = np.sqrt(slopes.var(0).mean(1))
    noise = np.sqrt(np.square(np.diff((patches - lasting)[..., :7])).mean((0, 2)) / 2)

    def found(leeway: float) -> NDArray[np.bool]:
        # A codec rings around a point, which the mean of its sides does not show.
        sharp = (beside.mean(1) < leeway * _SHARP * height) & (beside.max(1) < 2 * leeway * _SHARP * height)
        passed = (passing > _MOVED * np.maximum(noise, still_detail)) & (beside.max(1) < _SPREAD * height)
        return np.asarray((sharp | passed) & (height > np.maximum(_LOWEST, _SURE / leeway * still_detail)))

    hot = found(1)
    if hot.sum() >= _SEVERAL and len(frames) > 1:
        hot = found(_LEEWAY)
    return spots[:, hot], floats(lasting[hot][:, _SPOT])


def _column_gains(frames: Sequence[Frame]) -> Floats:
    """A sensor's columns differ each by itself, from top to bottom. A scene's upright lines are wider, or shorter."""
    (height, width), found = frames[0].size, []
    for frame in frames:
        luma = frame.luma()[0, :: 1 + height // 400] + 0.02
        ratio = luma / np.maximum(cv2.blur(luma, (9, 1)), 0.02) - 1
        limit = 3 * median(abs(ratio[::3, ::3])) + 0.02
        found.append([strip.mean(0) for strip in np.array_split(ratio.clip(-limit, limit), _STRIPS)])
    strips = np.mean(found, 0)
    upper, lower = (np.diff(np.median(half, 0), 2) for half in np.split(strips, 2))
    # What the halves share of the finest differences, by medians so that a few strong lines count for nothing.
    shared = (median(abs(upper + lower)) ** 2 - median(abs(upper - lower)) ** 2) * 1.4826**2 / 4 / 6
    if shared < max(_FAINTEST_COLUMNS**2, median(abs(upper - lower)) ** 2 / 12):
        return np.ones(width, np.float32)
    middle = np.median(strips, 0)
    return floats(1 - middle * shared / np.maximum(shared + strips.var(0) / _STRIPS, np.square(middle) / 9))
