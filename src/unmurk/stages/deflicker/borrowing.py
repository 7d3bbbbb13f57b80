"""Mix a frame with its neighbours at full size, around the small lights that flicker."""

from dataclasses import replace

import cv2
import numpy as np

from unmurk.filters import Size, floats, size_of
from unmurk.frames import Frame
from unmurk.kernels.compiling import Floats, Plane
from unmurk.stage import Item, Stage, Window
from unmurk.stages.deflicker.plan import Borrowing

_LEAST_SHARE = 0.004  # less cannot move a pixel by one 8-bit level


class SteadyLights(Stage):
    """It comes after `Finish`, which writes into frames that this one keeps as its history."""

    reads_pixels = writes_pixels = True

    def __init__(self, strength: float, live: bool) -> None:
        self._strength = strength
        self.neighbours = (-4, -3, -2, -1) if live else (-2, -1, 1, 2)
        self.history, self.look_ahead = -self.neighbours[0], max(0, self.neighbours[-1])

    def __call__(self, window: Window) -> list[Item]:
        [item] = window.own
        if not (borrowing := item.get(Borrowing)):
            return [item]
        frames, own = {each.number - item.number: each.frame for each in window.items}, item.frame
        result = replace(own, stored_luma=own.stored_luma.copy(), stored_chroma=own.stored_chroma.copy())
        where = (np.max(list(borrowing.shares.values()), 0) > _LEAST_SHARE).astype(np.uint8)
        boxes = cv2.connectedComponentsWithStats(cv2.dilate(where, np.ones((3, 3), np.uint8)))[2][1:, :4]
        for left, top, width, height in boxes.tolist():
            box = range(top, top + height), range(left, left + width)
            for index, out in enumerate(_planes(result)):
                self._mix({n: _planes(frame)[index] for n, frame in frames.items()}, borrowing, box, out)
        return [item.without(Borrowing).showing(result)]

    def _mix(self, planes: dict[int, Plane], borrowing: Borrowing, box: tuple[range, range], out: Plane) -> None:
        """Within a `box` of the proxy's rows and columns."""
        scale = np.divide(size_of(out), size_of(next(iter(borrowing.shares.values()))))
        rows, columns = (
            slice(round(span.start * by), round(span.stop * by)) for span, by in zip(box, scale, strict=True)
        )
        own, small = floats(planes[0][rows, columns]), np.ix_(*box)
        if not own.size:
            return
        mixed = own.copy()
        for n, share in borrowing.shares.items():
            if share[small].max() > _LEAST_SHARE:
                x, y = (
                    _enlarged(flow[small] * float(by) + span.start, size_of(own))
                    for flow, by, span in zip(borrowing.flows[n], scale[::-1], (columns, rows), strict=True)
                )
                how = cv2.INTER_CUBIC | cv2.WARP_RELATIVE_MAP
                other = cv2.remap(planes[n], x, y, how, borderMode=cv2.BORDER_REPLICATE)
                mixed += _enlarged(self._strength * share[small], size_of(own)) * (other - own)
        out[rows, columns] = mixed if out.dtype == np.float32 else mixed.round().clip(0, np.iinfo(out.dtype).max)


def _planes(frame: Frame) -> list[Plane]:
    return [*frame.stored_luma, *frame.stored_chroma]


def _enlarged(plane: Floats, size: Size) -> Floats:
    return floats(cv2.resize(plane, size[::-1]))
