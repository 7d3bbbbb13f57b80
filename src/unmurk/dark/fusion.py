"""A running mean along the motion: a Kalman filter for each cell, run once forwards and once backwards in time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from unmurk.dark.alignment import Aligner
from unmurk.dark.noise import PIXELS, NoiseProfile, band_energies, cell_detail, texture
from unmurk.dark.planes import CELL, Planes
from unmurk.filters import erode, halve, resize, smooth
from unmurk.frames import mix_channels
from unmurk.motion.warp import flow_grid, sample

_COPIED = 4  # noise that a codec copies is renewed all at once, which in a still place is no change of scene
_USUAL, _MOST_SURGE = 0.85, 2  # noise alone gives the first test about this, and a key frame up to three times as much
_AGEING = 0.001  # variance that each warp adds; the mean settles at 1 / √0.001 = 32 frames
_UNEVEN = 0.25  # pixels
_SLIP, _MOST_SLIP = 2.2, 0.12
_CERTAINTY = 4  # log odds for a flow whose mismatch is less by the noise's energy
# Four tests of a mismatch: in pixels, in cells, in patches, and in a single cell, for things too small for the rest.
_TESTS = torch.tensor(
    [
        [0.4, 0.6, 0, 0, 0, 0, 0, 0],
        [0, 0.3, 0.54, 0.08, 0.08, 0, 0, 0],
        [0, 0, 0, 0, 0, 0.8, 0.1, 0.1],
        [0, 0, 0.8, 0.1, 0.1, 0, 0, 0],
    ]
)
_THRESHOLDS = torch.tensor([1.7, 1.4, 2.2, 13])[:, None, None]  # times the energy that noise alone gives
_PENALTIES = torch.tensor([2, 0.08, 0.05, 0.6])[:, None, None]  # from energy above that to variance
# Amid detail, motion shows in the first test. What the others find there is mostly light, and resetting costs more.
_LENIENCE = 1


class Estimate(NamedTuple):
    planes: Planes
    evidence: Tensor  # (1, H / 4, W / 4): how many frames' worth it holds

    def merged(self, other: Estimate | None) -> Estimate:
        if other is None:
            return self
        count = self.evidence + other.evidence
        return Estimate(self.planes.towards(other.planes.cast(torch.float32), other.evidence / (count + 1e-9)), count)


@dataclass(frozen=True)
class Observation:
    """A frame under steadied light."""

    planes: Planes
    noise: Tensor  # (8, H / 4, W / 4) variances
    profile: NoiseProfile
    shot: int
    light: float  # the scene's log light

    @classmethod
    def of(cls, planes: Planes, profile: NoiseProfile, shot: int, light: float) -> Observation:
        return cls(planes, profile.at(smooth(halve(halve(planes.luma)))), profile, shot, light)

    def alone(self) -> Estimate:
        return Estimate(self.planes, torch.ones_like(self.noise[:1]))


class Step(NamedTuple):
    seen: Observation
    expected: Estimate | None  # from the frames before it in the sweep; none at the start of a shot
    state: Estimate  # the two merged
    flow: Tensor | None  # to the frame before it


def advance(earlier: Step | None, seen: Observation, aligner: Aligner, known: Tensor | None = None) -> Step:
    """The step of a sweep that follows `earlier`. `known` is roughly the flow to it, if that was found before."""
    if earlier is None or earlier.seen.shot != seen.shot:
        return Step(seen, None, seen.alone(), None)
    planes, change = earlier.state.planes, seen.light - earlier.seen.light
    if abs(change) > 0.002:
        planes = Planes(*(plane * torch.e**change for plane in planes))
    (planes, flow), *others = aligner.candidates(seen.planes, planes, seen.noise, known)
    carried, tests = _carried(earlier.state, flow), _tests(seen, planes)
    for other in others:
        # Tiles beside a moving thing are dragged along with it, so each cell takes whichever flow suits it.
        share = smooth(tests[:1] - _tests(seen, other.planes)[:1]).mul_(_CERTAINTY).sigmoid_()
        planes = planes.towards(other.planes, share)
        carried, tests = carried.lerp_(_carried(earlier.state, other.flow), share), _tests(seen, planes)
    expected = Estimate(planes, _evidence(seen, planes, carried, tests))
    return Step(seen, expected, seen.alone().merged(expected), flow)


def sweep(observations: Iterable[Observation], aligner: Aligner) -> Iterator[Step]:
    step = None
    for seen in observations:
        yield (step := advance(step, seen, aligner))


def _carried(state: Estimate, flow: Tensor) -> Tensor:
    """(3, H / 4, W / 4): a state's variance moved along a flow, whether it was in view, and how uneven the flow is."""
    cells = (state.evidence.shape[1], state.evidence.shape[2])
    uneven = smooth((flow - smooth(flow)).square().sum(0, keepdim=True))
    grid = flow_grid(resize(flow / CELL, cells))
    variance = sample(1 / state.evidence[None], grid[None])[0]
    return torch.cat([variance, grid.abs().amax(0, keepdim=True) < 1, resize(uneven / (uneven + _UNEVEN**2), cells)])


def _tests(seen: Observation, planes: Planes) -> Tensor:
    energy = band_energies(seen.planes.minus(planes)).div_(seen.noise)
    return mix_channels(_TESTS, energy)


def _evidence(seen: Observation, planes: Planes, carried: Tensor, tests: Tensor) -> Tensor:
    """How many frames a prediction is worth. It drops where the frame differs from it by more than noise."""
    (variance, in_view, uneven), profile = carried.split_with_sizes([1, 1, 1]), seen.profile
    detail = cell_detail(halve(halve(planes.luma)))
    busy = texture(detail, seen.noise)
    tests[:3] = smooth(tests[:3])
    tests[1:3] = smooth(tests[1:3])
    # Smoothing spreads a mismatch to the cells around it.
    tests[1] = erode(tests[1])
    renewal = torch.maximum(_COPIED * profile.persistent * (1 - uneven).square(), _surge(tests[:1], variance, busy))
    allowed = (1 + variance / 2 + renewal) * (1 + (profile.textured - 1) * busy)
    tests[1:] /= 1 + _LENIENCE * busy
    excess = tests.addcmul_(allowed, _THRESHOLDS.to(tests), value=-1).relu_().mul_(_PENALTIES.to(tests))
    mismatch = excess[:3].sum(0) + smooth(excess[3]) * 4
    # Where neighbouring tiles move differently, detail is misaligned by less than the tests can see.
    slip = uneven * (_SLIP * (1 - profile.persistent)) * detail / (seen.noise[PIXELS] + detail / _MOST_SLIP)
    return in_view / (variance + mismatch + slip + _AGEING)


def _surge(test: Tensor, variance: Tensor, busy: Tensor) -> Tensor:
    """By what share the whole frame is noisier than usual. Only flat places can tell, since motion is hidden there."""
    test, variance, busy = (values[:, ::4, ::4] for values in (test, variance, busy))
    usual = (test / (1 + variance)).where(busy < 0.5, torch.nan).nanmedian().nan_to_num()
    return (usual / _USUAL - 1).clamp(0, _MOST_SURGE)
