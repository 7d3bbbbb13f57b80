"""Follow one flat thing through its own motion and perspective."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from unmurk.filters import floats, resize, size_of, smooth
from unmurk.kernels.compiling import Floats, Plane

type Homography = NDArray[np.float64]  # from the region's pixels to a frame's
type Track = dict[int, Homography]  # by frame

_STEPS = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-5)
_TRACKED_SIDE = 320  # a larger region is followed on a copy of about this size
_LOST = 0.6  # of the likeness that its nearest frames have: with less, the thing is hidden or gone
_PERSPECTIVE_FROM = 48 * 48  # pixels; in fewer, perspective cannot be told from noise
_SHAPE_FRAMES = 8  # the standard deviation of the mean over which a small thing's size and slant are steadied
_NEARER = 0.1  # likeness by which a place at the edge of the search must beat the expected one


class Region(NamedTuple):
    """In pixels."""

    x: int
    y: int
    width: int
    height: int


def shift(x: float, y: float) -> Homography:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def scaling(across: float, down: float) -> Homography:
    """From the pixels of a picture to those of one so many times its size."""
    return shift(-0.5, -0.5) @ np.diag([across, down, 1]) @ shift(0.5, 0.5)


def seen_through(plane: Plane, place: Homography, size: tuple[int, int], how: int = cv2.INTER_CUBIC) -> Floats:
    """Only the part that is needed becomes floats."""
    corners = cv2.perspectiveTransform(np.array([[[0, 0], [size[1], 0], [0, size[0]], size[::-1]]], float), place)[0]
    left, top = np.nan_to_num(corners.min(0) - 3).clip(0, np.subtract(size_of(plane)[::-1], 1)).astype(int)
    right, bottom = np.nan_to_num(corners.max(0) + 4).clip((left + 1, top + 1), size_of(plane)[::-1]).astype(int)
    part, matrix = floats(plane[top:bottom, left:right]), shift(-left, -top) @ place
    flags = how | cv2.WARP_INVERSE_MAP
    return floats(cv2.warpPerspective(part, matrix, size[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE))


def track(lumas: Sequence[Plane], middle: int, region: Region) -> Track:
    """The place, in each (H, W) frame that shows it, of what the `middle`th has in `region`."""
    places, large = {middle: shift(region.x, region.y)}, region.width * region.height > _PERSPECTIVE_FROM
    shape = cv2.MOTION_HOMOGRAPHY if large else cv2.MOTION_AFFINE
    # First on the frame itself, and then on the mean that this gives, which has far less noise.
    for model in cv2.MOTION_AFFINE, shape, *([] if large else [cv2.MOTION_TRANSLATION]):
        matcher, found = _Matcher(lumas, places, region, model), {middle: places[middle]}
        for side in range(middle, -1, -1), range(middle, len(lumas)):
            found |= matcher.followed(side, places)
        found = found if large or model == cv2.MOTION_TRANSLATION else _steadied(found, region)
        # The mean may have crept away from the frame that the region was drawn on.
        back = np.linalg.inv(found[middle]) @ shift(region.x, region.y)
        places = {index: place @ back for index, place in found.items()}
    return places


class _Matcher:
    def __init__(self, lumas: Sequence[Plane], places: Track, region: Region, model: int) -> None:
        scale = min(1, _TRACKED_SIDE / max(region.width, region.height))
        self._lumas, self._model, self._margin = lumas, model, round(min(max(region[2:]) * scale / 2, 48))
        self._size = max(8, round(region.height * scale)), max(8, round(region.width * scale))
        self._fineness = round(1 / scale)
        # From the region's pixels to those of a view, which has a margin.
        shrinking = scaling(self._size[1] / region.width, self._size[0] / region.height)
        self._into_view, self._shrinking = shift(self._margin, self._margin) @ shrinking, shrinking
        mean = sum(self._view(index, place) for index, place in places.items()) / len(places)
        self._template = floats(np.asarray(mean)[self._margin : -self._margin, self._margin : -self._margin])

    def followed(self, side: range, known: Track) -> Iterator[tuple[int, Homography]]:
        """Away from the side's first frame, for as long as the thing is seen."""
        best, last, before = 0.0, known[side[0]], known[side[0]]
        rows = 3 if self._model == cv2.MOTION_HOMOGRAPHY else 2
        for index in side:
            guess = known.get(index, last @ np.linalg.inv(before) @ last)  # at the speed that it had
            view = self._view(index, guess)
            start = shift(self._margin, self._margin) if index in known else self._searched(view)
            try:
                alike, found = cv2.findTransformECC(
                    self._template, view, floats(start[:rows]), self._model, _STEPS, None, 1
                )  # type: ignore[call-overload]
            except cv2.error:  # it did not converge
                return
            best = best if index == side[0] else max(best, alike)
            if alike < _LOST * best:
                return
            place = guess @ np.linalg.inv(self._into_view) @ np.r_[found, np.eye(3)[rows:]] @ self._shrinking
            before, last = last, place / place[2, 2]
            yield index, last

    def _view(self, index: int, place: Homography) -> Floats:
        (height, width), fine = (side + 2 * self._margin for side in self._size), self._fineness
        through = place @ np.linalg.inv(self._into_view) @ scaling(1 / fine, 1 / fine)
        return smooth(resize(seen_through(self._lumas[index], through, (height * fine, width * fine)), (height, width)))

    def _searched(self, view: Floats) -> Homography:
        """Among places that are alike, as along a row of letters, the nearest to the guess."""
        likeness = floats(cv2.matchTemplate(view, self._template, cv2.TM_CCOEFF_NORMED))
        likeness -= _NEARER * floats(np.hypot(*(np.indices(likeness.shape) - self._margin)) / self._margin)
        return shift(*cv2.minMaxLoc(likeness)[3])


def _steadied(places: Track, region: Region) -> Track:
    """Each with its centre where it is, and the size and slant of a line fitted through its neighbours'."""
    frames, centre = np.array(list(places)), shift(region.width / 2, region.height / 2)
    centred = np.array([place @ centre for place in places.values()])
    steadied = {}
    for index, place in zip(places, centred.copy(), strict=True):
        weights = np.exp(-np.square((frames - index) / _SHAPE_FRAMES) / 4)[:, None]
        line = np.c_[np.ones(len(frames)), frames - index] * weights
        place[:2, :2] = np.linalg.lstsq(line, centred[:, :2, :2].reshape(-1, 4) * weights)[0][0].reshape(2, 2)
        steadied[index] = place @ np.linalg.inv(centre)
    return steadied
