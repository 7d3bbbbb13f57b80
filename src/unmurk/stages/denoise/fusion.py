"""A running mean along the motion: a Kalman filter for each cell, which can run forwards or backwards in time."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from unmurk.analysis.alignment import Aligner
from unmurk.analysis.noise import CELLS, PAIRS, PIXELS, Levels, NoiseProfile, busyness, cell_detail, levels_of
from unmurk.analysis.planes import CELL, Planes
from unmurk.filters import floats, inside, lerp, median, resize, size_of, smooth, warp
from unmurk.kernels import fusion as kernels
from unmurk.kernels.compiling import Bands, Floats, one_band

_COPIED = 4  # noise that a codec copies is renewed all at once, which in a still place is no change of scene
_USUAL, _MOST_SURGE = 0.85, 2  # noise alone gives the first test about this, and a key frame up to three times as much
_AGEING = 0.001  # variance that each warp adds; the mean settles at 1 / √0.001 = 32 frames
_UNEVEN = 0.25  # pixels by which a tile's flow differs from its neighbours'
_SLIP, _MOST_SLIP = 2.2, 0.12  # there, detail is misaligned by less than the tests can see
_CERTAINTY = 4  # log odds for a flow whose mismatch is less by the noise's energy
# Amid detail, motion shows in the first test. What the others find there is mostly light, and resetting costs more.
_LENIENCE = 1


@dataclass(frozen=True)
class _Test:
    """Whether a frame differs from its prediction by more than noise. The figures gave noisy clips most detail."""

    bands: tuple[float, ...]  # its mix of the eight bands' energies, each over its noise
    threshold: float  # times the energy that noise alone gives
    penalty: float  # from energy above that to variance, in one frame's


_IN_PIXELS = _Test((0.4, 0.6, 0, 0, 0, 0, 0, 0), threshold=1.7, penalty=2)
_IN_CELLS = _Test((0, 0.3, 0.54, 0.08, 0.08, 0, 0, 0), threshold=1.4, penalty=0.08)
_IN_PATCHES = _Test((0, 0, 0, 0, 0, 0.8, 0.1, 0.1), threshold=2.2, penalty=0.05)
_IN_ONE_CELL = _Test((0, 0, 0.8, 0.1, 0.1, 0, 0, 0), threshold=13, penalty=0.6)  # for things too small for the rest
_TESTS = _IN_PIXELS, _IN_CELLS, _IN_PATCHES, _IN_ONE_CELL
_MIXES = floats([test.bands for test in _TESTS]).T
_THRESHOLDS, _PENALTIES = floats([test.threshold for test in _TESTS]), floats([test.penalty for test in _TESTS])


class Estimate(NamedTuple):
    planes: Planes
    frame_count: Floats  # (H / 4, W / 4): how many frames' worth it holds

    def merged(self, other: Estimate | None, bands: Bands = one_band) -> Estimate:
        if other is None:
            return self
        count = self.frame_count + other.frame_count
        return Estimate(self.planes.towards(other.planes, other.frame_count / (count + 1e-9), bands), count)


@dataclass(frozen=True)
class Observation:
    """A frame under steadied light."""

    planes: Planes
    profile: NoiseProfile

    @cached_property
    def levels(self) -> Levels:
        return levels_of(smooth(self.planes.cell_luma[0]))

    def noise(self, bands: int | slice = slice(None)) -> Floats:
        """The variance of some bands in each cell."""
        return self.profile.by_level[bands].take(self.levels, -1)

    def alone(self) -> Estimate:
        return Estimate(self.planes, np.ones(self.levels.shape, np.float32))


class Prediction(NamedTuple):
    estimate: Estimate
    flow: Floats  # to the frame that it comes from


def predict(
    state: Estimate, seen: Observation, light: float, aligner: Aligner, known: Floats | None = None
) -> Prediction:
    """What a neighbour's `state` says of a frame whose log light is more by `light`.

    `known` is roughly the flow to the neighbour, if that was found before.
    """
    # Large frames are shrunk to make the guide, so its noise is that of a coarser band.
    band = {8: PIXELS, 16: PAIRS}.get(aligner.tile, CELLS.start)
    variance = seen.profile.by_level[band].take(levels_of(resize(seen.planes.cell_luma[0], aligner.grid(seen.planes))))
    gain = math.exp(light) if abs(light) > 0.002 else 1
    (planes, flow), *others = aligner.candidates(seen.planes, state.planes, variance, known, gain)
    carried, (tests, level) = _carried(state, flow), _tests(seen, planes, aligner.bands)
    for other in others:
        # Tiles beside a moving thing are dragged along with it, so each cell takes whichever flow suits it.
        odds = smooth(tests[0] - _tests(seen, other.planes, aligner.bands)[0][0]) * _CERTAINTY
        share = 0.5 + 0.5 * np.tanh(odds / 2)
        planes, carried = planes.towards(other.planes, share), lerp(carried, _carried(state, other.flow), share)
        tests, level = _tests(seen, planes, aligner.bands)
    return Prediction(Estimate(planes, _frame_count(seen, level, carried, tests, aligner.bands)), flow)


def _carried(state: Estimate, flow: Floats) -> Floats:
    """(3, H / 4, W / 4): a state's variance moved along a flow, whether it was in view, and how uneven the flow is."""
    cells = size_of(state.frame_count)
    uneven = smooth(np.square(flow - smooth(flow)).sum(0, keepdims=True))
    flow = resize(flow / CELL, cells)
    return np.concatenate(
        [warp(1 / state.frame_count[None], flow), inside(flow), resize(uneven / (uneven + _UNEVEN**2), cells)]
    )


def _tests(seen: Observation, planes: Planes, bands: Bands) -> tuple[Floats, Floats]:
    """The (4, h, w) tests of a prediction, and its cells' luma."""
    found = seen.planes.differences(planes, bands)
    tests, weights = np.empty_like(found[:4]), floats(_MIXES / seen.profile.by_level.T[..., None])
    bands(kernels.mismatch, tests.shape[1], found, smooth(found[CELLS], 2), seen.levels, weights, tests)
    return tests, found[5]


def _frame_count(seen: Observation, level: Floats, carried: Floats, tests: Floats, bands: Bands) -> Floats:
    """How many frames a prediction is worth. It drops where the frame differs from it by more than noise."""
    (variance, in_view, uneven), profile, detail = carried, seen.profile, cell_detail(level)
    in_pixels, (in_cells, in_patches) = smooth(tests[0]), smooth(tests[1:3], 2)
    in_cells = floats(cv2.erode(in_cells, None))  # type: ignore[call-overload]  # smoothing has spread each mismatch
    noise, few = (seen.noise(PIXELS), seen.noise(CELLS.start)), np.s_[::4, ::4]
    # By what share the whole frame is noisier than usual. Only flat places can tell, since motion is hidden there.
    usual = median((in_pixels[few] / (1 + variance[few]))[busyness(detail[few], noise[1][few]) < 0.5])
    surge, slip = min(max(usual / _USUAL - 1, 0), _MOST_SURGE), _SLIP * (1 - profile.persistent)
    figures = tuple(floats([_COPIED * profile.persistent, surge, profile.textured, _LENIENCE, slip, _MOST_SLIP]))
    added, smoothed = np.empty_like(tests[:2]), (in_pixels, in_cells, in_patches, tests[3])
    bands(
        kernels.added_variance,
        len(level),
        smoothed,
        (variance, uneven),
        detail,
        noise,
        _THRESHOLDS,
        _PENALTIES,
        figures,
        added,
    )
    return floats(in_view / (variance + added[0] + 4 * smooth(added[1]) + _AGEING))
