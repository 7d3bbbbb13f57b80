"""Make the thing at one place and moment neutral, throughout its shot."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unmurk.errors import UnmurkError
from unmurk.filters import floats, lerp
from unmurk.frames import BT709_FLOATS, Frame
from unmurk.kernels.compiling import Floats
from unmurk.settings import WhitePoint
from unmurk.stage import Item, RecursiveStage, Scope, Window
from unmurk.stages.grade.grade import Grade

_REACH = 0.01  # of the picture's shorter side, around the place
_DARKEST = 0.02  # of a channel: below this there is only noise to balance
_MOST_RATIO = 8  # between channels; a slate that only deep water's blue light reaches has about 5


@dataclass(frozen=True)
class WhiteBalance:
    gains: Floats  # (3,) of R', G' and B'
    shot: range  # the clip's frames that they hold for


def neutralising(made: Frame, given: Frame, strength: float, point: WhitePoint) -> Floats:
    """The gains that make a place grey at its own luma, in `strength` of `made` and the rest of `given`."""
    colour = lerp(_colour_at(given, point), _colour_at(made, point), strength)
    if colour.min() < max(_DARKEST, colour.max() / _MOST_RATIO):
        why = "too dark" if colour.max() < _DARKEST * _MOST_RATIO else "too strongly coloured"
        raise UnmurkError(f"the place given as white is {why} to be made neutral: pick something white or grey")
    return floats(BT709_FLOATS.from_rgb[0] @ colour / colour)


def _colour_at(frame: Frame, point: WhitePoint) -> Floats:
    """Medians, so that a particle or the writing on a slate does not count."""
    reach = max(2, round(_REACH * min(frame.size)))
    row, column = (min(int(share * side), side - 1) for share, side in zip((point.y, point.x), frame.size, strict=True))
    top, left = (max(0, middle - reach + 1) // 2 * 2 for middle in (row, column))
    return floats(np.median(frame.cropped(top, left, 2 * reach, 2 * reach).rgb(), (1, 2)))


class MeasureWhite(RecursiveStage[Grade]):
    """Notes each frame's `Grade`, where the moment cannot be restored beforehand.

    A stream's shot gets it from that moment on. A published method gives all of its frames at once.
    """

    reads_pixels = True

    def __init__(self, grade: Grade, strength: float, point: WhitePoint, scope: Scope) -> None:
        """The point's time is on the frames' own clock."""
        self._grade, self._strength, self._point, self.hop = grade, strength, point, scope.length or 1

    def step(self, state: Grade | None, window: Window) -> tuple[Grade | None, Sequence[Item]]:
        """The state is None until the moment has come."""
        results = []
        for shot in window.shots():
            if state is not None and shot.own[0].is_cut:
                state = self._grade
            due = (item for item in shot.own if self._point.is_before(item.frame.time + item.frame.duration))
            if state is None and (item := next(due, None)):
                state = self._grade.balanced(neutralising(item.frame, item.pixels.given, self._strength, self._point))
            results += [item.noting(self._grade if state is None else state) for item in shot.own]
        return state, results
