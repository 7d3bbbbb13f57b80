"""One pass over the whole clip, for its cuts, its light and its noise."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

from unmurk.dark import exposure, noise
from unmurk.dark.alignment import Aligner
from unmurk.dark.bottleneck import Problem, pack
from unmurk.dark.fusion import Observation
from unmurk.dark.light import light_change
from unmurk.dark.planes import Planes
from unmurk.dark.retinex import relit
from unmurk.frames import Clip, Frame
from unmurk.motion.cuts import is_cut, thumbnail
from unmurk.runtime import Runtime, ahead

STATISTICS_EVERY = 4  # frames
_SMALL = 96  # pixels along the short side of the picture that light is measured on
_LAG = 4  # frames after which a codec has renewed most of the noise
_PROBES_AT, _PROBE_EVERY = (_LAG, 13, 26), 61  # frames into a shot; odd steps, so as not to lock to a codec's rhythm
_SPECTRUM_SAMPLES = 8


@dataclass(frozen=True)
class Survey:
    cuts: list[int]  # the first frame of each shot but the first
    light: Tensor  # (T, 3): log light, from 0 at the start of each shot
    statistics: dict[int, Tensor]  # by frame: see `exposure.statistics`
    profiles: dict[int, Tensor]  # by frame: flat `NoiseProfile`s
    noise_samples: list[Tensor]  # (h, w, 24) scaled differences that hold only noise

    def shots(self) -> Iterator[range]:
        return (range(*ends) for ends in pairwise([0, *self.cuts, len(self.light)]))


@dataclass(frozen=True)
class _Glance:
    frame: Frame
    small: Tensor
    thumbnail: Tensor


def _glance(frame: Frame) -> _Glance:
    height, width = frame.size
    shrink = 2 ** max(0, (min(height, width) // (_SMALL * 2 // 3)).bit_length() - 1)
    # Whole blocks only, which are far quicker to average.
    rows, columns = height // shrink, width // shrink
    small = frame.cropped(0, 0, rows * shrink, columns * shrink).rgb((rows, columns)).cpu()
    return _Glance(frame, small, thumbnail(small.mean(0, keepdim=True)))


def _compare(pair: tuple[_Glance | None, _Glance]) -> tuple[_Glance, Tensor | None]:
    """The second glance, with the change of light that led to it unless it starts a shot."""
    before, after = pair
    if before is None or is_cut(before.thumbnail, after.thumbnail):
        return after, None
    return after, light_change(before.small, after.small)


def survey(clip: Clip, aligner: Aligner, runtime: Runtime) -> Survey:
    cuts, lights, statistics, profiles, samples = [], [], {}, {}, []  # type: ignore[var-annotated]
    recent: deque[tuple[Frame, Tensor]] = deque(maxlen=_LAG + 1)
    glances = runtime.map(_glance, ahead(clip.frames()))
    started = 0

    def probe(index: int) -> None:
        profile, sample = _probe([(frame.to(runtime.device), light) for frame, light in recent], aligner)
        profiles[index] = profile.flat().cpu()
        # Each new sample is less likely to be kept, so that the few that are stand for the whole clip.
        if len(samples) < _SPECTRUM_SAMPLES:
            samples.append(sample)
        elif len(profiles).bit_count() == 1:
            samples[len(profiles).bit_length() % _SPECTRUM_SAMPLES] = sample

    def with_previous() -> Iterator[tuple[_Glance | None, _Glance]]:
        previous = None
        for glance in glances:
            yield previous, glance
            previous = glance

    for index, (glance, change) in enumerate(runtime.map(_compare, with_previous())):
        if change is None:
            if index:
                cuts.append(index)
                if index - started <= _LAG:
                    probe(index - 1)
            started = index
            recent.clear()
        lights.append([0.0] * 3 if change is None else (recent[-1][1] + change).tolist())
        recent.append((glance.frame, torch.tensor(lights[-1])))
        if (index - started) % STATISTICS_EVERY == 0:
            statistics[index] = exposure.statistics(glance.small, glance.frame.coding)
        if index - started in _PROBES_AT or (index - started) % _PROBE_EVERY == _PROBE_EVERY - 1:
            probe(index)
        runtime.report("surveying", index + 1, len(clip), "frames")
    if len(lights) - started <= _LAG:
        probe(len(lights) - 1)
    return Survey(cuts, torch.tensor(lights), statistics, profiles, samples)


def _probe(recent: list[tuple[Frame, Tensor]], aligner: Aligner) -> tuple[noise.NoiseProfile, Tensor]:
    """The noise of the last of a few consecutive frames, each given with its log light, and a sample of it."""
    frame, light = recent[-1]
    picture = Planes.of(frame)

    def aligned(other: Frame, its_light: Tensor) -> Planes:
        planes = relit(Planes.of(other), (light - its_light).exp(), other.coding)
        return aligner.moved(planes, aligner.flow(picture, planes))

    if len(recent) == 1:
        far = noise.shifted(picture)
        profile = noise.measure_still(picture)
    else:
        far = aligned(*recent[0])
        profile = noise.measure(picture, aligned(*recent[-2]), far)
    seen = Observation.of(picture, profile, 0, 0)
    sample = pack(picture.minus(far)) / Problem.of(seen.alone(), seen).spread()
    rows, columns, _ = sample.shape
    return profile, sample[
        max(0, rows // 2 - 64) : rows // 2 + 64, max(0, columns // 2 - 96) : columns // 2 + 96
    ].clone()
