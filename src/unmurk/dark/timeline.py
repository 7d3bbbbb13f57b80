"""What is known of each frame before any is restored: its shot, its light, its noise and its look."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

from unmurk.dark.exposure import shot_looks
from unmurk.dark.fusion import Observation
from unmurk.dark.light import lasting_light, neighbourhoods, slow_mean, with_flashes
from unmurk.dark.noise import PIXELS, NoiseProfile
from unmurk.dark.retinex import relit
from unmurk.dark.survey import STATISTICS_EVERY, Survey
from unmurk.dark.tone import Look
from unmurk.frames import Frame

_MID_TONES = (0.1, 0.7)
_SLOW = 8  # probes either side


@dataclass(frozen=True)
class Timeline:
    cuts: Tensor  # int64: the first frame of each shot but the first
    gains: Tensor  # (T, 3): what takes the flicker out of each channel
    light: Tensor  # (T,): the log light that is left
    looks: Tensor  # a row to a frame: flat `Look`s
    probes: Tensor  # int64: the frames at which noise was measured
    profiles: Tensor  # a flat `NoiseProfile` for each probe

    @classmethod
    def of(cls, survey: Survey, rate: float, stops: float) -> Timeline:
        gains, lights, looks, profiles = [], [], [], []
        for shot in survey.shots():
            light = survey.changes[shot.start : shot.stop].cumsum(0)
            lasting = lasting_light(light, rate)
            shown = with_flashes(lasting, light)
            gains.append((shown - light).exp())
            lights.append(shown.mean(1))
            latest = torch.bucketize(torch.tensor(shot[::STATISTICS_EVERY]), survey.sampled, right=True) - 1
            stats = survey.statistics[latest] / light[survey.sampled[latest] - shot.start].mean(1, keepdim=True).exp()
            looks.append(shot_looks(stats, STATISTICS_EVERY, lasting.mean(1), rate, stops))
            own = _probes_in(survey.probes, shot.start, shot.stop)
            # The median, since a probe may fall on a moment of wild motion.
            profiles.append(neighbourhoods(survey.profiles[own], 2).nanmedian(-1).values)
        return cls(
            survey.cuts, torch.cat(gains), torch.cat(lights), torch.cat(looks), survey.probes, torch.cat(profiles)
        )

    def shot(self, index: int) -> int:
        return int(torch.bucketize(index, self.cuts, right=True))

    def look(self, index: int) -> Look:
        return Look.from_flat(self.looks[index])

    def profile(self, index: int) -> Tensor:
        """The flat noise profile of a frame, interpolated between its shot's probes."""
        after = min(int(torch.bucketize(index, self.probes)), len(self.probes) - 1)
        own = [p for p in (max(0, after - 1), after) if self.shot(int(self.probes[p])) == self.shot(index)]
        first, last = (int(self.probes[p]) for p in (own[0], own[-1]))
        share = min(1, max(0, (index - first) / max(1, last - first)))
        return torch.lerp(self.profiles[own[0]], self.profiles[own[-1]], share)

    def visible_noise(self) -> Tensor:
        """(T,): the standard deviation that luma's noise would have in the brightened mid-tones. It changes slowly."""
        levels = torch.linspace(0, 1, 100).square()
        shown = Look.from_flat(self.looks[self.probes]).curve(levels)
        slopes, middle = shown.diff() / levels.diff(), shown.clamp(*_MID_TONES).diff()
        variances = torch.cat([NoiseProfile.from_flat(row).at(levels[None, 1:])[PIXELS] for row in self.profiles])
        visible = (variances * slopes.square() * middle).sum(1) / (middle.sum(1) + 1e-9)
        parts = []
        for start, stop in pairwise([0, *self.cuts.tolist(), len(self.light)]):
            own = _probes_in(self.probes, start, stop)
            following = torch.bucketize(torch.arange(start, stop), self.probes[own][:-1])
            parts.append(slow_mean(visible[own, None], _SLOW)[following, 0])
        return torch.cat(parts).sqrt()

    def observe(self, index: int, frame: Frame, tile: int) -> Observation:
        planes = relit(frame, self.gains[index], tile)
        profile = NoiseProfile.from_flat(self.profile(index).to(planes.luma.device))
        return Observation.of(planes, profile, self.shot(index), float(self.light[index]))


def _probes_in(probes: Tensor, start: int, stop: int) -> slice:
    return slice(*torch.bucketize(torch.tensor([start, stop]), probes).tolist())
