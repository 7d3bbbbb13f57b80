"""One pass over the whole clip, for its cuts, its light and its noise."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise

import torch
from torch import Tensor

from unmurk.dark import exposure, noise
from unmurk.dark.alignment import Aligner
from unmurk.dark.bottleneck import COEFFICIENTS, WHITE_SPECTRUM, noise_spectrum
from unmurk.dark.cells import pack, spread
from unmurk.dark.light import light_change
from unmurk.dark.planes import Planes
from unmurk.dark.retinex import relit
from unmurk.filters import halve, smooth
from unmurk.frames import Clip, Frame
from unmurk.method import Fit
from unmurk.motion.cuts import is_cut, thumbnail
from unmurk.runtime import Runtime, ahead

STATISTICS_EVERY = 4  # frames
_SMALL = 64  # the fewest pixels along the short side of the picture that light is measured on
_LAG = 4  # frames after which a codec has renewed most of the noise
_PROBES_AT, _PROBE_EVERY = (_LAG, 13, 26), 61  # frames into a shot; odd steps, so as not to lock to a codec's rhythm
_PART_PIXELS, _PART_FRAMES = 4_000_000_000, 8000  # a part takes about half a minute


@dataclass(frozen=True)
class Survey:
    cuts: Tensor  # the first frame of each shot but the first
    changes: Tensor  # (T, 3): the change in log light that leads to each frame
    sampled: Tensor  # the frames that have statistics, among them the first of each shot
    statistics: Tensor  # see `exposure.statistics`
    probes: Tensor  # the frames at which noise was measured, at least one to a shot
    profiles: Tensor  # flat `NoiseProfile`s
    spectra: Tensor  # see `noise_spectrum`

    def shots(self) -> Iterator[range]:
        return (range(*ends) for ends in pairwise([0, *self.cuts.tolist(), len(self.changes)]))


@dataclass(frozen=True)
class _Glance:
    frame: Frame
    small: Tensor
    thumbnail: Tensor

    def quiet(self) -> Tensor:
        """A small frame is shrunk too little to average its noise away, and that would pass for its darkest part."""
        return smooth(self.small, 2 * self.small.shape[1] // self.frame.size[0])


def survey(clip: Clip, aligner: Aligner, runtime: Runtime) -> Survey:
    """In parts, so that a run which is stopped keeps those that it finished."""
    length = min(_PART_FRAMES, _PART_PIXELS // (clip.size[0] * clip.size[1]))
    spans = (range(start, min(start + length, len(clip))) for start in range(0, len(clip), length))
    parts = [runtime.remember(f"survey-{span.start}", partial(_part, clip, span, aligner, runtime)) for span in spans]
    return Survey(**{name: torch.cat([part[name] for part in parts]) for name in parts[0]})


def _part(clip: Clip, span: range, aligner: Aligner, runtime: Runtime) -> Fit:
    cuts: list[int] = []
    changes: list[list[float]] = []
    statistics: dict[int, Tensor] = {}
    probes: dict[int, tuple[Tensor, Tensor]] = {}
    recent: deque[tuple[Frame, Tensor]] = deque(maxlen=_LAG + 1)  # each with its log light
    glances = runtime.map(_glance, ahead(clip.frames(max(0, span.start - 1), span.stop)), 4)
    age = 0  # frames since the shot or the part began
    compared = runtime.map(_compare, pairwise(glances if span.start else chain([None], glances)), 4)
    for index, (glance, change) in enumerate(compared, span.start):
        if change is None and index:
            cuts.append(index)
            if 0 < age <= _LAG:
                probes[index - 1] = _probe(list(recent), aligner, runtime)
            recent.clear()
            age = 0
        change = torch.zeros(3) if change is None else change
        changes.append(change.tolist())
        recent.append((glance.frame, recent[-1][1] + change if recent else change))
        if age % STATISTICS_EVERY == 0:
            statistics[index] = exposure.statistics(glance.quiet(), glance.frame.coding)
        if age in _PROBES_AT or (age + 1) % _PROBE_EVERY == 0 or (age < _LAG and index == span[-1]):
            probes[index] = _probe(list(recent), aligner, runtime)
        age += 1
        runtime.report("surveying", index + 1, len(clip), "frames")
    profiles, spectra = (torch.stack(column) for column in zip(*probes.values(), strict=True))
    return {
        "cuts": torch.tensor(cuts, dtype=torch.int64),
        "changes": torch.tensor(changes),
        "sampled": torch.tensor(list(statistics)),
        "statistics": torch.stack(list(statistics.values())),
        "probes": torch.tensor(list(probes)),
        "profiles": profiles,
        "spectra": spectra,
    }


def _glance(frame: Frame) -> _Glance:
    shrink = 2 ** max(0, (min(frame.size) // _SMALL).bit_length() - 1)
    # Whole blocks only, which are far quicker to average.
    rows, columns = (side // shrink for side in frame.size)
    small = frame.cropped(0, 0, rows * shrink, columns * shrink).rgb((rows, columns)).cpu()
    return _Glance(frame, small, thumbnail(small.mean(0, keepdim=True)))


def _compare(pair: tuple[_Glance | None, _Glance | None]) -> tuple[_Glance, Tensor | None]:
    """The second glance, with the change of light that led to it unless it starts a shot."""
    before, after = pair
    assert after
    if before is None or is_cut(before.thumbnail, after.thumbnail):
        return after, None
    return after, light_change(before.small, after.small)


def _probe(recent: list[tuple[Frame, Tensor]], aligner: Aligner, runtime: Runtime) -> tuple[Tensor, Tensor]:
    """The flat noise profile and the spectrum of the last of a few consecutive frames."""
    frame, light = recent[-1]
    picture = Planes.of(frame.to(runtime.device), aligner.tile)

    def aligned(other: Frame, its_light: Tensor) -> Planes:
        planes = relit(other.to(runtime.device), (light - its_light).exp(), aligner.tile)
        return aligner.roughly_aligned(picture, planes)

    if len(recent) == 1:
        return noise.measure_still(picture).flat().cpu(), torch.full((COEFFICIENTS,), WHITE_SPECTRUM)
    far = aligned(*recent[0])
    profile = noise.measure(picture, aligned(*recent[-2]), far)
    deviations = spread(noise.deviations(profile.at(halve(halve(picture.luma)))))
    return profile.flat().cpu(), noise_spectrum(pack(picture.minus(far).divide(deviations), torch.float32)).cpu()
