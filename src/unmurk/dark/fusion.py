"""A running mean along the motion: a Kalman filter for each cell, run once forwards and once backwards in time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from unmurk.dark.alignment import Aligner
from unmurk.dark.noise import PIXELS, NoiseProfile, band_energies, cell_detail, texture
from unmurk.dark.planes import CELL, Planes
from unmurk.filters import halve, resize, smooth
from unmurk.motion.warp import flow_grid, sample

_COPIED = 4  # noise that a codec copies is renewed all at once, which in a still place is no change of scene
_AGEING = 0.0015  # variance that each warp adds; the mean settles at 1 / √0.0015 = 26 frames
_UNEVEN = 0.14  # pixels
_MOST_SLIP = 0.5
# Four tests of a mismatch: in pixels, in cells, in patches, and in a single cell, for things too small for the rest.
_TESTS = torch.tensor(
    [
        [1, 0, 0, 0, 0, 0, 0, 0],
        [0, 0.3, 0.4, 0.15, 0.15, 0, 0, 0],
        [0, 0, 0, 0, 0, 0.4, 0.3, 0.3],
        [0, 0, 0.6, 0.2, 0.2, 0, 0, 0],
    ]
)
_THRESHOLDS = torch.tensor([1.75, 1.9, 1.9, 16])[:, None, None]  # times the energy that noise alone gives
_PENALTIES = torch.tensor([0.4, 0.2, 0.07, 1])[:, None, None]  # from energy above that to variance


class Estimate(NamedTuple):
    planes: Planes
    evidence: Tensor  # (1, H / 4, W / 4): how many frames' worth it holds

    def merged(self, other: "Estimate | None") -> "Estimate":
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
    def of(cls, planes: Planes, profile: NoiseProfile, shot: int, light: float) -> "Observation":
        return cls(planes, profile.at(smooth(halve(halve(planes.luma)))), profile, shot, light)

    def alone(self) -> Estimate:
        return Estimate(self.planes, torch.ones_like(self.noise[:1]))


class Step(NamedTuple):
    seen: Observation
    expected: Estimate | None  # from the frames before it in the sweep; none at the start of a shot
    state: Estimate  # the two merged


def predict(earlier: Step, seen: Observation, aligner: Aligner) -> Estimate | None:
    """What an earlier step says of this frame. Its evidence drops where the two differ by more than noise."""
    if earlier.seen.shot != seen.shot:
        return None
    planes, change = earlier.state.planes, seen.light - earlier.seen.light
    if abs(change) > 0.002:
        planes = Planes(*(plane * torch.e**change for plane in planes))
    planes, flow = aligner.aligned(seen.planes, planes, seen.noise)

    cells = (seen.noise.shape[1], seen.noise.shape[2])
    grid = flow_grid(resize(flow / CELL, cells))
    variance = sample(1 / earlier.state.evidence[None], grid[None])[0]
    detail = cell_detail(halve(halve(planes.luma)))
    energy = band_energies(seen.planes.minus(planes)).div_(seen.noise)
    tests = (_TESTS.to(energy) @ energy.flatten(1)).view(-1, *cells)
    tests[:3] = smooth(tests[:3])
    tests[1:3] = smooth(tests[1:3])
    uneven = smooth((flow - smooth(flow)).square().sum(0, keepdim=True))
    uneven = resize(uneven / (uneven + _UNEVEN**2), cells)
    renewal = _COPIED * seen.profile.persistent * (1 - uneven).square()
    allowed = (1 + variance + renewal) * (1 + (seen.profile.textured - 1) * texture(detail, seen.noise))
    excess = tests.addcmul_(allowed, _THRESHOLDS.to(tests), value=-1).relu_().mul_(_PENALTIES.to(tests))
    mismatch = excess[:3].sum(0) + smooth(excess[3]) * 4
    # Where neighbouring tiles move differently, detail is misaligned by less than the tests can see.
    slip = uneven * (1 - seen.profile.persistent) * detail / (seen.noise[PIXELS] + detail / _MOST_SLIP)
    return Estimate(planes, (grid.abs().amax(0) < 1) / (variance + mismatch + slip + _AGEING))


def sweep(observations: Iterable[Observation], aligner: Aligner, step: Step | None = None) -> Iterator[Step]:
    """Filter frames in the order given, carrying on from `step`."""
    for seen in observations:
        expected = predict(step, seen, aligner) if step else None
        step = Step(seen, expected, seen.alone().merged(expected))
        yield step
