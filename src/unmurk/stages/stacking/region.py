"""Stack one flat thing on a finer grid.

The result is a weighted sum of the frames' own pixels, with no model of what things look like, so it invents nothing.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from unmurk.analysis.noise import PIXELS, ROUNDING
from unmurk.filters import floats, median, mix_channels, resize, smooth
from unmurk.frames import BT709_FLOATS, Frame
from unmurk.kernels.compiling import Floats
from unmurk.stage import Item
from unmurk.stages.denoise.conditions import Conditions
from unmurk.stages.stacking.tracking import Homography, Region, scaling, seen_through, track

_LENS = 0.25  # pixels: the standard deviation of the least blur that a lens adds
_OUTLIER = 4  # times the usual error's energy, a place shows something else
_HIDDEN_DETAIL = 2  # times the energy of the slopes that the frames show, since they are blurred
_DOUBT = 0.01  # the error of the blur's model and of the tracking, as a share of that energy
_SOLVER_STEPS = 80


def stack_region(items: Sequence[Item], middle: int, region: Region, zoom: int) -> tuple[Frame, list[int]]:
    """The region of a shot's `middle`th frame, `zoom` times as fine, and the numbers of the frames that are in it."""
    places = track([item.frame.stored_luma[0] for item in items], middle, region)
    size = region.height, region.width
    # The frames nearest in time say what is there, where something has moved across it since.
    near = sorted(places, key=lambda index: abs(index - middle))[:7]
    template = np.median([_view(items[index], places[index], size)[0] for index in near], 0)
    fine, total, weights = (size[0] * zoom, size[1] * zoom), floats(0), floats(0)
    for index, place in places.items():
        luma = _view(items[index], place, size)[0]
        gain = median(smooth(template) / np.maximum(smooth(luma), 1e-3))
        error = smooth(np.square(luma * gain - template), 4)
        fits = 1 / (1 + np.square(np.square(error / (_OUTLIER * median(error) + ROUNDING))))
        weight = resize(fits + 1e-3 * (index == middle), fine)
        # A frame's own pixels, each where it lies: interpolating them would blur away what the others could add.
        through, how = place @ scaling(1 / zoom, 1 / zoom), cv2.INTER_NEAREST if zoom > 1 else cv2.INTER_CUBIC
        weight = np.stack(
            [weight * (_nearness(through, fine, zoom) if zoom > 1 else 1), *[weight / (2 * zoom) ** 2] * 2]
        )
        total, weights = total + _view(items[index], through, fine, how) * (weight * gain), weights + weight
    noise = items[middle][Conditions].noise
    # Noise that a codec repeats does not average out.
    copies = len(places) / (1 + (len(places) - 1) * (1 - noise.persistent))
    variance = float(noise.at(floats([template.mean()]))[PIXELS, 0]) * copies
    slopes = _HIDDEN_DETAIL * sum(np.square(np.diff(smooth(template), axis=axis)).mean() for axis in (0, 1)) + ROUNDING
    stiffness = variance / slopes + _DOUBT * len(places) ** 0.5
    blurs = np.hypot(_LENS, 12**-0.5) * zoom if zoom > 1 else 0, 0, 0  # a pixel's square has a variance of 1/12
    planes = floats([_solved(*plane, stiffness) for plane in zip(total, weights, blurs, strict=True)])
    return Frame(planes[:1], planes[1:]), sorted(items[index].number for index in places)


def _view(item: Item, place: Homography, size: tuple[int, int], how: int = cv2.INTER_CUBIC) -> Floats:
    """(3, h, w) Y'CbCr: what a frame, without its flicker, shows through a homography."""
    frame, (down, across) = item.frame, item.frame.subsampling
    luma = seen_through(frame.stored_luma[0], place, size, how)
    chroma = (seen_through(plane, scaling(1 / across, 1 / down) @ place, size, how) for plane in frame.stored_chroma)
    matrix = BT709_FLOATS.from_rgb @ (item[Conditions].gains[:, None] * frame.matrix.stored_to_rgb)
    return mix_channels(matrix, floats([luma, *chroma, np.ones(size)]))


def _nearness(place: Homography, size: tuple[int, int], zoom: int) -> Floats:
    """(h, w): 1 where a point of the fine grid falls on the centre of a frame's pixel, and 0 from one point away."""
    grid = np.moveaxis(np.indices(size, np.float32)[::-1], 0, -1)
    points = floats(cv2.perspectiveTransform(np.ascontiguousarray(grid), place))
    return floats(np.maximum(1 - zoom * abs(points - points.round()), 0).prod(-1))


def _solved(total: Floats, weight: Floats, blur: float, stiffness: float) -> Floats:
    """The (h, w) picture x with the least Σ weight · (x blurred − total / weight)² + stiffness · Σ |∇x|².

    Where the motion has left gaps between the samples, it is smooth instead of guessing.
    """

    def blurred(picture: Floats) -> Floats:
        return floats(cv2.GaussianBlur(picture, (0, 0), blur, borderType=cv2.BORDER_REFLECT)) if blur else picture

    def normal(values: Floats) -> Floats:
        picture = floats(values.reshape(total.shape))
        curvature = floats(cv2.Laplacian(picture, -1, borderType=cv2.BORDER_REPLICATE))
        return floats(blurred(weight * blurred(picture)) - stiffness * curvature).ravel()

    start = smooth(total, 4) / (smooth(weight, 4) + 1e-9)
    operator = LinearOperator((total.size, total.size), normal, dtype=np.float32)
    found, _ = cg(operator, blurred(floats(total)).ravel(), start.ravel(), maxiter=_SOLVER_STEPS)
    return floats(found.reshape(total.shape))
